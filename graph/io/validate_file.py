"""What a file has to satisfy before it is indexed, so that the code behind can take it for granted."""

import graphlib
import itertools
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import onnx

from ..errors import InvalidGraph
from ..ir.schemas import find_schema, plain_domain
from ..limits import DEEPEST_CALLS, HIGHEST_RANK, MOST_NODES
from .external import check_length, is_external

_Kind = onnx.AttributeProto
_Op = tuple[str, str]
_HOLDERS = frozenset({_Kind.TENSOR, _Kind.TENSORS, _Kind.GRAPH, _Kind.GRAPHS})


class TooLarge(Exception):
    """The model is past a limit. The message says which."""


def validate(model: onnx.ModelProto) -> set[str]:
    """Gives the names of its data files, which it meets on the way."""
    main = _Survey(model.opset_import)
    main.graph(model.graph)
    for training in model.training_info:
        main.graph(training.initialization)
        main.graph(training.algorithm)
    main.finish()
    functions: dict[_Op, _Survey] = {}
    for function in model.functions:
        if not all((*function.input, *function.output)):
            raise InvalidGraph(f"an input or output of the function {function.name} has no name")
        survey = _Survey(function.opset_import)
        survey.texts += (function.name, function.domain, function.overload, *function.input, *function.output)
        survey.values(function.value_info)
        survey.nodes(function.node)
        for default in function.attribute_proto:
            survey.contents(default)
        survey.finish()
        main.data_files |= survey.data_files
        # Of overloads, the largest stands for all.
        key = (function.domain, function.name)
        functions[key] = max(survey, functions.get(key, survey), key=lambda each: each.count)
    _check_calls(main, functions)
    return main.data_files


class _Survey:
    """One pass over a graph and its bodies. It only collects per node: each distinct finding is judged once."""

    def __init__(self, opsets: Iterable[onnx.OperatorSetIdProto]) -> None:
        self.opsets = {plain_domain(opset.domain): opset.version for opset in opsets}
        self.texts: list[str] = [*self.opsets]
        self.data_files: set[str] = set()
        self.count = 0
        self.forms: set[tuple[int, ...]] = set()
        self.ops: list[_Op] = []
        self.settings: dict[tuple[_Op, str, int], onnx.NodeProto] = {}

    def graph(self, graph: onnx.GraphProto) -> None:
        if not all(each.name for each in itertools.chain(graph.input, graph.output)):
            raise InvalidGraph("an input or output has no name")
        self.values((*graph.input, *graph.output, *graph.value_info))
        self.texts += (sparse.values.name for sparse in graph.sparse_initializer)
        sparse_parts = (part for sparse in graph.sparse_initializer for part in (sparse.values, sparse.indices))
        for weight in graph.initializer:
            self.weight(weight)
        for part in filter(is_external, sparse_parts):
            self.weight(part, part.name)
        self.nodes(graph.node)

    def values(self, infos: Iterable[onnx.ValueInfoProto]) -> None:
        types: dict[bytes, onnx.ValueInfoProto] = {}
        for info in infos:
            self.texts.append(info.name)
            types[info.type.SerializeToString()] = info
        for info in types.values():
            tensor = info.type.tensor_type
            self.texts += (dim.dim_param for dim in tensor.shape.dim)
            _check_rank(info.name, len(tensor.shape.dim))

    def weight(self, tensor: onnx.TensorProto, holder: str | None = None) -> None:
        self.texts.append(name := holder or tensor.name)
        if not name and holder is None:
            raise InvalidGraph("a weight has no name")
        form = (length := len(tensor.raw_data), tensor.data_type, *(dims := tensor.dims[:]))
        if length and form in self.forms and not tensor.data_location:
            return
        if not tensor.data_location:
            self.forms.add(form)
        for entry in tensor.external_data:
            self.texts += (entry.key, entry.value)
            if entry.key == "location":
                self.data_files.add(entry.value)
        _check_rank(name, len(dims))
        if not tensor.data_type:
            raise InvalidGraph(f"the weight {name} has no element type")
        if min(dims, default=0) < 0 or math.prod(filter(None, dims)) >= 1 << 56:
            raise InvalidGraph(f"the weight {name} has the impossible shape {dims}")
        check_length(tensor, name, length)

    def nodes(self, nodes: Sequence[onnx.NodeProto]) -> None:
        self.count += len(nodes)
        if self.count > MOST_NODES:
            raise TooLarge(f"it has more than {MOST_NODES:,} nodes")
        texts, ops, settings = self.texts, self.ops, self.settings
        for node in nodes:
            ops.append(op := (node.domain, node.op_type))
            texts += (outputs := node.output[:])
            texts.append(node.name)
            if len(outputs) != 1 or not outputs[0]:
                self._check_outputs(node)
            for attribute in node.attribute[:]:
                settings[op, attribute.name, kind := attribute.type] = node
                if kind in _HOLDERS:
                    self.contents(attribute, outputs[0] if outputs else node.name)

    def contents(self, attribute: onnx.AttributeProto, holder: str = "") -> None:
        if attribute.ref_attr_name:
            return
        for tensor in [attribute.t] if attribute.type == _Kind.TENSOR else attribute.tensors:
            self.weight(tensor, holder)
        for graph in [attribute.g] if attribute.type == _Kind.GRAPH else attribute.graphs:
            self.graph(graph)

    def finish(self) -> None:
        self.texts += (text for op in set(self.ops) for text in op)
        self.texts += (name for _, name, _ in self.settings)
        # protobuf hands over as bytes what it cannot decode.
        if {*map(type, self.texts)} - {str}:
            name = next(text for text in self.texts if type(text) is not str)
            raise InvalidGraph(f"the name {name!r:.60} is not UTF-8")
        if wrong := [version for version in self.opsets.values() if not 0 <= version < 1 << 31]:
            raise InvalidGraph(f"there is no opset {wrong[0]}")
        for (op, name, kind), node in self.settings.items():
            schema = self._schema(op)
            known: Any = schema.attributes.get(name) if schema else None
            if not kind or (known and kind != known.type.value):
                found = _Kind.AttributeType.Name(kind).lower()
                wanted = f", not {known.type.name.lower()}" if known else ""
                raise InvalidGraph(f"the attribute {name} of {_label(node)} has the type {found}{wanted}")

    def _check_outputs(self, node: onnx.NodeProto) -> None:
        op = (node.domain, node.op_type)
        if len(named := [*filter(None, node.output)]) != len({*named}):
            raise InvalidGraph(f"{_label(node)} writes one tensor twice")
        schema = self._schema(op) if {*map(type, op)} == {str} else None
        # A recurrent op may leave out its first output.
        if not node.output or (schema and schema.min_output and not node.output[0]):
            raise InvalidGraph(f"{_label(node)} lacks its output")

    def _schema(self, op: _Op) -> onnx.defs.OpSchema | None:
        domain = plain_domain(op[0])
        return find_schema(op[1], domain, min(max(self.opsets.get(domain, 0), 0), (1 << 31) - 1))


def _label(node: onnx.NodeProto) -> str:
    return f"the {node.op_type} {node.name or next(iter(node.output), '')}".strip()


def _check_rank(name: str, rank: int) -> None:
    if rank > HIGHEST_RANK:
        raise TooLarge(f"the tensor {name} has more than {HIGHEST_RANK} axes")


def _check_calls(main: _Survey, functions: dict[_Op, _Survey]) -> None:
    """Facts are worked out for each call, so a few functions that each call the next twice would take for ever."""
    if not functions:
        return
    surveys = {**functions, (top := ("", "")): main}
    calls = {
        key: Counter(op for op in survey.ops if op in functions and op not in (key, top))
        for key, survey in surveys.items()
    }
    sizes, depths = dict[_Op, int](), dict[_Op, int]()
    try:
        for key in graphlib.TopologicalSorter(calls).static_order():
            sizes[key] = surveys[key].count + sum(sizes[op] * times for op, times in calls[key].items())
            depths[key] = max((depths[op] + 1 for op in calls[key]), default=0)
            if depths[key] > DEEPEST_CALLS:
                raise TooLarge(f"its functions call each other more than {DEEPEST_CALLS} deep")
            if sizes[key] > MOST_NODES:
                raise TooLarge(f"it has more than {MOST_NODES:,} nodes once its functions are written out")
    except graphlib.CycleError:
        return  # the index names the function
