"""What the rules decide, show and write while a test runs, whether or not the test looks at it."""

import hashlib
import re

from graphedit.passes.kit.rule import Match, Rule

KINDS = ("a written model", "a verdict", "a shown number", "wording or highlights")
"""The gravest first."""
MODEL, VERDICT, NUMBER, WORDING = KINDS


def watch():
    """From now on. Gives a set of lines for each kind, which grows."""
    seen = {kind: set() for kind in KINDS}
    examine, edit = Rule.examine, Match.edit

    def examined(rule, site):
        if match := examine(rule, site):
            place = f"{rule.name} at {match.at}"
            seen[VERDICT].add(f"{place}: {match.status}, fails {[each.claim for each in match.failed]}")
            seen[WORDING].add(f"{place}: highlights {sorted({node.label for node in site.nodes})}")
            for text in [*(f"{each.claim}: {each.found}" for each in site.conditions), *map(_shown, site.notes)]:
                seen[WORDING].add(f"{place}: {text}")
                if numbers := re.findall(r"[−-]?\d+", text):
                    seen[NUMBER].add(f"{place}: {' '.join(numbers)}")
        return match

    def edited(match):
        result = edit(match)
        for side, parts in (("removes", result.removed), ("adds", result.added)):
            seen[MODEL].update(f"{match.rule.name} at {match.at} {side} {_written(part.proto)}" for part in parts)
        return result

    Rule.examine, Match.edit = examined, edited
    return seen


def digests(seen):
    return {kind: _digest("\n".join(sorted(lines)).encode()) for kind, lines in seen.items()}


def _shown(note):
    if hasattr(note, "term"):
        return f"{note.topic} {note.what}: {' = '.join([note.name, *note.term.working])} {note.remark}"
    return repr(note)


def _written(proto):
    return f"{getattr(proto, 'name', '')} #{_digest(proto.SerializeToString(deterministic=True))}"


def _digest(data):
    return hashlib.sha256(data).hexdigest()[:8]
