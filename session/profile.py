"""Where a model's time goes, node by node, and what a step does to it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property

import onnx

from ..graph.analysis.cost import count_weights
from ..graph.analysis.facts import CallFacts, Facts
from ..graph.analysis.macs import macs_of
from ..graph.analysis.sizes import Fact
from ..graph.errors import Undecided, UserError
from ..graph.ir.model import Model, subgraphs
from ..graph.ir.ops import OUR_DOMAIN
from ..graph.ir.parts import Entry, Node, Scope, Tensor
from ..graph.views.trial_sizes import NETWORK_SIZE, typical_assignments
from .check.measurement import Measurement, NodeTiming, Timing
from .check.trial import Feed, Noise
from .check.verdict import Verdict
from .check.whole import runnable
from .check.worker import Worker

_NEVER_RAN = NodeTiming(0.0, 0, [], [])


@dataclass(frozen=True)
class NodeCost:
    """A call stands for all of its function. An If, Loop or Scan does not: the nodes of its bodies have their own."""

    node: Node
    seconds: float
    """In one run of the model, however often the node runs in it."""
    runs: int
    macs: int | None
    """Each time that it runs. None where a size is not known."""
    weights: int
    """The cells of the stored constants that it reads."""


@dataclass(frozen=True)
class Profile:
    """Of one model, at one size of its inputs."""

    costs: list[NodeCost]
    """In the order of the file, each body behind its node."""
    timing: Timing
    at_example_size: bool

    @cached_property
    def seconds(self) -> float:
        return sum(cost.seconds for cost in self.costs)

    @cached_property
    def macs(self) -> int:
        return sum((cost.macs or 0) * cost.runs for cost in self.costs)


class Profiling:
    """Timing of some versions of one model, which goes on in the worker process."""

    def __init__(self, worker: Worker, versions: Sequence[Facts]) -> None:
        """The last gives the sizes. None of their models may change until `profiles` has been called."""
        self._versions = versions
        try:
            named = [_with_own_names(facts.model) for facts in versions]
            feeds = _feeds(versions[-1])
        except Undecided as unknown:
            raise UserError(f"Cannot time the model: {unknown}.") from None
        self._nodes = [nodes for _, nodes in named]
        self.answer: Future[list[Timing] | Verdict] = worker.time(Measurement(tuple(data for data, _ in named), feeds))

    def profiles(self) -> list[Profile]:
        """Waits for them."""
        if isinstance(timings := self.answer.result(), Verdict):
            raise UserError(f"Cannot time the model: {timings.detail}.")
        is_example = any(fact.static is None for fact in _inputs(self._versions[-1]).values())
        measured = zip(self._versions, self._nodes, timings, strict=True)
        return [Profile(_costs(facts.model, nodes, timing), timing, is_example) for facts, nodes, timing in measured]


def _with_own_names(model: Model) -> tuple[bytes, dict[Node, str]]:
    """Names are optional and may repeat, and the profiler knows a node by nothing else."""
    proto = onnx.load_model_from_string(runnable(model))
    names: dict[Node, str] = {}

    def rename(graph: onnx.GraphProto, scope: Scope) -> None:
        for copy in graph.node:
            copy.name = ""
            if node := next((scope.producers[name] for name in copy.output if name), None):
                copy.name = names[node] = f"graphedit node {len(names)}"
                for (_, inner), body in zip(subgraphs(copy), node.bodies, strict=False):
                    rename(inner, body)

    rename(proto.graph, model.main)
    for function in proto.functions:
        for node in function.node:
            node.ClearField("name")
    return proto.SerializeToString(), names


def _inputs(facts: Facts) -> dict[str, Fact]:
    return {entry.name: facts[Tensor(entry.scope, entry.name)] for entry in facts.model.inputs()}


def _feeds(facts: Facts) -> list[Feed]:
    inputs, feeds = _inputs(facts), list[Feed]()
    for name, fact in inputs.items():
        if fact.shape is None or fact.dtype in (onnx.TensorProto.UNDEFINED, onnx.TensorProto.STRING):
            raise Undecided(f"no random value can be made for the input {name}; --shape gives it a shape")
    for sizes in typical_assignments(facts, list(inputs.values())):
        shapes = {name: fact.at(sizes).static or () for name, fact in inputs.items()}
        for below in (NETWORK_SIZE, 2):
            feed: Feed = {n: Noise(inputs[n].dtype, shape, below, len(shape) < 2) for n, shape in shapes.items()}
            feeds += [feed] * (feed not in feeds)
    return feeds


def _costs(model: Model, names: dict[Node, str], timing: Timing) -> list[NodeCost]:
    timed = {node: timing.nodes.get(name, _NEVER_RAN) for node, name in names.items()}
    facts = _as_run(model, timed, timing)
    costs: list[NodeCost] = []
    for node, own in timed.items():
        inside = sum(timed[inner].seconds for body in node.bodies for inner in body.nodes if inner in timed)
        seconds = round(max(own.seconds - inside, 0.0), 7)
        costs.append(NodeCost(node, seconds, own.runs, _through_calls(macs_of, node, facts), _weights(node, facts)))
    return costs


def _as_run(model: Model, timed: dict[Node, NodeTiming], timing: Timing) -> Facts:
    """With the sizes that the run showed, which include those that follow the data."""
    plain = Facts(model)
    seen = {Tensor(model.main, name): shape for name, shape in timing.shapes.items()}
    for node, own in timed.items():
        for names, shapes in ((node.inputs, own.inputs), (node.outputs, own.outputs)):
            # A weight that a kernel has packed is not reported, and then the list does not say which is which.
            if len(given := list(filter(None, names))) == len(shapes) and not model.callee(node):
                seen.update(zip(map(node.scope.find, given), shapes, strict=True))
    return Facts(model, {t: Fact(plain[t].dtype, shape) for t, shape in seen.items() if plain[t].static is None})


def _through_calls(count: Callable[[Node, Facts], int | None], node: Node, facts: Facts) -> int | None:
    if node.domain == OUR_DOMAIN or not facts.model.callee(node):
        return count(node, facts)
    counts = [_through_calls(count, inner, inside) for inner, inside in _called(node, facts)]
    return None if None in counts else sum(filter(None, counts))


def _called(call: Node, facts: Facts) -> Iterator[tuple[Node, Facts]]:
    inside, function = CallFacts(facts, call), facts.model.callee(call)
    for node in function.in_file_order() if function else ():
        yield Node(node.scope, node.order, inside.bound(node.proto), node.bodies), inside


def _weights(node: Node, facts: Facts) -> int:
    """A Constant node's cells count at its readers, as an initializer's do."""
    sources = (facts.definition(node.scope.find(name)) for name in dict.fromkeys(filter(None, node.inputs)))
    stored = [part for part in sources if isinstance(part, Entry) or (part and part.op.startswith("Constant"))]
    inside = _called(node, facts) if facts.model.callee(node) else ()
    return count_weights(stored, facts) + sum(_weights(*each) for each in inside)
