"""The commands that change a model, and judge a change."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path

from rich.text import Text

from ..draw import palette
from ..draw.preview import verdict_line
from ..draw.text import counted, plain
from ..graph.errors import Undecided, UserError
from ..graph.facts import Facts
from ..graph.files import load
from ..passes.catalogue import rules_named
from ..passes.kit.rule import Rule
from ..session.check.verdict import Outcome, Verdict
from ..session.check.whole import interface, trial_between
from ..session.check.worker import Worker
from ..session.history import Change
from ..session.session import Rejected, Session
from ..session.shapes import with_shapes
from .arguments import parse_shapes
from .look import open_session
from .terminal import Output, print_json, progress_bar


class Refused(Exception):
    """The answer is no."""


def apply(
    path: Path, names: str, out: Path, at: str | None, verify: bool, strict: bool, as_json: bool, shapes: Iterable[str]
) -> int:
    rules = rules_named(names)
    if at and len(rules) > 1:
        raise UserError("--at means one step, so it takes one pass.")
    if strict and not verify:
        raise UserError("--strict wants every step checked and --no-verify none; leave one out.")
    with open_session(path, shapes, verify) as session:
        changes: list[Change] = []
        failure = None
        try:
            for rule in rules:
                changes += _run(session, rule, at)
            if strict and (unchecked := [change for change in changes if not change.check.result().passed]):
                raise Refused(f"{unchecked[0].rule} at {unchecked[0].at} was {unchecked[0].check.result()}.")
            with progress_bar("saving"):
                session.save(out)
        except Rejected as rejected:
            changes.append(change := rejected.change)
            failure = f"{change.rule} at {change.at} {change.check.result()}."
        except Refused as refused:
            failure = str(refused)
        if failure:
            Output(stderr=True).print(plain(f"graphedit: {failure} Nothing was written."), soft_wrap=True)
        if as_json:
            _report_json(changes, None if failure else out)
        elif not failure:
            _report(session, rules, changes, out, verify)
    return int(bool(failure))


def verify(first: Path, second: Path, shapes: Iterable[str]) -> int:
    given = parse_shapes(shapes)
    with progress_bar("running both models"), closing(Worker()) as worker:
        a, b = load(first), load(second)
        if interface(a) != interface(b):
            ends = (f"{', '.join(inputs)} → {', '.join(outputs)}" for inputs, outputs in map(interface, (a, b)))
            verdict = Verdict(Outcome.DIFFERS, "the inputs and outputs are {} in one and {} in the other".format(*ends))
        else:
            try:
                verdict = worker.submit([trial_between(with_shapes(Facts(a), given), b)]).result()
            except Undecided as unknown:
                verdict = Verdict(Outcome.UNCHECKED, str(unknown))
    if verdict.outcome == Outcome.UNCHECKED:
        raise UserError(f"Cannot compare {first} and {second}: {verdict.detail}.")
    Output().print(verdict_line(verdict), soft_wrap=True)
    return int(not verdict.passed)


def _run(session: Session, rule: Rule, at: str | None) -> Sequence[Change]:
    with progress_bar(f"searching {rule.name}") as progress:
        session.matches(rule, progress)
    with progress_bar(f"applying {rule.name}") as progress:
        if at and not (match := session.match_at(rule, at)).is_sound:
            raise Refused(f"{rule.name} does not apply at {match.at}: {match.reason}.")
        step = session.apply(session.match_at(rule, at)) if at else session.apply_all(rule, progress)
    with progress_bar(f"checking {rule.name}") as progress:
        session.settle(progress=progress)
    return step.changes if step else ()


def _report(session: Session, rules: Sequence[Rule], changes: list[Change], out: Path, verified: bool) -> None:
    output = Output()
    width = max(len(rule.name) for rule in rules)
    for rule in dict.fromkeys(rules):
        outcomes = Counter(change.check.result().outcome for change in changes if change.rule == rule.name)
        line = Text.assemble((rule.name.ljust(width), palette.STRONG), f"  {counted(outcomes.total(), 'step')}")
        for outcome in filter(outcomes.get, Outcome):
            sign, colour = palette.OUTCOMES[outcome]
            line.append(f"  {sign} {outcomes[outcome]} {outcome}", colour)
        if near := sum(bool(match.failed) for match in session.matches(rule)):
            line.append(f"  {palette.NEAR_MISS} {counted(near, 'near miss', 'near misses')} left", palette.QUIET)
        output.print(line, soft_wrap=True)
    for change in changes:
        if verified and not (verdict := change.check.result()).passed:
            output.print(plain(f"? {change.rule} at {change.at} was {verdict}", palette.CAUTION), soft_wrap=True)
    output.print(plain(f"Wrote {out}"), soft_wrap=True)


def _report_json(changes: list[Change], out: Path | None) -> None:
    verdicts = [change.check.result() for change in changes]
    steps = [
        {"pass": change.rule, "at": change.at, "verdict": verdict.outcome.value, "detail": verdict.detail}
        for change, verdict in zip(changes, verdicts, strict=True)
    ]
    unchecked = sum(verdict.outcome == Outcome.UNCHECKED for verdict in verdicts)
    print_json({"output": out and str(out), "steps": steps, "unchecked": unchecked})
