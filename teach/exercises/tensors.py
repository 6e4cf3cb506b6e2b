"""Questions about layouts, phases, groups and BatchNorms. A figure or a real pass works out each answer."""

import itertools
from dataclasses import replace

from ..asking import about_cells
from ..by_hand import written
from ..figures import atrous, layout
from ..lesson import Stage, Step
from ..question import Question
from .dice import Dice

_PERMS = [(0, *order) for order in itertools.permutations((1, 2, 3))][1:]
_ROTATIONS = [(0, 2, 3, 1), (0, 3, 1, 2)]
"""Those that are not their own inverse, so that reading a perm the wrong way round shows."""


def _spaced(numbers: tuple[int, ...]) -> str:
    return " ".join(map(str, numbers))


def shape(dice: Dice) -> Question:
    sizes, perm = [1, *dice.shuffled(range(2, 10))[:3]], dice.pick([*_ROTATIONS, *_PERMS])
    figure = layout.permutations(sizes, [perm])
    text = f"A Transpose with `perm = {_spaced(perm)}` is given a tensor of the shape {'×'.join(map(str, sizes))}."
    return replace(about_cells(figure, figure.named("shape1")), text=f"{text}\n\n**What shape comes out?**")


def merged(dice: Dice) -> Question:
    first = dice.pick(_PERMS)
    second = dice.pick([perm for perm in _PERMS if perm != first])
    figure = layout.permutations([1, 2, 3, 4], [first, second])
    text = f"A Transpose with `perm = {_spaced(first)}` is followed by one with `perm = {_spaced(second)}`."
    return replace(about_cells(figure, figure.named("merged")), text=f"{text}\n\n**Which one perm does both?**")


def memory(dice: Dice) -> Question:
    channels, height, width = dice.pick([(2, 2, 3), (2, 3, 2), (3, 2, 2), (4, 2, 2), (3, 2, 3)])
    figure = layout.memory(channels, height, width)
    offset = dice.pick(range(channels + 1, channels * height * width - 1))
    rows = [[", ".join(cell.text for cell in row if cell) for row in grid.rows] for grid in figure.grids[:-1]]
    planes = "; ".join(f"channel {number} is `{' / '.join(plane)}`" for number, plane in enumerate(rows))
    text = f"An image has {channels} channels of {height} rows and {width} columns. Row by row, {planes}."
    asking = f"It is stored as `NHWC`. **Which number is at offset {offset}**, counting from 0?"
    return replace(about_cells(figure, figure.named(f"NHWC[{offset}]")), text=f"{text}\n\n{asking}")


def dealt(dice: Dice) -> Question:
    size, block = dice.pick([(4, 2), (6, 2), (6, 3), (8, 2)])
    down, across = dice.pick(list(itertools.product(range(block), repeat=2))[1:])
    row, column = dice.pick(list(itertools.product(range(size // block), repeat=2))[1:])
    figure, phase = atrous.deal(size, block), atrous.LETTERS[down * block + across]
    text = (
        f"A {size}×{size} image holds the numbers 1 to {size * size}, row by row. Space-to-batch deals it with the "
        f"block `b = {block}`. Phase {phase} begins at row {down}, column {across}. Both count from 0."
    )
    question = about_cells(figure, figure.named(f"{phase}[{row},{column}]"))
    return replace(question, text=f"{text}\n\n**Which number is in row {row}, column {column} of that phase?**")


def grouped_weights(dice: Dice) -> Question:
    groups, inputs, outputs, kernel = map(dice.pick, (range(2, 5), range(1, 4), range(1, 4), (1, 3, 5)))
    knobs = {"groups": groups, "inputs": inputs, "outputs": outputs, "kernel": kernel, "size": 5}
    text = (
        f"A {kernel}×{kernel} conv has `C = {groups * inputs}` input channels, `M = {groups * outputs}` output "
        f"channels and `g = {groups}` groups.\n\n**How many weights has it**, without the bias?"
    )
    return _of_scene(Stage("split-grouped", knobs), "work weights", text)


def batchnorm_shift(dice: Dice) -> Question:
    deviation, gain = dice.pick((2, 3, 4)), dice.pick((-2, -1, 2))
    mean, shift = dice.pick((-3, -2, 2, 3, 4)), dice.pick(range(1, 6))
    knobs = {"scale": gain * deviation, "variance": deviation**2, "mean": mean, "shift": shift}
    text = (
        f"A BatchNorm stored `mean = {written(mean)}` and the variance `var = {deviation**2}`. It learnt "
        f"`scale = {written(gain * deviation)}` and the shift `B = {shift}`. Take `ε = 0`.\n\n"
        "Written as `y = α·x + β`, **what is `β`?**"
    )
    return _of_scene(Stage("fold-batchnorm", knobs), "channel 0 shift", text)


def _of_scene(stage: Stage, ask: str, text: str) -> Question:
    question = Step("", text, stage, ask=ask).prepared(None).question
    assert question
    return replace(question, text=text)
