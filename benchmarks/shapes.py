"""`shapes.py MODEL…` counts the shapes that have no formula, and holds all others against onnxruntime at many sizes."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import onnx

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

from graphedit.draw.graph.labels import wire_label
from graphedit.graph.analysis.facts import Facts
from graphedit.graph.analysis.sizes import Fact, Size, Source, numpy_type
from graphedit.graph.engines import in_onnxruntime
from graphedit.graph.ir.model import Model
from graphedit.graph.ir.ops import POOLS
from graphedit.graph.ir.parts import Tensor

TRIES = 40


def feed_for(inputs: dict[str, Fact], random: np.random.Generator) -> dict[str, Any]:
    """Axes of the same name get the same size."""
    numbers: dict[str, int] = {}
    feed: dict[str, Any] = {}
    for name, fact in inputs.items():
        sizes = [int(random.choice([32, 64, 96]) - random.integers(random.choice([4, 31]))) for _ in fact.shape or ()]
        shape = [
            numbers.setdefault(dim.label, size if axis else 1 + size % 2) if isinstance(dim, Size) else dim
            for axis, (dim, size) in enumerate(zip(fact.shape or (), sizes, strict=True))
        ]
        feed[name] = np.ones(shape, numpy_type(fact.dtype))
    return feed


def wrong_shapes(known: dict[str, Fact], run: dict[str, Any], pools: list[str]) -> list[str] | None:
    """A variable takes the first number that it is seen with. Every formula has to follow from those.

    None for a run in which a pool's window does not fit.
    """
    numbers: dict[Any, int] = {}
    for name, fact in known.items():
        for dim, size in zip(fact.shape or (), run[name].shape, strict=False):
            if isinstance(dim, Size) and dim.origin is not None:
                numbers.setdefault(dim.origin, size - dim.offset)
    if any(known[name].at(numbers).count == 0 for name in pools if name in known):
        return None
    return [
        name for name, fact in known.items() if fact.shape is not None and fact.at(numbers).shape != run[name].shape
    ]


def report(path: Path) -> str:
    model = Model(onnx.load(path))
    facts, main = Facts(model), model.main
    inputs = {entry.name: facts[Tensor(main, entry.name)] for entry in model.inputs()}
    computed = {name: facts[Tensor(main, name)] for node in main.sorted_nodes() for name in node.outputs if name}
    computed = {name: fact for name, fact in computed.items() if fact.source != Source.CONSTANT}
    unknown = sum(fact.shape is None or "?" in wire_label(fact) for fact in computed.values())

    exposed = onnx.load(path)
    del exposed.graph.output[:], exposed.graph.value_info[:]
    exposed.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, computed))
    run, random = in_onnxruntime(exposed.SerializeToString()), np.random.default_rng(0)
    pools = [node.outputs[0] for node in main.nodes if node.op in POOLS]
    runs, wrong = 0, set[str]()
    for _ in range(TRIES):
        feed, results = feed_for(inputs, random), None
        with suppress(Exception):  # the model does not take these sizes
            results = dict(zip(computed, run(feed), strict=True))
        if results and (found := wrong_shapes(inputs | computed, feed | results, pools)) is not None:
            runs += 1
            wrong.update(found)
    return f"| {path.stem} | {len(computed):,} | {unknown} | {runs} | {len(wrong)} |"


print("| model | shapes | with `?` | runs | wrong |\n|---|---|---|---|---|")
for argument in sys.argv[1:]:
    print(report(Path(argument)), flush=True)
