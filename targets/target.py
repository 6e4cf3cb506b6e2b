"""A target's limits, and judging one node by them."""

from __future__ import annotations

from dataclasses import dataclass

from ..graph.analysis.sizes import Source
from ..graph.analysis.tracked_graph import TrackedGraph
from ..graph.errors import Undecided
from ..graph.ir import ops
from ..graph.ir.convs import PADDED_CONVS
from ..graph.ir.parts import Node
from .compilers.backend import Backend
from .measures import MEASURES, data_input, family
from .window_measures import Value

EVERY_OP = "*"


@dataclass(frozen=True)
class Bound:
    """One of `choices`, or where there are none, a number from `least` to `most`."""

    choices: tuple[Value, ...] = ()
    least: int | None = None
    most: int | None = None

    def __contains__(self, value: Value) -> bool:
        if self.choices:
            return value in self.choices
        return (self.least is None or int(value) >= self.least) and (self.most is None or int(value) <= self.most)

    def describe(self, measure: str) -> str:
        name = measure.replace("_", " ")
        if self.choices and isinstance(self.choices[0], bool):
            return name if self.choices[0] else f"not {name}"
        if self.choices:
            *others, last = map(str, self.choices)
            return f"{name} {', '.join(others)} or {last}" if others else f"{name} {last}"
        if self.least is None or self.most is None:
            return f"{name} at most {self.most}" if self.least is None else f"{name} at least {self.least}"
        return f"{name} {self.least} to {self.most}"


Cases = tuple[tuple[str, Bound], ...]


@dataclass(frozen=True)
class Limit:
    """A bound on one measure of some ops."""

    measure: str
    bound: Bound
    source: str
    """The document that states it, or the compiler that showed it."""
    ops: frozenset[str] = frozenset()
    when: Cases = ()
    """It holds only where all of these do."""
    unless: Cases = ()
    """And where none of these does."""
    is_risk: bool = False
    """Most nodes that break it run right, but nothing tells which. `fix` repairs them, and `lint` only warns."""
    wording: str = ""
    """For one that no file states."""

    def __str__(self) -> str:
        text = self.wording or self.bound.describe(self.measure)
        for word, joint, cases in (("when", " and ", self.when), ("unless", " or ", self.unless)):
            if cases:
                text += f" {word} {joint.join(bound.describe(measure) for measure, bound in cases)}"
        return f"risk: {text}" if self.is_risk else text

    @property
    def is_on_tensors(self) -> bool:
        """Whether it is about the sizes of the data, whichever op reads it."""
        return self.measure in MEASURES and MEASURES[self.measure].ops is None

    def is_inherited_by(self, node: Node) -> bool:
        """Run-time sizes reach every op of a model. That is one fault, whichever ops pass them on."""
        return self.measure == "static" and family(node) not in self.ops and node.op not in ops.CONVS

    def breach(self, reader: TrackedGraph, node: Node) -> str | None:
        """What was found, if it breaks the limit. What cannot be known is not let through in an op that it names."""

        def holds(case: tuple[str, Bound]) -> bool:
            return any(value in case[1] for value in MEASURES[case[0]].take(reader, node)[0])

        try:
            if not all(map(holds, self.when)) or any(map(holds, self.unless)):
                return None
            if self.is_inherited_by(node) and not _is_first_with_run_time_sizes(reader, node):
                return None
            values, found = MEASURES[self.measure].take(reader, node)
        except Undecided as unknown:
            return f"not known, since {unknown}" if family(node) in self.ops else None
        except (ValueError, IndexError):
            return f"not known, since this {node.op} is malformed"
        return None if all(value in self.bound for value in values) else found


Breaches = dict[Limit, str]

PLAIN_CONV = Limit("standard_op", Bound((True,)), "A conv with a padding mode is a function of graphedit's own.")


@dataclass(frozen=True, eq=False)
class Target:
    """What a backend takes."""

    name: str
    about: str
    limits: tuple[Limit, ...]
    listed: Limit | None = None
    """Its `ops` are those that a repair may add. None where the file does not say."""
    compiler: Backend | None = None

    @property
    def caveat(self) -> str:
        """How far a verdict from the limits alone can be trusted."""
        if self.compiler:
            return "These are the target's limits. No compiler has been run; --compile runs it."
        return "The limits are those that the target documents. No compiler has been run."

    def breaches(self, reader: TrackedGraph, node: Node) -> Breaches:
        if node.op in PADDED_CONVS:
            return {PLAIN_CONV: f"padding_mode {node.attribute('padding_mode')}"}
        limits = [limit for limit in self.limits if family(node) in limit.ops or EVERY_OP in limit.ops]
        if not limits or not works_on_data(reader, node):
            return {}
        return {limit: found for limit in limits if (found := limit.breach(reader, node)) is not None}

    def unlisted(self, reader: TrackedGraph, node: Node) -> Breaches:
        """For a node that a repair added. Convs and their Q and DQ were there before."""
        if not self.listed or node.op in self.listed.ops | ops.CONVS | ops.QDQ or not works_on_data(reader, node):
            return {}
        return {self.listed: node.op}


def _is_first_with_run_time_sizes(reader: TrackedGraph, node: Node) -> bool:
    producer = reader.producer(data_input(reader, node))
    return producer is None or all(reader.fact(name).static is not None for name in producer.inputs if name)


def works_on_data(reader: TrackedGraph, node: Node) -> bool:
    """A compiler works constants and shape arithmetic out for itself."""
    return bool(node.inputs and node.outputs) and reader.fact(node.outputs[0]).source == Source.DATA
