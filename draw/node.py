"""All that there is to say about one node, or one input or output of a graph."""

import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import onnx
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.segment import Segment
from rich.text import Text

from ..graph.analysis.facts import Facts
from ..graph.analysis.size_conditions import input_conditions, meetings
from ..graph.analysis.size_names import cell_text, definitions, short_shape
from ..graph.analysis.sizes import Array, Fact, Source, shape_text
from ..graph.errors import Undecided, UserError
from ..graph.io.external import to_array
from ..graph.ir import ops
from ..graph.ir.parts import Node, Tensor
from ..graph.manual_edits.attributes import attribute_text, is_typable
from ..teach.arithmetic import conv_notes
from . import palette
from .flow import TwoColumns
from .graph.labels import type_text, value_text
from .maths import Maths
from .text import plain, printable, tail

BARS = " ▁▂▃▄▅▆▇█"
BINS = 32
SHOWN_VALUES = 16
SAMPLE = 1 << 20
"""Cells. The statistics of a larger weight are those of every n-th cell."""


def node_card(node: Node, facts: Facts) -> RenderableType:
    title = Text.assemble(
        (printable(node.proto.op_type), palette.STRONG), (f"  {printable(node.domain)}", palette.QUIET)
    )
    parts: list[RenderableType] = [title]
    if node.op in ops.CONVS:
        parts += _section("maths", Maths(conv_notes(facts, node)))
    if node.proto.attribute:
        parts += _section("attributes", TwoColumns([(a.name, plain(_attribute(a))) for a in node.proto.attribute]))
    schema = node.schema
    for heading, names, formals in (
        ("inputs", node.inputs, schema and schema.inputs),
        ("outputs", node.outputs, schema and schema.outputs),
    ):
        roles = [formals[min(index, len(formals) - 1)].name if formals else "" for index in range(len(names))]
        rows = [
            (f"{i} {role}", _tensor(facts, node.scope.find(name)))
            for i, (role, name) in enumerate(zip(roles, names, strict=True))
            if name
        ]
        parts += _section(heading, TwoColumns(rows)) if rows else []
    parts += _sizes(node, facts)
    for name in dict.fromkeys(name for name in node.inputs if name and facts[node.scope.find(name)].count != 0):
        if facts[tensor := node.scope.find(name)].source == Source.CONSTANT or tensor.scope.entry("initializer", name):
            parts += _section(tail(name, 56), _weight(facts, tensor))
    if schema and schema.doc:
        heading = f"{node.proto.op_type}, as of opset {schema.since_version}"
        parts += _section(heading, _Documentation(schema))
    return Group(*parts)


def tensor_card(tensor: Tensor, facts: Facts) -> RenderableType:
    readers = sorted(tensor.scope.readers.get(tensor.name, ()))
    rows = [
        ("tensor", _tensor(facts, tensor)),
        *(("read by", plain(f"{n.proto.op_type} {n.label}")) for n in readers[:20]),
    ]
    parts: list[RenderableType] = [TwoColumns(rows)]
    if sizes := [*_definitions([facts[tensor]]), *_conditions(tensor, facts)]:
        parts += _section("sizes", TwoColumns(sizes))
    return Group(*parts)


def _sizes(node: Node, facts: Facts) -> list[RenderableType]:
    operands, results = facts.operands(node), [facts[Tensor(node.scope, name)] for name in node.outputs]
    rows = _definitions([*operands.facts, *results])
    rows += [
        ("needs", plain(str(each), palette.CAUTION)) for first in results[:1] for each in meetings(operands, first)
    ]
    return _section("sizes", TwoColumns(rows)) if rows else []


def _definitions(facts: list[Fact]) -> list[tuple[str, Text]]:
    return [(name, plain(f"= {meaning}")) for name, meaning in definitions(fact.shape for fact in facts).items()]


def _conditions(tensor: Tensor, facts: Facts) -> list[tuple[str, Text]]:
    """What the whole model needs of an input's sizes."""
    origins = facts[tensor].origins if tensor.scope.entry("input", tensor.name) else []
    needed = [each for each in input_conditions(facts) if each.of.origin in origins] if origins else []
    return [("needs", plain(f"{each}, for the branches to meet", palette.CAUTION)) for each in needed]


def _section(heading: str, body: RenderableType) -> list[RenderableType]:
    return [Text(), Text(heading, f"bold {palette.ACCENT}"), body]


def _attribute(attribute: onnx.AttributeProto) -> str:
    if attribute.ref_attr_name:
        return f"the caller's {attribute.ref_attr_name}"
    if is_typable(attribute.type):
        return attribute_text(attribute)[:400]
    return (
        f"{len(attribute.g.node)} nodes" if attribute.HasField("g") else f"a tensor of {shape_text(attribute.t.dims)}"
    )


def _tensor(facts: Facts, tensor: Tensor) -> Text:
    fact = facts[tensor]
    source = {Source.CONSTANT: ", constant", Source.SIZES: ", from sizes", Source.DATA: ""}[fact.source]
    form = f"{type_text(fact.dtype) or 'unknown type'} {short_shape(fact.shape) or 'of unknown shape'}{source}"
    if fact.source == Source.SIZES and fact.value is not None and fact.value.size <= SHOWN_VALUES:
        form += f": [{', '.join(map(cell_text, fact.value.flat))}]"
    return Text.assemble(printable(form), "\n", plain(tensor.name, palette.QUIET))


def _weight(facts: Facts, tensor: Tensor) -> Text:
    try:
        default = tensor.scope.entry("initializer", tensor.name)
        values = (to_array(default.proto, facts.model.folder) if default else facts.constant(tensor)).ravel()
    except (Undecided, UserError) as error:
        return plain(str(error), palette.CAUTION)
    first = values[:SHOWN_VALUES]
    listed = " ".join(map(value_text, first if values.dtype.kind in "iubO" else first.astype(float)))
    text = plain(f"{listed} …" if values.size > SHOWN_VALUES else listed)
    if values.size <= SHOWN_VALUES // 4 or values.dtype == object:
        return text
    return Text("\n").join(
        [*_statistics(values[:: -(-values.size // SAMPLE)].astype(float), values.size > SAMPLE), text]
    )


def _statistics(values: Array, sampled: bool) -> Iterator[Text]:
    finite = values[np.isfinite(values)]
    if len(finite) < len(values):
        yield Text(f"{len(values) - len(finite)} values are NaN or infinite", f"bold {palette.BAD}")
    if not len(finite):
        return
    zeros = np.count_nonzero(finite == 0) / len(finite)
    figures = f"mean {finite.mean():.3g} · deviation {finite.std():.3g} · {zeros:.0%} zeros"
    yield Text(f"{figures} · of a sample" if sampled else figures)
    low, high = finite.min(), finite.max()
    if low < high:
        counts = np.bincount(np.minimum(((finite - low) / (high - low) * BINS).astype(int), BINS - 1), minlength=BINS)
        bars = "".join(BARS[height] for height in np.ceil(counts / counts.max() * (len(BARS) - 1)).astype(int))
        yield Text.assemble((f"{low:.3g} ", palette.QUIET), (bars, palette.ACCENT), (f" {high:.3g}", palette.QUIET))


@dataclass(frozen=True)
class _Documentation:
    schema: onnx.defs.OpSchema

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        return _documentation(self.schema, console, options.max_width)


@lru_cache(maxsize=64)
def _documentation(schema: onnx.defs.OpSchema, console: Console, width: int) -> list[Segment]:
    """Kept, since it takes longer than the rest of a card."""
    from .prose import Prose  # the first preview should not wait for a Markdown parser

    attributes = (
        Text.assemble("\n", (f"{name}: ", palette.STRONG), " ".join(known.description.split()))
        for name, known in schema.attributes.items()
    )
    whole = Group(Prose(inspect.cleandoc(schema.doc or "")), *attributes)
    return list(console.render(whole, console.options.update_width(width)))
