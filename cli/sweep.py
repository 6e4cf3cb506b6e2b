"""`graphedit sweep`: how well a target's limits agree with its compiler."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict
from typing import Any

from rich.text import Text

from ..draw import palette
from ..draw.text import counted, plain
from ..graph.errors import UserError
from ..session import sweep as sweeping
from ..session.check.worker import Worker
from ..session.compilation import compiler_for
from ..session.sweep import Swept
from ..targets import load_target
from ..targets.compilers.judge import Fault
from .terminal import Output, print_json, progress_bar


def sweep(target: str, count: int, seed: int, as_json: bool, time_limit: float | None) -> int:
    if count < 1:
        raise UserError(f"--count is {count}, and has to be at least 1.")
    chosen, found = load_target(target), list[Swept]()
    with (
        compiler_for(chosen, time_limit) as compiler,
        closing(Worker()) as worker,
        progress_bar("sweeping") as progress,
    ):
        for each in sweeping.sweep(chosen, compiler, worker, seed, count):
            found.append(each)
            progress(len(found), count)
    totals = {
        "count": count,
        "faulty": sum(bool(each.fault) for each in found),
        "agree": sum(each.agrees for each in found),
        "missed": sum(not each.agrees and not each.violations for each in found),
        "needless": sum(not each.agrees and not each.fault for each in found),
        "at_risk": sum(bool(each.risks) and not each.violations for each in found),
        "repaired": sum(each.is_called_clean and bool(each.chain) for each in found),
        "clean": sum(each.is_called_clean for each in found),
        "clean_and_right": sum(each.is_called_clean and not each.fault_after_fix for each in found),
    }
    if as_json:
        print_json({"target": chosen.name, "seed": seed, **totals, "convs": [*map(_as_json, found)]})
    else:
        _report(found, totals, compiler.backend.name)
    return int(totals["agree"] < count or totals["clean_and_right"] < totals["clean"])


def _report(found: Sequence[Swept], totals: dict[str, int], compiler: str) -> None:
    output = Output()
    for each in found:
        if remark := _remark(each):
            output.say(Text.assemble(plain(f"{each.index:>4}  {each.conv}"), "\n      ", remark))
    count, agree = totals["count"], totals["agree"]
    agreement = f"lint agrees with {compiler} on {agree} of {counted(count, 'conv')} ({agree / count:.1%})."
    output.say(agreement, style=palette.STRONG)
    output.say(
        f"Of the {totals['faulty']} that fail there it misses {totals['missed']}, and it rejects {totals['needless']} "
        f"that run right. It passes {totals['at_risk']} with a warning.",
        f"fix calls {totals['clean']} clean, {totals['repaired']} of them after a repair; "
        f"{totals['clean_and_right']} of those run right.",
    )


def _remark(each: Swept) -> Text | None:
    if each.is_called_clean and each.fault_after_fix:
        when = f"after {' → '.join(each.chain)}" if each.chain else "missed"
        return plain(f"✗ {when}: {_verdict(each.fault_after_fix)} {each.fault_after_fix.detail}", palette.BAD)
    if not each.agrees and each.violations:
        return plain(f"? runs right, though it breaks: {each.violations[0].limit}", palette.CAUTION)
    if not each.agrees:
        return plain(f"? {_verdict(each.fault)}, with only a warning: {each.risks[0].limit}", palette.CAUTION)
    if each.is_called_clean:
        return None
    return plain(f"· no pass repairs: {[*each.violations, *each.risks][0].limit}", palette.QUIET)


def _verdict(fault: Fault | None) -> str:
    return fault.problem.value if fault else "right"


def _as_json(each: Swept) -> dict[str, Any]:
    return asdict(each.conv) | {
        "lint": [violation.limit.measure for violation in each.violations],
        "risks": [risk.limit.measure for risk in each.risks],
        "compiler": _verdict(each.fault),
        "chain": each.chain,
        "clean": each.is_called_clean,
        "compiler_after_fix": _verdict(each.fault_after_fix),
    }
