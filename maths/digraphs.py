"""Two algorithms on directed graphs. Importing a graph library takes longer than all our runs of them."""

import graphlib
import heapq
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from itertools import pairwise


def topological(predecessors: Mapping[int, Iterable[int]]) -> Iterator[int]:
    """Each vertex after its predecessors, and otherwise the least first. Raises `graphlib.CycleError`."""
    sorter, ready = graphlib.TopologicalSorter(predecessors), list[int]()
    sorter.prepare()
    while sorter.is_active():
        for vertex in sorter.get_ready():
            heapq.heappush(ready, vertex)
        yield (least := heapq.heappop(ready))
        sorter.done(least)


class FlowNetwork:
    """For a minimum cut, by Ford and Fulkerson's augmenting paths. Edges from `SOURCE` need finite capacities."""

    SOURCE, SINK = "source", "sink"

    def __init__(self) -> None:
        self._spare: defaultdict[Hashable, dict[Hashable, float]] = defaultdict(dict)
        """What more can flow from each vertex to each neighbour."""

    def connect(self, tail: Hashable, head: Hashable, capacity: float) -> None:
        self._spare[tail][head] = capacity
        self._spare[head].setdefault(tail, 0)

    def sink_side(self) -> set[Hashable]:
        """Of the minimum cut that has the fewest vertices there."""
        spare = self._spare
        # What cannot reach the sink never will again, so each vertex is in at most one search that fails.
        cut_off: set[Hashable] = {self.SOURCE}
        for first in spare[self.SOURCE]:
            while spare[self.SOURCE][first] and (path := self._path_to_sink(first, cut_off)):
                edges = list(pairwise([self.SOURCE, *path]))
                flow = min(spare[tail][head] for tail, head in edges)
                for tail, head in edges:
                    spare[tail][head] -= flow
                    spare[head][tail] += flow
        side: set[Hashable] = {self.SINK}
        waiting = list(side)
        for head in waiting:
            waiting += (tails := [tail for tail in spare[head] if tail not in side and spare[tail][head]])
            side.update(tails)
        return side

    def _path_to_sink(self, first: Hashable, cut_off: set[Hashable]) -> list[Hashable]:
        """A shortest one with room to spare. If there is none, all that was visited joins `cut_off`."""
        came_from: dict[Hashable, Hashable] = {first: first}
        waiting = [] if first in cut_off else [first]
        for tail in waiting:
            if tail == self.SINK:
                path: list[Hashable] = [tail]
                while path[-1] != first:
                    path.append(came_from[path[-1]])
                return path[::-1]
            for head, room in self._spare[tail].items():
                if room and head not in came_from and head not in cut_off:
                    came_from[head] = tail
                    waiting.append(head)
        cut_off.update(waiting)
        return []
