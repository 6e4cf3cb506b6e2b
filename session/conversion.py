"""What it takes to make a model static or to change its opset, and how the result is checked."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field, replace

import onnx

from ..graph.analysis.control_flow import taken_branch
from ..graph.analysis.facts import Facts
from ..graph.analysis.sizes import declared
from ..graph.build.inline import called_from, inline_branch, inline_call
from ..graph.build.respell import NEW_MEANING, Protos
from ..graph.build.splice import alone
from ..graph.errors import InvalidGraph, Undecided, UserError
from ..graph.ir.edit import Edit
from ..graph.ir.model import Model
from ..graph.ir.ops import RANDOM, SIZE_READERS
from ..graph.ir.parts import Node, Scope, Tensor
from ..graph.manual_edits.base import declaration
from ..graph.manual_edits.conversions import Conversion, MakeStatic, SetOpset
from ..graph.manual_edits.vet import vetted
from ..passes.kit.rule import Rule
from ..passes.tidy.fold_constants import fold_constants
from ..passes.tidy.remove_unused import remove_unused
from .check.trial import Trial
from .check.verdict import Outcome, Verdict
from .check.whole import runnable, trial_between
from .check.worker import Worker
from .within import nodes_under

ALREADY = {MakeStatic.kind: "The model is static already.", SetOpset.kind: "The model has that opset already."}

RunPasses = Callable[[Sequence[Rule]], None]
Edits = Iterator[tuple[str, Edit]]
"""Each with the place that it is listed at. One is applied before the next is worked out."""


@dataclass(frozen=True)
class Plan:
    """A conversion that has been found to fit the model."""

    edits: Callable[[RunPasses], Edits]
    node_trials: dict[str, Trial] = field(default_factory=dict[str, Trial])
    """Single nodes, by their label. They reach what a whole run does not: a branch not taken, or a model that nothing
    here can run. Only a difference counts, since a node alone may not run on random inputs."""

    def check(self, worker: Worker, original: Facts, result: Model, answer: Future[Verdict]) -> None:
        nodes = {label: worker.submit([trial]) for label, trial in self.node_trials.items()}

        def conclude(whole: Future[Verdict]) -> None:
            found = ((label, check.result()) for label, check in nodes.items())
            wrong = (replace(v, detail=f"at {label}, {v.detail}") for label, v in found if v.outcome == Outcome.DIFFERS)
            answer.set_result(next(wrong, whole.result()))

        whole: Future[Verdict] = Future()
        try:
            worker.submit([trial_between(original, result)], whole)
        except (Undecided, UserError) as error:
            whole.set_result(Verdict(Outcome.UNCHECKED, str(error)))
        whole.add_done_callback(conclude)


def plan_for(facts: Facts, wish: Conversion) -> Plan:
    if not isinstance(wish, SetOpset):
        return Plan(lambda run: _static(facts, wish, run))
    change = wish.change(facts)
    if int(wish.version) == facts.model.main.opset():
        return Plan(lambda _: iter(()))
    edit = vetted(facts, wish)
    return Plan(lambda _: iter([(wish.version, edit)]), _node_trials(facts, change.spellings, int(wish.version)))


def size_readers(scope: Scope) -> list[Node]:
    """The Shape and Size nodes of a graph and its bodies."""
    return [node for node in nodes_under(scope.in_file_order()) if node.op in SIZE_READERS]


def _static(facts: Facts, wish: Conversion, run: RunPasses) -> Edits:
    if (inputs := vetted(facts, wish)).added:
        yield wish.subject, inputs
    is_settled = False
    while not is_settled:
        run((remove_unused, fold_constants))
        is_settled = True
        for node in list(nodes_under(facts.model.main.in_file_order())):
            if node in node.scope.nodes and (edit := _inlined(facts, node)):
                is_settled = False
                yield node.label, edit
    if (outputs := _static_outputs(facts)).added:
        yield "the outputs", outputs


def _inlined(facts: Facts, node: Node) -> Edit | None:
    """Sizes are not known behind an If, nor inside a function that is called at several."""
    if branch := taken_branch(facts.operands(node)):
        return inline_branch(facts, node, branch)
    with suppress(Undecided):
        return inline_call(facts, node) if any(map(size_readers, called_from(facts, node))) else None
    return None


def _static_outputs(facts: Facts) -> Edit:
    found = {entry: facts[Tensor(entry.scope, entry.name)] for entry in facts.model.main.entries("output")}
    stale = [e for e, fact in found.items() if fact.dtype and fact.static not in (None, declared(e.proto.type).static)]
    return Edit(tuple(stale), tuple(replace(entry, proto=declaration(entry.name, found[entry])) for entry in stale))


def _node_trials(facts: Facts, spellings: dict[Node, Protos], version: int) -> dict[str, Trial]:
    distinct: dict[Hashable, Node] = {}
    for node, protos in spellings.items():
        is_respelled = node.inputs and (node.op in NEW_MEANING or protos != [node.proto])
        if not node.domain and not node.bodies and (is_respelled or _draws(node)):
            distinct.setdefault((node.form, *((fact.dtype, fact.rank) for fact in facts.operands(node).facts)), node)
    trials: dict[str, Trial] = {}
    for node in distinct.values():
        before, after = alone(facts, node), alone(facts, node)
        del after.graph.node[:], after.opset_import[:]
        after.graph.node.extend(spellings[node])
        written = {name for proto in spellings[node] for name in proto.output}
        for graph in (before.graph, after.graph):  # an output that nothing reads may have been dropped
            kept = [output for output in graph.output if output.name in written]
            del graph.output[:]
            graph.output.extend(kept)
        after.opset_import.append(onnx.helper.make_opsetid("", version))
        with suppress(Undecided, InvalidGraph):
            trial = trial_between(Facts(Model(before)), Model(after))
            if _draws(node):  # a trial puts fixed noise in its place, which would hide that it no longer runs
                trial = replace(trial, before=_giving_its_shape(before), after=_giving_its_shape(after))
            trials[node.label] = trial
    return trials


def _draws(node: Node) -> bool:
    return node.op in RANDOM and node.op != "Dropout"


def _giving_its_shape(proto: onnx.ModelProto) -> bytes:
    (result,) = proto.graph.output
    proto.graph.node.add(op_type="Shape", input=[result.name], output=[name := f"the shape of {result.name}"])
    result.name = name
    return runnable(Model(proto))
