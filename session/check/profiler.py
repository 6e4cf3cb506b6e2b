"""Timing each node with onnxruntime's profiler, in the worker process.

The profiler reports the nodes that onnxruntime runs, which are not the model's: calls, and ops that it has no kernel
for, are inlined without names, and float16 gets Casts. So the model is first saved as onnxruntime has it, and each node
there is named after the one of ours that it works for.
"""

import bisect
import itertools
import json
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

import numpy as np
import onnx
import onnxruntime

from ...graph.analysis.sizes import Array, numpy_type
from ...graph.ir.model import all_nodes, subgraphs
from .measurement import Measurement, NodeTiming, Timing
from .pair import brief
from .trial import Feed, Noise
from .verdict import Outcome, Verdict

MOST_ROUNDS, LEAST_ROUNDS = 25, 3
ENOUGH_SECONDS = 2.0
MOST_EVENTS = 200_000
"""The profiler keeps a million, and each takes a kilobyte to read."""

_CAST = "InsertedPrecisionFreeCast_"
# The run is in this thread, so its CPU time leaves out other programs. Windows counts that in ticks of 16 ms.
_clock = time.perf_counter if sys.platform == "win32" else time.thread_time
_runtime = cast(Any, onnxruntime)


class _Subject:
    """One model, loaded twice: node by node with the profiler on, and optimised with it off."""

    def __init__(self, data: bytes, folder: Path) -> None:
        folder.mkdir()
        _session(data, optimized_model_filepath=str(path := folder / "lowered.onnx"))
        lowered, self._owners = onnx.load(path), dict[str, str]()
        for node, owner in list(_owned(lowered.graph, onnx.load_model_from_string(data).graph)):
            node.name = f"run {len(self._owners)}"
            self._owners[node.name] = owner
        prefix = str(folder / "profile")
        self._profiled = _session(lowered.SerializeToString(), enable_profiling=True, profile_file_prefix=prefix)
        self._optimised = _session(data, graph_optimization_level=_runtime.GraphOptimizationLevel.ORT_ENABLE_ALL)
        self._latencies: list[float] = []
        self.node_count = len(self._owners)

    def accepts(self, inputs: dict[str, Array]) -> None:
        self._optimised.run(None, inputs)

    def run(self, inputs: dict[str, Array]) -> None:
        self._profiled.run(None, inputs)
        start = _clock()
        self._optimised.run(None, inputs)
        self._latencies.append(_clock() - start)

    def timing(self, inputs: dict[str, Array]) -> Timing:
        """The first round fills the caches and does not count."""
        events = json.loads(Path(self._profiled.end_profiling()).read_bytes())
        starts = sorted(event["ts"] for event in events if event["name"] == "model_run")
        spent: dict[str, list[int]] = defaultdict(lambda: [0] * len(starts))
        first_round: dict[str, list[Any]] = defaultdict(list)
        for event in events:
            if owner := self._owners.get(event["name"].removesuffix("_kernel_time")):
                spent[owner][index := bisect.bisect(starts, event["ts"]) - 1] += event["dur"]
                first_round[owner] += [event] * (index == 0)
        nodes = {name: _timing(statistics.median(each[1:] or each), first_round[name]) for name, each in spent.items()}
        shapes = {name: value.shape for name, value in inputs.items()}
        return Timing(nodes, statistics.median(self._latencies[1:]), shapes, len(self._latencies) - 1)


def timed(measurement: Measurement) -> list[Timing] | Verdict:
    try:
        return _timings(measurement)
    except Exception as error:  # onnxruntime's errors share no class
        return Verdict(Outcome.UNCHECKED, f"onnxruntime cannot run it ({brief(error)})")


def _timings(measurement: Measurement) -> list[Timing]:
    """The models take turns, so that a busy machine slows all alike."""
    with tempfile.TemporaryDirectory(prefix="graphedit-") as folder:
        subjects = [_Subject(data, Path(folder, str(index))) for index, data in enumerate(measurement.models)]
        inputs = _accepted(subjects, measurement.feeds)
        most = min(MOST_ROUNDS, MOST_EVENTS // max(1, *(subject.node_count for subject in subjects)))
        deadline = time.monotonic() + ENOUGH_SECONDS
        for done in itertools.count():
            for subject in subjects:
                subject.run(inputs)
            if done >= LEAST_ROUNDS and (done >= most or time.monotonic() > deadline):
                break
        return [subject.timing(inputs) for subject in subjects]


def _session(data: bytes, **settings: Any) -> Any:
    options = _runtime.SessionOptions()
    options.graph_optimization_level = _runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    for name, value in settings.items():
        setattr(options, name, value)
    return _runtime.InferenceSession(data, options, providers=["CPUExecutionProvider"])


def _owned(lowered: onnx.GraphProto, original: onnx.GraphProto) -> Iterator[tuple[onnx.NodeProto, str]]:
    """Each node with the name of its owner. A nameless one works for whoever wrote its result, or else reads it."""
    named = {node.name: node for node in original.node}
    writers = {name: node.name for node in original.node for name in node.output if name}
    readers: dict[str, str] = {}
    owner = ""
    for node in reversed(lowered.node):
        written = (writers.get(name.removeprefix(_CAST)) or readers.get(name) for name in node.output)
        owner = node.name if node.name in named else next(filter(None, written), owner)
        readers.update(dict.fromkeys(filter(None, node.input), owner))
        yield node, owner
        bodies = dict(subgraphs(named[node.name])) if node.name in named else {}
        for role, body in subgraphs(node):
            # The time of a body inside a function is already in that of the node which holds it.
            yield from _owned(body, bodies[role]) if role in bodies else ((each, "") for each in all_nodes(body))


def _timing(microseconds: float, events: list[Any]) -> NodeTiming:
    own = [event for event in events if event["name"] == events[0]["name"]]

    def shapes(side: str) -> list[tuple[int, ...]]:
        listed = own[0]["args"].get(f"{side}_type_shape", ()) if own and len(own) == len(events) else ()
        return [tuple(shape) for each in listed for shape in each.values()]

    return NodeTiming(microseconds / 1e6, len(own), shapes("input"), shapes("output"))


def _accepted(subjects: list[_Subject], feeds: list[Feed]) -> dict[str, Array]:
    failures: list[Exception] = []
    for feed in feeds:
        inputs = {name: _drawn(each) if isinstance(each, Noise) else each for name, each in feed.items()}
        try:
            for subject in subjects:
                subject.accepts(inputs)
        except Exception as error:
            failures.append(error)
        else:
            return inputs
    raise failures[0]


def _drawn(noise: Noise) -> Array:
    """Integers are not 0, since a length of 0 would leave nothing to time."""
    random, dtype = np.random.default_rng(0), numpy_type(noise.dtype)
    if dtype.kind in "iub":
        return np.asarray(random.integers(1, noise.below, noise.shape)).astype(dtype)
    cells = random.uniform(0.5, 1, noise.shape) if noise.positive else random.standard_normal(noise.shape, np.float32)
    return np.asarray(cells).astype(dtype)
