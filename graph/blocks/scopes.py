"""Scopes from node names, such as `/encoder/layer.0/Add`. They are hints: the wires decide what may be one block."""

import heapq
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence

from ..ir import ops
from ..ir.parts import Node
from .block import ScopePath
from .flow import Flow
from .motifs import grouped
from .units import Unit, joined

DEEPEST = 12


def scope_paths(flow: Flow) -> dict[Node, ScopePath]:
    """A node without a scope, as tools insert them, takes the one that lies both before and behind it.

    An exporter names a mask after the first layer that needs it. It belongs to all that do.
    """
    paths = {node: _path(node) for node in flow.nodes}
    if not any(paths.values()):
        return paths
    before: dict[str, ScopePath] = {}
    for node in flow.nodes:
        path = paths[node] or common(before[name] for name in flow.feeds[node] or flow.reads[node] if name in before)
        before.update(dict.fromkeys(node.outputs, path))
    behind: dict[str, list[ScopePath]] = defaultdict(list)
    for node in reversed(flow.nodes):
        readers = [path for name in node.outputs for path in behind[name]]
        path = paths[node] or common(readers)
        if not flow.feeds[node] and not flow.shared.isdisjoint(node.outputs):
            sources = [before[name] for name in flow.reads[node] if name in before]
            path = max(common([path, *readers]), common([path, *sources]), key=len) if sources else path
        for name in flow.reads[node]:
            behind[name].append(path)
        paths[node] = common([path, *(before[name] for name in node.outputs[:1])])
    return paths


def common(paths: Iterable[ScopePath]) -> ScopePath:
    levels = itertools.takewhile(lambda names: len(set(names)) == 1, zip(*set(paths), strict=False))
    return tuple(names[0] for names in levels)


def numbered_siblings(paths: Sequence[ScopePath]) -> str:
    """Such as `model.3–4`, if the paths part into scopes whose numbers have no gap."""
    depth = len(common(paths))
    names = [re.fullmatch(r"(\D*)(\d{1,6})", name) for name in {path[depth] for path in paths if path[depth:]}]
    numbered = [name for name in names if name]
    if len(names) < 2 or len(numbered) < len(names) or len({name[1] for name in numbered}) > 1:
        return ""
    first, *_, last = sorted(int(name[2]) for name in numbered)
    return f"{numbered[0][1]}{first}–{last}" if last - first + 1 == len(names) else ""


def _path(node: Node) -> ScopePath:
    """TFLite joins the names of fused nodes with `;`. Paddle's `p2o.Conv.3` has dots, but names only the op."""
    name = node.proto.name.partition(";")[0]
    *scopes, _ = name.split("/" if "/" in name else ".")

    def is_a_scope(scope: str) -> bool:  # a FusedConv keeps the name of its Conv
        return scope != node.proto.op_type and ("/" in name or not node.proto.op_type.endswith(scope))

    return tuple(itertools.takewhile(is_a_scope, filter(None, scopes)))[:DEEPEST]


def scoped(nodes: Sequence[Node], flow: Flow, paths: Mapping[Node, ScopePath], depth: int = 0) -> list[Unit]:
    """The units of some nodes that share `depth` scopes: each further scope is one, and the rest goes by structure."""
    scopes: dict[Node, Hashable] = {node: paths[node][depth] if len(paths[node]) > depth else node for node in nodes}
    kinds: dict[Hashable, set[str]] = defaultdict(set)
    for node, scope in scopes.items():
        kinds[scope].add(node.op)
    # A module that is called again and again, as ResNet's one ReLU is, holds nothing together.
    scopes |= {node: node for node, scope in scopes.items() if kinds[scope] == {node.op} and node.op in ops.UNARY}
    units: list[Unit] = []
    for members in _without_recalled(list(_together(nodes, scopes, flow)), scopes):
        if len(members) == 1:
            units.append(Unit.of(members[0], flow))
            continue
        inner = scoped(members, flow, paths, depth + 1)
        if len(members) == len(nodes):
            return inner
        units.append(unit := joined(inner))
        unit.is_scope = True
    return grouped(units)


def _without_recalled(pieces: list[list[Node]], scopes: Mapping[Node, Hashable]) -> Iterator[list[Node]]:
    """PyTorch calls a shared layer's second use `layer_1`, yet keeps its insides under `layer`. Such names mislead."""
    counts = Counter(scopes[piece[0]] for piece in pieces)
    recalled = {scope for scope, count in counts.items() if count > 1 and f"{scope}_1" in counts}
    for piece in pieces:
        yield from ([node] for node in piece) if scopes[piece[0]] in recalled else [piece]


def _together(nodes: Sequence[Node], scopes: Mapping[Node, Hashable], flow: Flow) -> Iterator[list[Node]]:
    """Each scope's nodes, producers first. Where data leaves a scope and comes back, the scope comes in pieces."""
    members: dict[Hashable, list[Node]] = defaultdict(list)
    for node in nodes:
        members[scopes[node]].append(node)
    if len(members) in (1, len(nodes)):
        yield from members.values()
        return
    places, producers = {node: place for place, node in enumerate(nodes)}, flow.scope.producers
    sources = {node: {producers[n] for n in flow.reads[node] if producers.get(n) in places} for node in nodes}
    awaited: dict[Hashable, int] = defaultdict(int)
    awaiting: dict[Node, list[Hashable]] = defaultdict(list)
    for node in nodes:
        for source in (source for source in sources[node] if scopes[source] != scopes[node]):
            awaited[scopes[node]] += 1
            awaiting[source].append(scopes[node])
    ready = sorted(places[group[-1]] for scope, group in members.items() if not awaited[scope])
    done: set[Node] = set()
    undone = (node for node in nodes if node not in done)
    while len(done) < len(nodes):
        scope = scopes[nodes[heapq.heappop(ready)] if ready else next(undone)]
        piece: list[Node] = []
        for node in members[scope]:
            if sources[node] <= done:
                done.add(node)
                piece.append(node)
        members[scope] = [node for node in members[scope] if node not in done]
        yield piece
        for other in (other for node in piece for other in awaiting[node]):
            awaited[other] -= 1
            if not awaited[other]:
                heapq.heappush(ready, places[members[other][-1]])
