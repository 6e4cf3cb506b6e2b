"""Choosing a layout for each op of a region so that the fewest Transposes remain.

A value needs one Transpose for each layout that it is wanted in, beyond the one that it is made in. For one candidate
layout, letting each op either stay or switch to it is a minimum cut. Trying the candidates in turn until none helps
is the alpha-expansion of Boykov, Veksler and Zabih.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

from ....graph.build import emit
from ....graph.build.draft import Draft
from ....graph.ir.parts import Node
from ....graph.views.layout_ops import data_outputs, hand_over_range
from ....maths.digraphs import FlowNetwork, topological
from .region import Layout, Region

Orders = Mapping[Node, Layout]
"""The layout that each carrier works in."""

User = tuple[Node | None, Layout]
"""A carrier that makes or reads a value, or None for something fixed; and the layout that it has now."""

Axes = frozenset[int]

REMEMBERED = 1024
"""Pairs of layouts. A region has thousands of tensors, and few layouts."""

# A Transpose copies every cell; a Reshape is free but still a node.
TRANSPOSE, RESHAPE = 1 << 20, 1


@dataclass(frozen=True)
class Placement:
    region: Region
    orders: Orders

    @staticmethod
    def best(region: Region) -> Placement:
        best = Placement(region, region.orders)
        users = _users(region)
        units = {origin: _units(region, origin) for origin in users}
        candidates = dict.fromkeys(layout for each in users.values() for node, layout in each if node is None)
        untried = list(candidates)
        while untried:
            orders = _expand(region, users, units, best.orders, candidate := untried.pop(0))
            if orders != best.orders and (found := Placement(region, orders)).cost < best.cost:
                best, untried = found, [other for other in candidates if other != candidate]
        return best

    @cached_property
    def switched(self) -> dict[Node, Layout]:
        return {node: order for node, order in self.orders.items() if order != self.region.orders[node]}

    def layout(self, node: Node | None, name: str) -> Layout:
        """The layout in which `node` will make or read a tensor."""
        now = self.region.layouts[name]
        return _restricted(self.orders[node], now) if node and node in self.orders else now

    def made_in(self, origin: str) -> Layout:
        return self.layout(self.region.reader.producer(origin), origin)

    @cached_property
    def conversions(self) -> dict[tuple[str, Layout], Node | None]:
        """Each (value, layout) that needs a node, with the old node that can stay for it."""
        region = self.region
        wanted = [(name, region.layouts[name]) for name in self.kept]
        for node in self.switched:
            inputs = (node.inputs[position] for position in region.carriers[node].data)
            wanted += [(name, self.layout(node, name)) for name in inputs]
        found: dict[tuple[str, Layout], Node | None] = {}
        for name, layout in wanted:
            origin = region.origins[name]
            if layout != self.made_in(origin):
                found[origin, layout] = None
        for node in sorted(region.moves, reverse=True):
            key = (node.inputs[0], region.layouts[node.outputs[0]])
            if key in found and region.reader.producer(node.inputs[0]) not in self.switched:
                found[key] = node
        return found

    @cached_property
    def kept(self) -> list[str]:
        """The tensors that must still exist as they are: those that something which does not switch reads."""
        region, switched = self.region, self.switched.keys()
        return [name for name, nodes in region.working_on.items() if name in region.pinned or not switched >= {*nodes}]

    @cached_property
    def reshapes(self) -> dict[tuple[str, Layout], tuple[Layout, list[int]]]:
        """The new conversions that copy nothing, each with the layout that it starts from and its shape."""
        found: dict[tuple[str, Layout], tuple[Layout, list[int]]] = {}
        paid_for: dict[str, list[Layout]] = defaultdict(list)
        for (origin, layout), old in sorted(self.conversions.items(), key=lambda item: item[1] is None):
            for base in () if old else (self.made_in(origin), *paid_for[origin]):
                if (target := self._free_target(origin, base, layout)) is not None:
                    found[origin, layout] = base, target
                    break
            else:
                paid_for[origin].append(layout)
        return found

    @property
    def transposes(self) -> int:
        return sum(old.op == "Transpose" if old else key not in self.reshapes for key, old in self.conversions.items())

    @cached_property
    def cost(self) -> tuple[int, int]:
        return self.transposes, len(self.conversions)

    def build(self, draft: Draft) -> None:
        region, reader = self.region, self.region.reader
        names = {key: old.outputs[0] for key, old in self.conversions.items() if old}
        switched = self.switched

        def get(name: str, layout: Layout) -> str:
            origin = region.origins[name]
            made = self.made_in(origin)
            base = names.get((origin, made), origin)
            if layout != made and (origin, layout) not in names:
                if free := self.reshapes.get((origin, layout)):
                    source, target = get(origin, free[0]), free[1]
                    names[origin, layout] = draft.add("Reshape", f"{origin}_reshape", [source], shape=target)
                else:
                    perm = [made.index(axis) for axis in layout]
                    names[origin, layout] = draft.add("Transpose", f"{origin}_transpose", [base], perm=perm)
            return names.get((origin, layout), base)

        for node in self._producers_first():
            draft.place, carrier, order = node, region.carriers[node], self.orders[node]
            inputs = {p: get(node.inputs[p], self.layout(node, node.inputs[p])) for p in carrier.data}
            outputs = carrier.carried(draft, inputs, _where(region.orders[node], order), len(order))
            names.update(((n, self.layout(node, n)), new) for n, new in zip(data_outputs(node), outputs, strict=False))
            hand_over_range(draft, node, outputs)
        staying, kept = set(self.conversions.values()), set(self.kept)
        for name, layout in region.layouts.items():
            producer = reader.producer(name)
            if producer is None or producer in staying or not (producer in switched or producer in region.moves):
                continue
            draft.place = producer
            if name in kept:
                draft.replace(name, get(name, layout))
                continue
            made = self.made_in(region.origins[name])
            for node in filter(region.reads_sizes, reader.readers(name)):
                _read_sizes_elsewhere(draft, node, get(name, made), [made.index(axis) for axis in layout])

    def _producers_first(self) -> Iterator[Node]:
        region, nodes = self.region, sorted(self.switched)
        places = {node: place for place, node in enumerate(nodes)}
        sources: dict[int, list[int]] = {}
        for node, place in places.items():
            producers = (region.reader.producer(region.origins[node.inputs[p]]) for p in region.carriers[node].data)
            sources[place] = [places[producer] for producer in producers if producer in places]
        return (nodes[place] for place in topological(sources))

    def _free_target(self, origin: str, made: Layout, layout: Layout) -> list[int] | None:
        """The shape for a Reshape, if only axes of size 1 change places."""
        units, sizes = _units(self.region, origin), self.region.sizes(origin)
        if _without(units, made) != _without(units, layout):
            return None
        return emit.reshape_target(tuple(sizes[axis] for axis in made), [sizes[axis] for axis in layout])


def _read_sizes_elsewhere(draft: Draft, node: Node, data: str, axes: list[int]) -> None:
    if node.op == "Size":
        result = draft.copy(node, {0: data})[0]
    else:
        picks = axes[node.attribute("start", 0) : node.attribute("end")]
        shape = draft.copy(node, {0: data}, start=None, end=None)[0]
        result = draft.add("Gather", f"{node.label}_relaid", [shape], indices=picks)
    draft.replace(node.outputs[0], result)


def _users(region: Region) -> dict[str, list[User]]:
    users: dict[str, list[User]] = defaultdict(list)
    for name, layout in region.layouts.items():
        region.reader.give_way()
        origin, producer = region.origins[name], region.reader.producer(name)
        if name == origin:
            users[origin].append((producer if producer in region.carriers else None, layout))
        if name in region.pinned:
            users[origin].append((None, layout))
    for node, carrier in region.carriers.items():
        for name in (node.inputs[position] for position in carrier.data):
            users[region.origins[name]].append((node, region.layouts[name]))
    return users


def _expand(
    region: Region, users: Mapping[str, list[User]], units: Mapping[str, Axes], orders: Orders, candidate: Layout
) -> Orders:
    offers = {
        node: offer
        for node, order in orders.items()
        if (offer := _reordered(order, candidate)) != order
        and region.carriers[node].allows(_where(region.orders[node], offer))
    }
    if not offers:
        return orders
    cut = FlowNetwork()  # the ops on the sink's side switch
    for origin, each in users.items():
        if offers.keys().isdisjoint([node for node, _ in each]):
            continue
        region.reader.give_way()
        stays = [(node, _restricted(orders[node], now) if node else now) for node, now in each]
        choices = [(node, stay, _restricted(offers[node], stay) if node in offers else stay) for node, stay in stays]
        if ignored := units[origin]:
            _charge(cut, origin, RESHAPE, choices)
            _charge(cut, origin, TRANSPOSE, [(n, _without(ignored, a), _without(ignored, b)) for n, a, b in choices])
        else:
            _charge(cut, origin, TRANSPOSE + RESHAPE, choices)
    switching = cut.sink_side()  # the smallest, so no op switches for nothing
    return {node: offers[node] if node in switching else order for node, order in orders.items()}


def _charge(cut: FlowNetwork, origin: str, price: int, choices: list[tuple[Node | None, Layout, Layout]]) -> None:
    """Make the cut pay once for each layout that a value is wanted in."""
    certain = {stay for _, stay, switch in choices if stay == switch}
    for node, stay, switch in choices:
        if stay not in certain:
            cut.connect(node, kept := (origin, price, "kept", stay), math.inf)
            cut.connect(kept, cut.SINK, price)
        if switch not in certain:
            cut.connect(cut.SOURCE, taken := (origin, price, "taken", switch), price)
            cut.connect(taken, node, math.inf)


def _units(region: Region, name: str) -> Axes:
    """The axes of size 1. Where they stand does not change the order of the cells in memory."""
    return frozenset(axis for axis, size in region.sizes(name).items() if size == 1)


@lru_cache(REMEMBERED)
def _without(axes: Axes, layout: Layout) -> Layout:
    return tuple(axis for axis in layout if axis not in axes) if axes else layout


@lru_cache(REMEMBERED)
def _reordered(order: Layout, like: Layout) -> Layout:
    """`order` with the axes that `like` also has in its order. The others keep their places."""
    shared = iter(_restricted(like, order))
    return tuple(next(shared) if axis in like else axis for axis in order)


@lru_cache(REMEMBERED)
def _restricted(order: Layout, to: Layout) -> Layout:
    return tuple(axis for axis in order if axis in to)


def _where(old: Layout, new: Layout) -> dict[int, int]:
    return {place: new.index(axis) for place, axis in enumerate(old)}
