"""The commands that hold a model against a target."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from rich.text import Text

from ..draw import palette
from ..draw.summary import summary
from ..draw.text import counted, scaled
from ..draw.violations import violation_lines
from ..graph.errors import UserError
from ..graph.views.trial_sizes import EXAMPLE_SIZE
from ..session import repair
from ..session.check.verdict import TURNED_OFF, Verdict
from ..session.compilation import Compilation, compile_model, compiler_for, fix_by_compiler
from ..session.rejected import Rejected
from ..session.repair import Fixed, Repair, Violation
from ..session.session import Session
from ..targets import Target, load_target
from ..targets.compilers.judge import Problem
from ..targets.compilers.process import Compiler
from .opening import Conversions, open_session
from .terminal import Output, print_json, progress_bar, warn
from .writing import outcome_counts, print_not_written, print_whole_model, unchecked_line, whole_model_json, write

SHOWN_PER_LIMIT = 5
"""After a fix, how many nodes are named for each limit that remains. `lint` and --json name them all."""
GIVE_SIZES = "`graphedit fix --shape NAME=1,3,224,224 --static` writes the sizes into the model."
BEST_KNOWN_OPSET = 17
CONVERT = f"Compilers lack many old spellings of an op; `graphedit fix --opset {BEST_KNOWN_OPSET}` may cure these."


def lint(
    model: Path, target: str, as_json: bool, shapes: Sequence[str], compile: bool, time_limit: float | None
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
            warn(warning)
    else:
        output = Output()
        output.say(*violation_lines(found), *advice, style=palette.ACCENT)
        output.say(_tally(chosen, certain, compile), style=palette.STRONG)
        if risks:
            output.say(warning, style=palette.CAUTION)
        output.say(str(compiled or chosen.caveat), style=palette.QUIET)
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
    conversions: Conversions,
    verify: bool,
    compile: bool,
    time_limit: float | None,
) -> int:
    chosen, shapes = load_target(target), conversions.shapes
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
        if shapes and not conversions.static:
            fixed.remaining.extend(_only_when_dynamic(session, chosen))
        advice = _advice(session, fixed.remaining, bool(shapes))
        conversions.warn_if_not_static(session)
    if as_json:
        repairs, remaining = [*map(_repair_json, fixed.repairs)], [*map(_violation_json, fixed.remaining)]
        written = {"target": chosen.name, "output": str(out), "repairs": repairs, "remaining": remaining}
        print_json(written | whole_model_json(whole))
        _warn_if_not_compared(compiled)
    else:
        _report(chosen, fixed, before, after, out, advice, whole)
        Output().say(str(compiled or chosen.caveat), style=palette.QUIET)
    return int(bool(fixed.remaining))


def _compiler(target: Target, wanted: bool, time_limit: float | None) -> AbstractContextManager[Compiler | None]:
    if time_limit is not None and not wanted:
        raise UserError("--time-limit is for the compiler; add --compile.")
    return compiler_for(target, time_limit) if wanted else nullcontext()


def _warn_if_not_compared(compiled: Compilation | None) -> None:
    """The JSON has no place for it."""
    if compiled and compiled.judgement.not_compared:
        warn(str(compiled))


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
        output.say(line + outcome_counts(change for each in repairs for change in each.changes))
    for change in (change for each in fixed.repairs for change in each.changes):
        if not (verdict := change.check.result()).passed and verdict != TURNED_OFF:
            output.say(unchecked_line(change))
    if any(each.at_example_size for each in fixed.repairs):
        note = f"MACs count each conv's run-time sizes as {EXAMPLE_SIZE}, and its batch as 1; --shape gives real ones."
        output.say(note, style=palette.QUIET)
    output.say(f"before: {before}", f"after:  {after}")
    if fixed.remaining:
        output.print(Text("\nNot repaired:", palette.STRONG))
        output.say(*violation_lines(fixed.remaining, SHOWN_PER_LIMIT), *advice, style=palette.ACCENT)
    print_whole_model(whole)
    left = counted(len(fixed.remaining), "violation")
    output.say(f"Wrote {out}, with {left} of {target.name} left", style=palette.STRONG)


def _macs(repairs: Sequence[Repair]) -> str:
    before, after = sum(each.macs_before for each in repairs), sum(each.macs_after for each in repairs)
    return "the same MACs" if before == after else f"MACs {scaled(before)} → {scaled(after)}"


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
