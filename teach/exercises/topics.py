"""The kinds of question in each topic.

Sheets of format 1 are drawn from these tables, and every later release has to mark them. So nothing here may change,
not even an order or a range: other questions need another format, with tables of its own.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ...graph.errors import UserError
from ...maths.law import Law
from ...maths.rows import Conv, MaxPool, Pad, w, x
from ...maths.symbols import CONV, TRANSPOSED, p0, p1
from ...maths.window import Window
from ...passes.core.flatten_atrous.laws import FLAT_CONV
from ...passes.core.fuse_pad import INTO_CONV, INTO_TRANSPOSED
from ..figures.atrous import phases
from ..figures.figure import Figure
from ..figures.transposed import stamps
from ..figures.window import sliding
from ..question import Question
from . import tensors
from .dice import Dice
from .windows import Numbers, Setting, breaking, cell, legality, new_window, size

Kind = Callable[[Dice], Question]


class Topic(NamedTuple):
    """What can be practised, or set."""

    about: str
    kinds: Sequence[Kind]


def _sliding(inputs: Sequence[float], weights: Sequence[float], window: Window, numbers: Numbers) -> Figure:
    return sliding(inputs, weights, window, (numbers.get("p₀", 0), numbers.get("p₁", 0)))


def _stamps(inputs: Sequence[float], weights: Sequence[float], window: Window, _numbers: Numbers) -> Figure:
    return stamps(inputs, weights, window)


def _phases(inputs: Sequence[float], weights: Sequence[float], window: Window, numbers: Numbers) -> Figure:
    assert FLAT_CONV.new
    pad, crop = (numbers["p₀"], numbers["p₁"]), (numbers["c₀"], numbers["c₁"])
    return phases(inputs, weights, numbers["b"], pad, window, crop, FLAT_CONV.new.window.at(numbers))


_WINDOW = "the kernel size {k}, the stride {s}, the dilation {d} and the padding {q₀} at the beginning, {q₁} at the end"
_PAD = "A Pad has the amounts {p₀} at the beginning of an axis and {p₁} at its end, and the fill {f}."
_SMALL = {"k": (2, 3), "s": (1, 2, 3), "d": (1, 2), "q₀": (0, 1, 2), "q₁": (0, 1, 2)}
_ZEROS = {"p₀": (0, 1, 2), "p₁": (0, 1, 2), "f": (0,)}
_ANY_PAD = {"p₀": (-1, 1, 2), "p₁": (0, 1, 2), "f": (0, 0, 1, -1)}

_CONV = Setting(
    Conv(x, CONV, w), f"A conv has {_WINDOW}. Its input size is {{i}}.", {**_SMALL, "i": range(5, 13)}, _sliding
)
_TRANSPOSED = Setting(
    Conv(x, TRANSPOSED, w),
    f"A ConvTranspose has {_WINDOW}. Its output_padding is {{a}}, and its input size {{i}}.",
    {**_SMALL, "s": (2, 3), "a": (0, 1), "i": (3, 4, 5)},
    _stamps,
)
_PADDED = Setting(
    INTO_CONV.before, f"{_PAD} A conv follows, with {_WINDOW}.", {**_SMALL, **_ZEROS, "i": (4, 5)}, _sliding
)
_PADDED_TRANSPOSED = Setting(
    INTO_TRANSPOSED.before,
    f"{_PAD} A ConvTranspose follows, with {_WINDOW}.",
    {**_SMALL, **_ZEROS, "s": (2, 3), "q₀": range(7), "q₁": range(7), "a": (0,), "i": (6,)},
)
_ATROUS = Setting(
    FLAT_CONV.before,
    f"{_PAD} Space-to-batch with the block {{b}} follows, then a conv with {_WINDOW}, then batch-to-space. "
    "Last comes a crop of {c₀} and {c₁}.",
    {**_SMALL, **_ZEROS, "s": (1,), "q₀": (0, 1), "q₁": (0, 1), "b": (2, 3), "c₀": (0, 1), "c₁": (0, 1), "i": (6, 7)},
    _phases,
)
_DEALT = replace(
    _ATROUS.varied(dict.fromkeys(("p₀", "p₁", "q₀", "q₁", "c₀", "c₁"), (0,)) | {"d": (1,), "i": (6, 8, 9)}),
    story="Space-to-batch with the block {b} deals a row into phases. A conv with no padding runs on each, and "
    "batch-to-space deals the results back as the output `y`.",
)

_INTO_MAX_POOL = Law(
    "a Pad before a MaxPool",
    before=MaxPool(Pad(x, p0, p1), CONV),
    after=MaxPool(x, CONV.with_pads(CONV.begin + p0, CONV.end + p1)),
)
"""No rule has it, since it is false. A real optimiser did."""
_POOLED = Setting(
    _INTO_MAX_POOL.before,
    "A Pad of zeros has the amounts {p₀} at the beginning of a row and {p₁} at its end. A MaxPool follows, with the "
    "kernel size {k} and the stride {s}.",
    {"k": (2, 3), "s": (1, 2), "d": (1,), "q₀": (0,), "q₁": (0,), "p₀": (0, 1, 2), "p₁": (0, 1, 2), "i": (4, 5)},
)
_CROPPING = _PADDED.varied({"p₀": (-1, 0, 1), "p₁": (-1, 0, 1), "q₀": (1, 2), "q₁": (1, 2)})

_NEW_PADS = "The Pad is fused into it. **What is its new padding `q₀′`, `q₁′`?**"
_ONE_CONV = "One conv replaces it all. **What are its dilation `d′` and its padding `q₀′`, `q₁′`?**"
_MAY_FUSE = "**Can the Pad be fused into it?**"
_SUMMED = "Someone drops the Pad, and adds its amounts to the {}'s padding."

TOPICS: Mapping[str, Topic] = {
    "sizes": Topic(
        "a conv's output size, and its cells",
        [partial(size, _CONV), partial(cell, _CONV.varied({"i": (5, 6, 7), "k": (3,)}))],
    ),
    "fuse-pad": Topic(
        "a Pad before a conv or a pool",
        [
            partial(new_window, _PADDED, INTO_CONV, ("begin", "end"), _NEW_PADS),
            partial(legality, _PADDED.varied(_ANY_PAD), INTO_CONV, _MAY_FUSE),
            partial(
                breaking,
                _CROPPING,
                INTO_CONV,
                _SUMMED.format("conv"),
                "A negative amount cuts off a cell, and the fused conv still reads it.",
            ),
            partial(
                breaking,
                _POOLED,
                _INTO_MAX_POOL,
                _SUMMED.format("pool"),
                "A pool skips its own padding, but a Pad's zero can win the max.",
            ),
        ],
    ),
    "transposed": Topic(
        "stamps, sizes and pads of a ConvTranspose",
        [
            partial(size, _TRANSPOSED),
            partial(cell, _TRANSPOSED.varied({"k": (3, 4), "s": (2,), "d": (1,), "a": (0,), "i": (3, 4)})),
            partial(new_window, _PADDED_TRANSPOSED, INTO_TRANSPOSED, ("begin", "end"), _NEW_PADS),
            partial(legality, _PADDED_TRANSPOSED.varied(_ANY_PAD), INTO_TRANSPOSED, _MAY_FUSE),
        ],
    ),
    "atrous": Topic(
        "space-to-batch and dilation",
        [
            tensors.dealt,
            partial(cell, _DEALT),
            partial(new_window, _ATROUS, FLAT_CONV, ("dilation", "begin", "end"), _ONE_CONV),
            partial(
                legality,
                _ATROUS.varied({**_ANY_PAD, "s": (1, 2), "i": (12, 13)}),
                FLAT_CONV,
                "**Can one dilated conv replace it all?**",
            ),
        ],
    ),
    "layout": Topic("perms, and orders in memory", [tensors.shape, tensors.merged, tensors.memory]),
    "weights": Topic("groups, and folding a BatchNorm", [tensors.grouped_weights, tensors.batchnorm_shift]),
}


def topics_named(names: str) -> tuple[str, ...]:
    """Of a comma-separated list, in the order of the table. Nothing, or "all", is all of them."""
    wanted = [name.strip().lower() for name in names.split(",") if name.strip()]
    if unknown := [name for name in wanted if name not in (*TOPICS, "all")]:
        raise UserError(f'There is no topic "{unknown[0]}"; there are {", ".join(TOPICS)}.')
    return tuple(name for name in TOPICS if name in wanted or not wanted or "all" in wanted)
