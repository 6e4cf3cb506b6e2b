"""Reading a picture back by following its lines, and tangled graphs to try that on."""

import random

from graphedit.graph.ir.model import Model
from graphedit.samples.net import Net

N, S, W, E = (0, -1), (0, 1), (-1, 0), (1, 0)
ARMS = {"│": {N, S}, "─": {W, E}, "╭": {S, E}, "╮": {S, W}, "╰": {N, E}, "╯": {N, W}}
ARMS |= {"├": {N, S, E}, "┤": {N, S, W}, "┬": {S, W, E}, "┴": {N, W, E}, "┼": {N, S, W, E}}


def text_of(picture):
    return ["".join(segment.text for segment in line).ljust(picture.width) for line in picture.lines({})]


def traced(picture):
    """(from, to) for each way along the wires from the bottom of a box to the top of another."""
    grid, found = text_of(picture), set()
    for key in picture.keys_between(0, picture.height):
        box = picture.find(key)
        bottom = box.y + box.height - 1
        ports = [x for x in range(box.x + 1, box.x + box.width - 1) if grid[bottom][x] != "─"]
        if box.height == 1:  # it has no frame
            ports = [box.x + box.width // 2] * bool(picture.users(key))
        waiting = [(x, bottom + 1, S) for x in ports]
        for x, y, way in waiting:
            sign = grid[y][x]
            if sign in "▼0123456789" or (picture.is_column and picture.key_at(x, y)):
                found.add((key, picture.key_at(x, y)))
            elif sign == "│" and way in (W, E):  # a crossing
                waiting.append((x + way[0], y, way))
            elif sign != "╵":
                back = (-way[0], -way[1])
                assert back in ARMS[sign], f"a broken wire at {x}, {y}"
                waiting += [(x + dx, y + dy, (dx, dy)) for dx, dy in ARMS[sign] - {back}]
    return found


def random_graph(seed):
    choose, net = random.Random(seed), Net()
    tensors = [net.input(f"in{index}", [8]) for index in range(choose.randint(1, 3))]
    reach = choose.choice([2, 5, 12, 200])
    for index in range(choose.choice([3, 10, 40, 260])):
        inputs = [choose.choice(tensors[-reach:]) for _ in range(choose.choice([1, 1, 2, 2, 4]))]
        outputs = [f"t{index}.{n}" for n in range(choose.choice([1, 1, 1, 3]))]
        net.op("vendor:" + "Op" * choose.randint(1, 6), f"n{index}", *inputs, outputs=outputs)
        tensors += outputs
    return Model(net.model(*dict.fromkeys([tensors[-1], *choose.sample(tensors, 2)])))


def long_graph(seed):
    """Pads and convs between skips of every length, some so long that they are stubs."""
    choose, net = random.Random(seed), Net()
    tensors = [net.input("x", [1, 2, 6, 6])]
    for index in range(choose.choice([12, 70])):
        data = tensors[-1] if choose.random() < 0.8 else choose.choice(tensors)
        padded = net.pad(f"pad{index}", net.op("Identity", f"same{index}", data), [(1, 1), (1, 1)])
        x = net.conv(f"conv{index}", padded, 2, 2, group=choose.choice([1, 2]))
        if data != tensors[-1] or choose.random() < 0.3:
            x = net.op("Sum", f"sum{index}", x, tensors[-1], choose.choice(tensors))
        tensors.append(x)
    return Model(net.model(*dict.fromkeys([tensors[-1], choose.choice(tensors[1:])])))
