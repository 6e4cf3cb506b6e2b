"""The commands that hold a model against a target."""

from collections import Counter
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from rich.text import Text

from ..draw import palette
from ..draw.summary import summary
from ..draw.text import counted, plain, scaled
from ..draw.violations import violation_lines
from ..graph.errors import UserError
from ..graph.views.trial_sizes import EXAMPLE_SIZE
from ..session import repair
from ..session.check.verdict import TURNED_OFF, Outcome, Verdict
from ..session.compilation import Compilation, compile_model, compiler_for, fix_by_compiler
from ..session.rejected import Rejected
from ..session.repair import Fixed, Repair, Violation
from ..session.session import Session
from ..targets import Target, load_target
from ..targets.compilers.judge import Problem
from ..targets.compilers.process import Compiler
from .opening import open_session
from .ready import Conversions
from .terminal import Output, print_json, progress_bar
from .writing import print_not_written, print_whole_model, whole_model_json, write

SHOWN_PER_LIMIT = 5
"""After a fix, how many nodes are named for each limit that remains. `lint` and --json name them all."""
GIVE_SIZES = "`graphedit fix --shape NAME=1,3,224,224 --static` writes the sizes into the model."
BEST_KNOWN_OPSET = 17
CONVERT = f"Compilers lack many old spellings of an op; `graphedit fix --opset {BEST_KNOWN_OPSET}` may cure these."


def lint(
    model: Path,
    target: str,
    as_json: bool,
    shapes: Sequence[str],
    compile: bool = False,
    time_limit: float | None = None,
) -> int:
    chosen = load_target(target)
    with _compiler(chosen, compile, time_limit) as compiler, open_session(model, shapes) as session:
        with progress_bar("compiling" if compiler else "judging") as progress:
            compiled = compile_model(session, chosen, compiler, progress) if compiler else None
            found = compiled.violations if compiled else repair.violations(session, chosen, progress)
        advice = _advice(session, found, bool(shapes))
    risks, certain = ([each for each in found if each.limit.is_risk == wanted] for wanted in (True, False))
    warning = f"{counted(len(risks), 'risk')}, of which `graphedit fix` removes {sum(bool(r.repair) for r in risks)}"
    if as_json:
        print_json([*map(_violation_json, certain)])
        _warn_if_not_compared(compiled)
        if risks:
            Output(stderr=True).print(plain(f"graphedit: {warning}", palette.CAUTION), soft_wrap=True)
    else:
        _print_violations(output := Output(), found, advice)
        output.print(plain(_tally(chosen, certain, compile), palette.STRONG), soft_wrap=True)
        if risks:
            output.print(plain(warning, palette.CAUTION), soft_wrap=True)
        output.print(plain(str(compiled or chosen.caveat), palette.QUIET), soft_wrap=True)
    return int(bool(certain))


def _tally(target: Target, found: Sequence[Violation], compiled: bool) -> str:
    if not found:
        return f"No violation of {target.name}"
    tally = f"{counted(len(found), 'violation')} of {target.name} at {counted(len({v.node for v in found}), 'node')}"
    return f"{tally}; `graphedit fix{' --compile' * compiled}` repairs {sum(bool(each.repair) for each in found)}"


def fix(
    model: Path,
    target: str,
    out: Path,
    as_json: bool,
    shapes: Sequence[str],
    static: bool = False,
    opset: int | None = None,
    verify: bool = True,
    compile: bool = False,
    time_limit: float | None = None,
) -> int:
    chosen, conversions = load_target(target), Conversions(shapes, static, opset)
    with _compiler(chosen, compile, time_limit) as compiler, open_session(model, shapes, verify) as session:
        before, compiled = summary(session.model, session.weights), None
        try:
            conversions.apply(session)
            with progress_bar("repairing") as progress:
                if compiler:
                    fixed, compiled = fix_by_compiler(session, chosen, compiler, progress)
                else:
                    fixed = repair.fix(session, chosen, progress)
            whole = write(session, out)
        except Rejected as rejected:
            print_not_written(rejected.finding)
            if as_json:
                print_json({"target": chosen.name, "output": None, "error": rejected.finding})
            return 1
        after = summary(session.model, session.weights)
        if shapes and not static:
            fixed.remaining.extend(_only_when_dynamic(session, chosen))
        advice = _advice(session, fixed.remaining, bool(shapes))
        if caveat := conversions.caveat(session):
            Output(stderr=True).print(plain(f"graphedit: {caveat}", palette.CAUTION), soft_wrap=True)
    if as_json:
        repairs, remaining = [*map(_repair_json, fixed.repairs)], [*map(_violation_json, fixed.remaining)]
        written = {"target": chosen.name, "output": str(out), "repairs": repairs, "remaining": remaining}
        print_json(written | whole_model_json(whole))
        _warn_if_not_compared(compiled)
    else:
        _report(chosen, fixed, before, after, out, advice, whole)
        Output().print(plain(str(compiled or chosen.caveat), palette.QUIET), soft_wrap=True)
    return int(bool(fixed.remaining))


def _compiler(target: Target, wanted: bool, time_limit: float | None) -> AbstractContextManager[Compiler | None]:
    if time_limit is not None and not wanted:
        raise UserError("--time-limit is for the compiler; add --compile.")
    return compiler_for(target, time_limit) if wanted else nullcontext()


def _warn_if_not_compared(compiled: Compilation | None) -> None:
    """The JSON has no place for it."""
    if compiled and compiled.judgement.not_compared:
        Output(stderr=True).print(plain(f"graphedit: {compiled}", palette.CAUTION), soft_wrap=True)


def _only_when_dynamic(session: Session, target: Target) -> list[Violation]:
    """The file that was written does not have the sizes that --shape gave."""
    seen = {(each.node, str(each.limit)) for each in repair.violations(session, target)}
    with Session(session.model, worker=session.worker) as unsized:
        found = [each for each in repair.violations(unsized, target) if (each.node, str(each.limit)) not in seen]
    return [replace(each, found=each.found.replace("give one with --shape", "add --static")) for each in found]


def _report(
    target: Target, fixed: Fixed, before: str, after: str, out: Path, advice: Sequence[str], whole: Verdict | None
) -> None:
    output = Output()
    by_chain: dict[str, list[Repair]] = {}
    for each in fixed.repairs:
        by_chain.setdefault(" → ".join(dict.fromkeys(change.rule for change in each.changes)), []).append(each)
    for chain, repairs in by_chain.items():
        noun = "conv" if any(each.macs_before for each in repairs) else "node"
        line = Text.assemble((chain, palette.STRONG), f"  {counted(len(repairs), noun)}, {_macs(repairs)}")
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
        _print_violations(output, fixed.remaining, advice, SHOWN_PER_LIMIT)
    print_whole_model(whole)
    left = counted(len(fixed.remaining), "violation")
    output.print(plain(f"Wrote {out}, with {left} of {target.name} left", palette.STRONG), soft_wrap=True)


def _macs(repairs: Sequence[Repair]) -> str:
    before, after = sum(each.macs_before for each in repairs), sum(each.macs_after for each in repairs)
    return "the same MACs" if before == after else f"MACs {scaled(before)} → {scaled(after)}"


def _print_violations(
    output: Output, found: Sequence[Violation], advice: Sequence[str], most: int | None = None
) -> None:
    for line in (*violation_lines(found, most), *(Text(line, palette.ACCENT) for line in advice)):
        output.print(line, soft_wrap=True)


def _advice(session: Session, found: Sequence[Violation], has_shapes: bool) -> list[str]:
    measures = {each.limit.measure for each in found if not each.repair}
    is_dynamic = any(session.facts[entry.scope.find(entry.name)].static is None for entry in session.model.inputs())
    # A repair has to be right at every size that the model takes, so fixed sizes allow more of them.
    sizes_may_help = measures if has_shapes else measures & {"static", "static_beyond_batch", *Problem}
    lines = [GIVE_SIZES] if is_dynamic and sizes_may_help else []
    if measures & {Problem.REFUSED, Problem.ON_CPU} and session.model.main.opset() < BEST_KNOWN_OPSET:
        lines.append(CONVERT)
    return lines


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
        "region": [node.label for node in each.region or [each.node]],
    }


def _repair_json(each: Repair) -> dict[str, Any]:
    steps = [{"pass": c.rule, "at": c.at, "verdict": c.check.result().outcome.value} for c in each.changes]
    macs = {"before": each.macs_before, "after": each.macs_after, "at_example_size": each.at_example_size}
    return {"at": each.at, "steps": steps, "macs": macs}
