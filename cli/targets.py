"""The commands that hold a model against a target."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from rich.text import Text

from ..draw import palette
from ..draw.summary import summary
from ..draw.text import counted, plain, scaled
from ..graph.views.trial_sizes import EXAMPLE_SIZE
from ..session import repair
from ..session.check.verdict import TURNED_OFF, Outcome, Verdict
from ..session.rejected import Rejected
from ..session.repair import DOCUMENTED, Fixed, Repair, Violation
from ..session.session import Session
from ..targets import Target, load_target
from .look import open_session
from .ready import Conversions
from .terminal import Output, print_json, progress_bar
from .writing import print_not_written, print_whole_model, whole_model_json, write

SHOWN_PER_LIMIT = 5
"""After a fix, how many nodes are named for each limit that remains. `lint` and --json name them all."""
GIVE_SIZES = "`graphedit fix --shape NAME=1,3,224,224 --static` writes the sizes into the model."


def lint(model: Path, target: str, as_json: bool, shapes: Iterable[str]) -> int:
    chosen = load_target(target)
    with open_session(model, shapes) as session, progress_bar("judging") as progress:
        found = repair.violations(session, chosen, progress)
    if as_json:
        print_json([*map(_violation_json, found)])
        return int(bool(found))
    output = Output()
    _print_violations(output, found)
    tally = f"{counted(len(found), 'violation')} of {chosen.name} at {counted(len({v.node for v in found}), 'node')}"
    repairable = f"; `graphedit fix` repairs {sum(bool(each.repair) for each in found)}"
    output.print(
        plain(tally + repairable if found else f"No violation of {chosen.name}", palette.STRONG), soft_wrap=True
    )
    output.print(Text(DOCUMENTED, palette.QUIET), soft_wrap=True)
    return int(bool(found))


def fix(
    model: Path,
    target: str,
    out: Path,
    as_json: bool,
    shapes: Sequence[str],
    static: bool = False,
    opset: int | None = None,
    verify: bool = True,
) -> int:
    chosen, conversions = load_target(target), Conversions(shapes, static, opset)
    with open_session(model, shapes, verify) as session:
        before = summary(session)
        try:
            conversions.apply(session)
            with progress_bar("repairing") as progress:
                fixed = repair.fix(session, chosen, progress)
            whole = write(session, out)
        except Rejected as rejected:
            print_not_written(rejected.finding)
            if as_json:
                print_json({"target": chosen.name, "output": None, "error": rejected.finding})
            return 1
        after = summary(session)
        if shapes and not static:
            fixed.remaining.extend(_only_when_dynamic(session, chosen, fixed.remaining))
        if caveat := conversions.caveat(session):
            Output(stderr=True).print(plain(f"graphedit: {caveat}", palette.CAUTION), soft_wrap=True)
    if as_json:
        repairs, remaining = [*map(_repair_json, fixed.repairs)], [*map(_violation_json, fixed.remaining)]
        written = {"target": chosen.name, "output": str(out), "repairs": repairs, "remaining": remaining}
        print_json(written | whole_model_json(whole))
    else:
        _report(chosen, fixed, before, after, out, whole)
    return int(bool(fixed.remaining))


def _only_when_dynamic(session: Session, target: Target, known: Sequence[Violation]) -> list[Violation]:
    """The file that was written does not have the sizes that --shape gave."""
    seen = {(each.node, str(each.limit)) for each in known}
    with Session(session.model, worker=session.worker) as unsized:
        return [each for each in repair.violations(unsized, target) if (each.node, str(each.limit)) not in seen]


def _report(target: Target, fixed: Fixed, before: str, after: str, out: Path, whole: Verdict | None) -> None:
    output = Output()
    by_chain: dict[str, list[Repair]] = {}
    for each in fixed.repairs:
        by_chain.setdefault(" → ".join(dict.fromkeys(change.rule for change in each.changes)), []).append(each)
    for chain, repairs in by_chain.items():
        line = Text.assemble((chain, palette.STRONG), f"  {counted(len(repairs), 'conv')}, {_macs(repairs)}")
        outcomes = Counter(change.check.result().outcome for each in repairs for change in each.changes)
        for outcome in filter(outcomes.get, Outcome):
            sign, colour = palette.OUTCOMES[outcome]
            line.append(f"  {sign} {outcomes[outcome]} {outcome}", colour)
        output.print(line, soft_wrap=True)
    for change in (change for each in fixed.repairs for change in each.changes):
        if not (verdict := change.check.result()).passed and verdict != TURNED_OFF:
            output.print(plain(f"? {change.rule} at {change.at} was {verdict}", palette.CAUTION), soft_wrap=True)
    if any(each.at_example_size for each in fixed.repairs):
        note = f"MACs count each conv's run-time sizes as {EXAMPLE_SIZE}, and its batch as 1; --shape gives real ones."
        output.print(Text(note, palette.QUIET), soft_wrap=True)
    output.print(plain(f"before: {before}"), plain(f"after:  {after}"), sep="\n", soft_wrap=True)
    if fixed.remaining:
        output.print(Text("\nNot repaired:", palette.STRONG))
        _print_violations(output, fixed.remaining, SHOWN_PER_LIMIT)
    print_whole_model(whole)
    left = counted(len(fixed.remaining), "violation")
    output.print(plain(f"Wrote {out}, with {left} of {target.name} left", palette.STRONG), soft_wrap=True)
    output.print(Text(DOCUMENTED, palette.QUIET), soft_wrap=True)


def _macs(repairs: Sequence[Repair]) -> str:
    before, after = sum(each.macs_before for each in repairs), sum(each.macs_after for each in repairs)
    return "the same MACs" if before == after else f"MACs {scaled(before)} → {scaled(after)}"


def _print_violations(output: Output, found: Sequence[Violation], most: int | None = None) -> None:
    by_limit: dict[tuple[str, str], list[Violation]] = {}
    for each in found:
        by_limit.setdefault((f"{each.node.proto.op_type}: {each.limit}", each.limit.source), []).append(each)
    for (limit, source), listed in by_limit.items():
        output.print(Text.assemble(plain(limit, palette.STRONG), plain(f"  {source}", palette.QUIET)), soft_wrap=True)
        for each in listed[:most]:
            if each.repair:
                way_out = Text(" → ".join(each.repair), palette.ACCENT)
            else:
                way_out = Text("no pass repairs it", palette.QUIET)
            place = " › ".join([*(name for name in each.node.scope.path if name != "main"), each.node.label])
            output.print(
                Text.assemble(("  ✗ ", palette.BAD), plain(f"{place}  {each.found}  "), way_out), soft_wrap=True
            )
        if most and len(listed) > most:
            output.print(Text(f"  and {len(listed) - most} more", palette.QUIET))
    if any(each.limit.measure == "static" for each in found):
        output.print(Text(GIVE_SIZES, palette.ACCENT), soft_wrap=True)


def _violation_json(each: Violation) -> dict[str, Any]:
    return {
        "at": each.node.label,
        "op": each.node.op,
        "measure": each.limit.measure,
        "limit": str(each.limit),
        "found": each.found,
        "pass": next(iter(each.repair), None),
        "chain": list(each.repair),
        "source": each.limit.source,
    }


def _repair_json(each: Repair) -> dict[str, Any]:
    steps = [{"pass": c.rule, "at": c.at, "verdict": c.check.result().outcome.value} for c in each.changes]
    macs = {"before": each.macs_before, "after": each.macs_after, "at_example_size": each.at_example_size}
    return {"at": each.at, "steps": steps, "macs": macs}
