"""`steps.py MODEL` takes up to 100 steps and prints their number, the MB that they added, and the MB of new weights."""

import sys
from pathlib import Path

from graphedit.graph.io.external import byte_count
from graphedit.graph.io.files import load
from graphedit.graph.ir.parts import Entry
from graphedit.passes.catalogue import RULES, TIDY
from graphedit.session.session import Session

STEPS = 100


def megabytes() -> float:
    return int(Path("/proc/self/status").read_text().partition("VmRSS:")[2].split()[0]) / 1024


session = Session(load(Path(sys.argv[1])), verify=False)
rules = [*TIDY, *(rule for rule in RULES if rule not in TIDY)]
for rule in rules:
    session.matches(rule)
before = megabytes()
while session.history.position < STEPS:
    if (match := next((m for rule in rules for m in session.matches(rule) if not m.failed), None)) is None:
        break
    session.apply(match)
added = (part for step in session.history.steps for part in step.changes[0].edit.added if isinstance(part, Entry))
weights = sum(byte_count(part.proto) for part in added if part.field == "initializer")
print(session.history.position, megabytes() - before, weights / 2**20)
