"""The subgraphs of a match, or one conv, set up for tracing: copied out, with numbers for all sizes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import onnx
import onnx.inliner

from ..graph.analysis.facts import Facts
from ..graph.analysis.sizes import Array, Fact, Source, valued
from ..graph.build.cut import Cut, definitions
from ..graph.errors import Undecided
from ..graph.ir import ops
from ..graph.ir.edit import Edit
from ..graph.ir.model import Model
from ..graph.ir.parts import Node, Tensor
from ..graph.views.conv import Conv
from ..graph.views.layout_names import layout_letters
from ..session.check.step import Setting, distinct_calls
from ..session.check.trial import Feed, Noise
from .tracer import POOLS, UNSEEN, Index, Kind, Term, Tracer, leaves

MOST_CHANNELS = 12


@dataclass(frozen=True)
class Axes:
    """Which axes of a tensor make the picture."""

    shape: Index
    channel: int
    spatial: tuple[int, ...]

    @staticmethod
    def of(shape: Index, letters: str) -> Axes:
        if len(shape) < 3:
            raise Undecided("its tensors have no spatial axis")
        letters = letters if len(letters) == len(shape) else "NC" + "?" * (len(shape) - 2)
        spatial = sorted((axis for axis, letter in enumerate(letters) if letter not in "NC"), key=letters.__getitem__)
        return Axes(shape, letters.index("C"), tuple(spatial))

    @property
    def grid(self) -> tuple[int, int]:
        return self.position(self.shape, 1)

    def position(self, index: Index, missing: int = 0) -> tuple[int, int]:
        """Row and column. One-dimensional data has one row."""
        *_, row, column = missing, *(index[axis] for axis in self.spatial)
        return row, column

    def index(self, channel: int, row: int, column: int) -> Index:
        """In the first image, and for 3-D data at half depth."""
        places = {axis: self.shape[axis] // 2 for axis in self.spatial} | {self.channel: channel}
        places |= dict(zip(self.spatial[::-1], (column, row), strict=False))
        return tuple(places.get(axis, 0) for axis in range(len(self.shape)))


@dataclass
class TapSide:
    title: str
    tracer: Tracer
    output: str
    _traced: dict[Index, list[Term]] = field(default_factory=dict[Index, list[Term]])

    @staticmethod
    def fed(title: str, model: Model, feed: Feed) -> TapSide:
        given = {Tensor(model.main, name): _given(value) for name, value in feed.items()}
        return TapSide(title, Tracer(Facts(model, given)), model.main.entries("output")[0].name)

    @cached_property
    def nodes(self) -> list[Node]:
        reader = self.tracer.reader
        return [node for node in reader.scope.sorted_nodes() if reader.fact(node.outputs[0]).source == Source.DATA]

    @cached_property
    def convs(self) -> list[Conv]:
        return [Conv(self.tracer.reader, node) for node in self.nodes if node.op in ops.CONVS]

    @property
    def pools(self) -> list[Node]:
        return [node for node in self.nodes if node.op in POOLS]

    @property
    def left_out(self) -> list[str]:
        """What changes the values on the way, and is not in the sum."""
        unseen = [node.proto.op_type for node in self.nodes if node.op in UNSEEN - {"Identity", "Cast"}]
        for conv in self.convs:  # what a FusedConv does after the conv
            if conv.operand("summand"):
                unseen.append("Add")
            if activation := conv.node.attribute("activation"):
                unseen.append(activation)
        return list(dict.fromkeys(unseen))

    def terms(self, index: Index) -> list[Term]:
        """Through the first input channel of each conv: the others are read at the same places."""
        if index not in self._traced:
            self._traced[index] = self.tracer.terms(self.output, index, channels=1)
        return self._traced[index]


@dataclass(frozen=True, eq=False)
class Taps:
    """Holds copies only, so any one thread may use it."""

    sides: list[TapSide]
    source: str
    input: Axes
    output: Axes

    @staticmethod
    def of(facts: Facts, shown: Facts, nodes: Sequence[Node], edit: Edit | None) -> Taps:
        """Raises `Undecided` where the nodes are no sum of cells."""
        cut = _cut(facts, nodes, edit or Edit((), ()))
        if not cut.before.inputs:
            raise Undecided("it computes a constant")
        trial = Setting(cut, distinct_calls(cut)[0], shown).trial()
        files = {"before": trial.before, "after": trial.after} if edit else {"": trial.before}
        models = {title: _loaded(data) for title, data in files.items()}
        for feed in trial.feeds:
            sides = [TapSide.fed(title, model, feed) for title, model in models.items()]
            if all(side.tracer.reader.fact(side.output).static for side in sides):
                break
        else:
            raise Undecided("no size was found at which it runs")
        letters: dict[str, str] = {}
        for side in sides:
            letters |= layout_letters(side.nodes, lambda _, name, side=side: side.tracer.reader.fact(name))
        first = sides[0]
        source = cut.before.inputs[0]
        if first.convs and (reached := first.tracer.terms(first.convs[0].data, (0,) * (first.convs[0].rank + 2), 1)):
            source = next((term.source for term in leaves(reached) if term.kind != Kind.BIAS), source)
        inward = letters.get(source) or _traced_letters(first, len(first.tracer.shape(source)))
        output = Axes.of(first.tracer.shape(first.output), letters.get(first.output, inward))
        return Taps(sides, source, Axes.of(first.tracer.shape(source), inward), output)

    def blocks(self, side: TapSide) -> tuple[int, int]:
        """How far apart, in rows and columns of the input, the cells are that the first conv takes for neighbours."""
        convs = [] if side.pools else side.convs[:1]
        steps = [side.tracer.spacing(conv.data, axis) for conv in convs for axis in range(2, 2 + conv.rank)]
        positions = [self.input.position(step) for step in steps if len(step) == len(self.input.shape)]
        row, column = (max((abs(position[axis]) for position in positions), default=1) or 1 for axis in (0, 1))
        return row, column

    def channels_read(self, side: TapSide, row: int, column: int) -> list[set[int]]:
        """For the first output channels, the input channels that each reads."""
        outputs = range(min(self.output.shape[self.output.channel], MOST_CHANNELS))
        in_a_row = len(side.convs) > 1 and not any(node.op == "Split" for node in side.nodes)
        limit = 4 if in_a_row else MOST_CHANNELS  # stacked convs multiply the work
        traced = (side.tracer.terms(side.output, self.output.index(c, row, column), limit, 1) for c in outputs)
        return [{t.place[self.input.channel] for t in leaves(terms) if t.source == self.source} for terms in traced]


def _traced_letters(side: TapSide, rank: int) -> str:
    """Where no layout reaches the input, see along which of its axes the first conv's channels lie."""
    step = side.tracer.spacing(side.convs[0].data, 1) if side.convs else ()
    if len(step) != rank or sum(map(bool, step)) != 1:
        return ""
    letters = list("N" + "?" * (rank - 2))
    letters.insert(next(axis for axis, moves in enumerate(step) if moves), "C")
    return "".join(letters)


def _given(value: Noise | Array) -> Fact:
    if isinstance(value, Noise):
        return Fact(value.dtype, value.shape)
    return valued(onnx.helper.np_dtype_to_tensor_dtype(value.dtype), value)


def _loaded(data: bytes) -> Model:
    return Model(onnx.inliner.inline_local_functions(onnx.load_model_from_string(data)))


def _cut(facts: Facts, nodes: Sequence[Node], edit: Edit) -> Cut:
    """Up to one output. Where the nodes hold no conv, the conv that reads them comes too, so that there are taps."""
    scope = nodes[-1].scope
    new = definitions(edit)
    inner = {*nodes, *edit.old_nodes}
    results = [name for node in edit.old_nodes for name in node.outputs[:1] if name in new] or [nodes[-1].outputs[0]]
    if not any(node.op in ops.CONVS | POOLS or node.domain == ops.OUR_DOMAIN for node in inner):
        readers = (
            reader for node in sorted(inner) for name in node.outputs for reader in sorted(scope.readers.get(name, ()))
        )
        if conv := next((node for node in readers if node.op in ops.CONVS and node.scope is scope), None):
            inner, results = inner | {conv}, [conv.outputs[0]]
    output = next((name for name in results if facts[scope.find(name)].rank), results[0])
    involved = [*(inner - {nodes[-1]}), nodes[-1]]
    return Cut.up_to([(output, output)], facts, edit, involved, lambda t: t.scope.entry("initializer", t.name))
