"""Running a trial, in the worker process."""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple, cast

import numpy as np

from ...graph.analysis.sizes import Array, numpy_type, shape_text
from ...graph.engines import ENGINES, Run
from .trial import Feed, Noise, Tolerance, Trial
from .verdict import NOTHING_TO_TELL, Outcome, Verdict, worst

MAGNITUDES = (1.0, 0.125, 8.0)
"""Of the random inputs. Small ones show a wrong bias, and large ones reach a Clip or a coarse quantizer."""

MOST_STEPS = 2

FEW_CELLS = 8
MOST_TRIES = 4

LEEWAY = 10
"""A rewrite rounds otherwise in many layers, and a nudge to the input in one."""

TOO_LARGE = Verdict(Outcome.UNCHECKED, "running it takes more memory than a check may use")
UNSTEADY = Verdict(Outcome.UNCHECKED, "their outputs are apart, but rounding alone moves the original's as far")
_THE_SAME = Verdict(Outcome.IDENTICAL, "the same outputs")


class _Sample(NamedTuple):
    """One run of the original."""

    inputs: dict[str, Array]
    outputs: list[Any]


def judge(trial: Trial) -> Verdict:
    """A few cells, such as one flag, may come out the same in every run by chance. Those are drawn again."""
    noises = (each for each in trial.feeds[0].values() if isinstance(each, Noise))
    tries = MOST_TRIES if sum(math.prod(noise.shape) for noise in noises) <= FEW_CELLS else 1
    verdicts = (_judged(trial, seed) for seed in range(tries))
    return next((verdict for verdict in verdicts if verdict != NOTHING_TO_TELL), NOTHING_TO_TELL)


def _judged(trial: Trial, seed: int) -> Verdict:
    reasons: list[str] = []
    for engine, start in ENGINES.items():
        try:
            runs = list(_runs(before := start(trial.before), trial.feeds, seed))
        except Exception as error:  # the engines raise whatever they like
            if _out_of_memory(error):
                return TOO_LARGE
            reasons.append(f"{engine} cannot run the original ({brief(error)})")
            continue
        try:
            after = start(trial.after)
            results = [after(run.inputs) for run in runs]
        except Exception as error:
            if _out_of_memory(error):
                return TOO_LARGE
            # onnxruntime is what users run; the reference evaluator has faults of its own.
            outcome = Outcome.UNCHECKED if reasons else Outcome.DIFFERS
            return Verdict(outcome, f"{engine} runs the original but not the result ({brief(error)})")
        try:
            tried = list(zip(runs, results, strict=True))
            steady = [each for each in tried if not (trial.last_bit and _is_only_rounding(trial, before, *each))]
            where = f" in {engine}" if reasons else ""
            if len(steady) < len(tried):
                where += f"; on {len(tried) - len(steady)} more, rounding alone moves the original as far"
            return _verdict(trial, steady, where) if steady else UNSTEADY
        except MemoryError:
            return TOO_LARGE
    return Verdict(Outcome.UNCHECKED, reasons[0])


def _out_of_memory(error: Exception) -> bool:
    """That is our cap, and says nothing about the rewrite."""
    return isinstance(error, MemoryError) or bool(re.search("bad_alloc|Failed to allocate memory", str(error)))


def _runs(before: Run, feeds: list[Feed], seed: int) -> Iterator[_Sample]:
    """The original's results on one input per magnitude, at as many different sizes as it takes."""
    random = np.random.default_rng(seed)
    waiting, failures = list(enumerate(feeds)), list[Exception]()
    too_small: dict[int, Feed] = {}
    for magnitude in MAGNITUDES:
        while True:
            # A size at which a crop leaves nothing proves nothing, and a right result need not run at it.
            if last_resort := not waiting:
                if not too_small:
                    raise failures[0]
                waiting.append(too_small.popitem())
            index, feed = waiting.pop(0)
            inputs = {name: _drawn(random, s, magnitude) if isinstance(s, Noise) else s for name, s in feed.items()}
            try:
                with np.errstate(all="ignore"):
                    outputs = before(inputs)
            except Exception as error:
                failures.append(error)
                continue
            if any(isinstance(output, np.ndarray) and not output.size for output in outputs):
                too_small[index] = feed
                if not last_resort:
                    continue
            else:
                waiting.append((index, feed))
            yield _Sample(inputs, outputs)
            break


def _drawn(random: np.random.Generator, noise: Noise, magnitude: float) -> Array:
    dtype = numpy_type(noise.dtype)
    if dtype.name in ("int8", "uint8"):
        return np.asarray(random.integers(0, 256, noise.shape, np.uint8)).view(dtype)
    if dtype.kind in "iub":
        return np.asarray(random.integers(0, 2 if dtype.kind == "b" else noise.below, noise.shape)).astype(dtype)
    if noise.positive:
        return np.asarray(random.uniform(0.5, 1.0, noise.shape)).astype(dtype)
    return np.asarray(random.standard_normal(noise.shape, np.float32) * magnitude).astype(dtype)


def _is_only_rounding(trial: Trial, before: Run, run: _Sample, result: list[Any]) -> bool:
    """Whether a difference is no more than the original shows when its inputs change in their last bit."""

    def compared(outputs: list[Any]) -> list[Verdict]:
        pairs = zip(_tensors(run.outputs), _tensors(outputs), strict=True)
        return [_compared("", wanted, got, trial.tolerance) for wanted, got in pairs]

    def nudged(seed: int) -> list[Any]:
        random, inputs = np.random.default_rng(seed), dict(run.inputs)
        for name, cells in run.inputs.items():
            if cells.dtype.kind == "f":
                inputs[name] = np.asarray(
                    cells * (1 + trial.last_bit * random.choice([-1, 1], cells.shape)), cells.dtype
                )
        return before(inputs)

    with suppress(Exception):  # results of other lengths, or an input on which the original fails
        if (found := compared(result)) and worst(found).outcome == Outcome.DIFFERS:
            own = zip(found, compared(nudged(0)), compared(nudged(1)), strict=True)
            return all(it.passed or it.error <= LEEWAY * max(a.error, b.error) < np.inf for it, a, b in own)
    return False


def _verdict(trial: Trial, tried: list[tuple[_Sample, list[Any]]], where: str) -> Verdict:
    runs = [run for run, _ in tried]
    pairs: list[tuple[str, Array, Array]] = []
    for (_, outputs), result in tried:
        for name, before, after in zip(trial.outputs, map(_tensors, outputs), map(_tensors, result), strict=True):
            if len(before) != len(after):
                return Verdict(Outcome.DIFFERS, f"{name} had the length {len(before)} and has {len(after)}", np.inf)
            pairs += [(name, wanted, got) for wanted, got in zip(before, after, strict=True)]
    if not pairs:
        return NOTHING_TO_TELL
    found = worst(_compared(name, wanted, got, trial.tolerance) for name, wanted, got in pairs)
    if found.outcome == Outcome.DIFFERS:
        return Verdict(found.outcome, found.detail + trial.remark, found.error)
    if trial.must_vary and runs[0].inputs and not _vary(wanted for _, wanted, _ in pairs):
        return NOTHING_TO_TELL
    sizes = len({tuple(array.shape for array in inputs.values()) for inputs, _ in runs})
    how = f"on {len(runs)} random input{'s' * (len(runs) > 1)}" if runs[0].inputs else "as constants"
    if sizes > 1:
        how += f" of {sizes} sizes"
    return Verdict(found.outcome, f"{found.detail} {how}{where}{trial.remark}", found.error)


def _vary(outputs: Iterable[Array]) -> bool:
    seen: set[float] = set()
    for output in outputs:
        if output.size and output.dtype.kind != "O":
            values = np.nan_to_num(output.astype(float))
            seen |= {values.min(), values.max()}
        if len(seen) > 1:
            return True
    return False


def _tensors(output: Any) -> list[Array]:
    """An output may be a sequence or a map."""
    if isinstance(output, dict):
        output = list(cast(dict[Any, Any], output).values())
    if isinstance(output, list):
        return [tensor for item in cast(list[Any], output) for tensor in _tensors(item)]
    return [np.asarray(output)]


def _compared(name: str, wanted: Array, got: Array, tolerance: Tolerance) -> Verdict:
    if (wanted.shape, wanted.dtype) != (got.shape, got.dtype):
        before, after = (f"{array.dtype} {shape_text(array.shape)}" for array in (wanted, got))
        return Verdict(Outcome.DIFFERS, f"{name} was {before} and became {after}", np.inf)
    if np.array_equal(wanted, got):
        return _THE_SAME
    same = (wanted == got) | ((wanted != wanted) & (got != got))
    if np.all(same):
        return _THE_SAME
    if wanted.dtype.kind in "OUS":
        return Verdict(Outcome.DIFFERS, f"{name} holds other strings", np.inf)
    exact, values = wanted.dtype.kind in "iub", wanted.astype(float)
    with np.errstate(invalid="ignore"):
        errors = np.where(same, 0, np.nan_to_num(np.abs(values - got.astype(float)), nan=np.inf, posinf=np.inf))
    error, largest = float(errors.max()), float(np.abs(values[np.isfinite(values)]).max(initial=0))
    beyond = int(np.count_nonzero(errors > (0 if exact else tolerance.relative * largest)))
    if not beyond:
        return Verdict(Outcome.CLOSE, f"off by at most {error:.1e}", error)
    if tolerance.step is not None:
        step = float(wanted.dtype.itemsize < 4) if exact else tolerance.step or largest / 127
        if error <= (MOST_STEPS + 0.01) * step and beyond <= max(1, tolerance.share * wanted.size):
            return Verdict(Outcome.CLOSE, f"{beyond} of {wanted.size} cells off by {error / step:.1g} steps", error)
    return Verdict(Outcome.DIFFERS, f"{name} is off by up to {error:.3g} in {beyond} of {wanted.size} cells", error)


def brief(error: Exception) -> str:
    """The cause, without onnxruntime's error codes and source paths."""
    text = " ".join(str(error).split())
    text = re.sub(r"^.*Status Message: |^\[ONNXRuntimeError\] : \d+ : \w+ : |\S+\.(cc|h):\d+ ", "", text)
    return text[-160:] or type(error).__name__
