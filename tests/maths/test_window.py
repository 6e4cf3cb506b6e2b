"""Each formula against a count of the cells."""

import itertools

import pytest

from graphedit.maths.symbols import CONV, TRANSPOSED, i, values_of
from graphedit.maths.window import Window, shares

AMOUNTS = list(itertools.product((1, 2, 3), (1, 2, 3), (1, 2), (0, 2), (0, 1)))
SIZES = range(5, 9)


def taps(window):
    return range(0, window.kernel * window.dilation, window.dilation)


def starts(window, size, overhang=0):
    """Of the windows that fit, counted from the first padded cell."""
    cells = window.begin + size + window.end + overhang
    return [start for start in range(0, cells, window.stride) if start + taps(window)[-1] < cells]


def test_a_conv_gives_one_cell_for_each_window_that_fits():
    for window, size in itertools.product(itertools.starmap(Window, AMOUNTS), SIZES):
        read = starts(window, size)[-1] + taps(window)[-1] + 1
        assert window.output(size) == len(starts(window, size))
        assert window.left_over(size) == window.begin + size + window.end - read
        assert list(window.offsets) == [tap - window.begin for tap in taps(window)]
        assert CONV.output(i).evaluate({**values_of(window), "i": size}) == window.output(size)


def test_in_ceil_mode_a_last_window_may_hang_over_if_it_starts_in_the_input():
    for amounts, size in itertools.product(AMOUNTS, SIZES):
        window = Window(*amounts, ceil_mode=True)
        kept = [start for start in starts(window, size, window.stride - 1) if start < window.begin + size]
        assert window.output(size) == len(kept)


def test_a_transposed_conv_gives_the_cells_that_its_taps_reach():
    for amounts, extra, size in itertools.product(AMOUNTS, (0, 1), SIZES):
        window = Window(*amounts, extra, transposed=True)
        reached = max(cell * window.stride + tap for cell in range(size) for tap in taps(window)) + 1
        assert window.output(size) == reached + extra - window.begin - window.end
        assert TRANSPOSED.at(values_of(window)) == window
        assert window.same_total(size) == reached + extra - size * window.stride
        assert window.same_total(size, 4) == reached + extra - 4


def test_same_pads_as_little_as_gives_each_stride_a_window():
    for amounts, size in itertools.product(AMOUNTS, SIZES):
        window, wanted = Window(*amounts), len(range(0, size, amounts[1]))
        least = next(total for total in range(9) if len(starts(window.with_pads(0, total), size)) == wanted)
        assert (window.same_output(size), window.same_total(size)) == (wanted, least)


@pytest.mark.parametrize(("mode", "pads"), [("SAME_UPPER", (2, 3)), ("SAME_LOWER", (3, 2)), ("NOTSET", (3, 2))])
def test_the_odd_cell_goes_to_the_end_only_for_same_upper(mode, pads):
    assert (shares(5, mode), shares(4, mode)) == (pads, (2, 2))


@pytest.mark.parametrize(("begin", "end", "holds"), [(0, 0, True), (-1, 0, False), (0, -1, False)])
def test_a_negative_pad_is_seen_on_either_side(begin, end, holds):
    assert CONV.has_no_negative_pad.evaluate({"q₀": begin, "q₁": end}) is holds
