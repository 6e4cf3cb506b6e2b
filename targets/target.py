"""A target's limits, and judging one node by them."""

from __future__ import annotations

from dataclasses import dataclass

from ..graph.analysis.sizes import Source
from ..graph.analysis.tracked_graph import TrackedGraph
from ..graph.errors import Undecided
from ..graph.ir import ops
from ..graph.ir.padded_conv import PADDED_CONVS
from ..graph.ir.parts import Node
from .measures import MEASURES, OPS, Value, family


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


@dataclass(frozen=True)
class Limit:
    measure: str
    bound: Bound
    source: str
    """The document that states it."""
    ops: frozenset[str] = frozenset()
    when: tuple[tuple[str, Bound], ...] = ()

    def __str__(self) -> str:
        cases = " and ".join(bound.describe(measure) for measure, bound in self.when)
        limit = self.bound.describe(self.measure)
        return f"{limit} when {cases}" if cases else limit

    @property
    def is_on_tensors(self) -> bool:
        """Whether it is about the sizes of the data, whichever op reads it."""
        return self.measure in MEASURES and MEASURES[self.measure].ops == OPS

    def breach(self, reader: TrackedGraph, node: Node) -> str | None:
        """What was found, if it breaks the limit. What cannot be known is not let through."""
        try:
            for measure, bound in self.when:
                if not any(value in bound for value in MEASURES[measure].take(reader, node)[0]):
                    return None
            values, found = MEASURES[self.measure].take(reader, node)
        except Undecided as unknown:
            return f"not known, since {unknown}"
        except (ValueError, IndexError):
            return f"not known, since this {node.op} is malformed"
        return None if all(value in self.bound for value in values) else found


Breaches = dict[Limit, str]

PLAIN_CONV = Limit("standard_op", Bound((True,)), "A conv with a padding mode is a function of graphedit's own.")


@dataclass(frozen=True, eq=False)
class Target:
    name: str
    about: str
    limits: tuple[Limit, ...]
    listed: Limit | None = None
    """Its `ops` are those that a repair may add. None where the file does not say."""

    def breaches(self, reader: TrackedGraph, node: Node) -> Breaches:
        if node.op in PADDED_CONVS:
            return {PLAIN_CONV: f"padding_mode {node.attribute('padding_mode')}"}
        limits = [limit for limit in self.limits if family(node) in limit.ops]
        if not limits or not works_on_data(reader, node):
            return {}
        return {limit: found for limit in limits if (found := limit.breach(reader, node)) is not None}

    def unlisted(self, reader: TrackedGraph, node: Node) -> Breaches:
        """For a node that a repair added. Convs and their Q and DQ were there before."""
        if not self.listed or node.op in self.listed.ops | ops.CONVS | ops.QDQ or not works_on_data(reader, node):
            return {}
        return {self.listed: node.op}


def works_on_data(reader: TrackedGraph, node: Node) -> bool:
    """A compiler works constants and shape arithmetic out for itself."""
    return bool(node.inputs and node.outputs) and reader.fact(node.outputs[0]).source == Source.DATA
