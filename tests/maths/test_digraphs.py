import graphlib
import itertools
import math
import random

import pytest

from graphedit.maths.digraphs import FlowNetwork, topological


@pytest.mark.parametrize("seed", range(5))
def test_the_cut_is_the_cheapest_and_of_those_the_nearest_to_the_sink(seed):
    draw, inner = random.Random(seed), range(6)
    for _ in range(60):
        edges = {
            (a, b): draw.choice([1, 2, 5, math.inf]) for a in inner for b in inner if a != b and draw.random() < 0.2
        }
        edges |= {(FlowNetwork.SOURCE, v): draw.randint(1, 6) for v in inner if draw.random() < 0.5}
        edges |= {(v, FlowNetwork.SINK): draw.randint(1, 6) for v in inner if draw.random() < 0.5}
        network = FlowNetwork()
        for (tail, head), capacity in edges.items():
            network.connect(tail, head, capacity)
        sides = ({FlowNetwork.SINK, *some} for count in range(7) for some in itertools.combinations(inner, count))
        prices = [(sum(c for (a, b), c in edges.items() if a not in side and b in side), side) for side in sides]
        assert network.sink_side() == min(prices, key=lambda priced: priced[0])[1]


def test_a_topological_order_moves_only_what_it_must():
    assert list(topological({0: [2], 1: [], 2: [], 3: [1]})) == [1, 2, 0, 3]
    with pytest.raises(graphlib.CycleError):
        list(topological({0: [1], 1: [0]}))
