"""Which engine a trial is run in. None judges what it has computed itself."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from ...graph.engines import ENGINES, SECOND_OPINION
from .compare import Comparison, cell_count
from .pair import Pair, ResultFails, brief, is_out_of_memory
from .trial import Trial
from .upstream import with_computed_feeds
from .verdict import Outcome, Verdict

TOO_LARGE = Verdict(Outcome.UNCHECKED, "running it takes more memory than a check may use")


def judge(trial: Trial) -> Verdict:
    if (verdict := _verdict(trial)) is TOO_LARGE:
        verdict = _at_least_size(trial)
    return _second_opinion(trial) if trial.folded and verdict.passed else verdict


def _verdict(trial: Trial) -> Verdict:
    found = compared(trial)
    return found if isinstance(found, Verdict) else found.verdict


def _at_least_size(trial: Trial) -> Verdict:
    """A whole model may fit in memory with a batch of 1, and not with one of 3."""
    least = min(map(cell_count, trial.feeds), default=0)
    feeds = [feed for feed in trial.feeds if cell_count(feed) == least]
    if not trial.is_costly or len(feeds) == len(trial.feeds):
        return TOO_LARGE
    if (verdict := _verdict(replace(trial, feeds=feeds))).outcome == Outcome.UNCHECKED:
        return TOO_LARGE
    return replace(verdict, detail=f"{verdict.detail}; larger sizes take too much memory")


def _second_opinion(trial: Trial) -> Verdict:
    """On a constant that onnxruntime computed. The evaluator misreads many ops, so only its agreement counts."""
    with suppress(Exception), np.errstate(all="ignore"):
        if (verdict := Comparison(Pair(trial, SECOND_OPINION), f" in {SECOND_OPINION.name}").verdict).passed:
            return verdict
    ops = ", ".join(trial.folded)
    return Verdict(Outcome.UNCHECKED, f"the constant is onnxruntime's result of {ops}, which no other engine confirms")


def compared(trial: Trial) -> Comparison | Verdict:
    """In the first engine that runs the original. A verdict alone says why that came to nothing."""
    try:
        trial = with_computed_feeds(trial)
    except Exception as error:
        if not trial.feeds:
            return Verdict(Outcome.UNCHECKED, f"onnxruntime cannot compute its inputs ({brief(error)})")
    reasons: list[str] = []
    for engine in ENGINES:
        try:
            with np.errstate(all="ignore"):
                return Comparison(Pair(trial, engine), f" in {engine.name}" if reasons else "")
        except Exception as error:  # the engines raise whatever they like
            if is_out_of_memory(error) or is_out_of_memory(error.__cause__):
                return TOO_LARGE
            if not isinstance(error, ResultFails):
                reasons.append(f"{engine.name} cannot run the original ({brief(error)})")
            elif reasons:
                reasons.insert(0, f"{engine.name} runs the original but not the result ({error})")
            else:  # onnxruntime is what users run; the stand-ins have gaps of their own
                return Verdict(Outcome.DIFFERS, f"{engine.name} runs the original but not the result ({error})")
    return Verdict(Outcome.UNCHECKED, reasons[0])
