"""What each primitive means: numpy and the solver's formula against onnxruntime, at seeded random numbers."""

from dataclasses import replace

import numpy as np
import pytest

from graphedit.maths import rows
from graphedit.maths.cells import bias_name, cells_of
from graphedit.maths.law import Law
from graphedit.maths.proof.claim import Claim, valid
from graphedit.maths.proof.encoding import Encoding, Place, Reading
from graphedit.maths.proof.search import Search
from graphedit.maths.proof.solver import Answer, Question
from graphedit.maths.rows import w, x
from graphedit.maths.symbols import CONV, TRANSPOSED, a, b, c0, c1, d, f, k, o, p0, p1, s, t
from graphedit.maths.term import symbol
from graphedit.session.proof.replay import agree, run

ALPHA, BETA, COUNTED = map(symbol, "αβn")
BY_PHASE = replace(w, inputs=b)


def conv(data, taps, window=CONV):
    return rows.Conv(data, replace(window, kernel=taps.kernel), taps)


ROWS = {
    "relu": rows.Relu(x),
    "affine": rows.Affine(x, ALPHA, BETA),
    "pad": rows.Pad(x, p0, p1, f),
    "slice": rows.Slice(x, c0, c1, t),
    "conv": conv(x, w),
    "conv_transpose": conv(x, w, TRANSPOSED),
    "auto_padded": rows.AutoPadded(x, CONV, w, o),
    "max_pool": rows.MaxPool(x, CONV),
    "average_pool": rows.AveragePool(x, replace(CONV, dilation=1), COUNTED),
    "spread": rows.Spread(x, s),
    "space_to_batch": rows.SpaceToBatch(x, b),
    "space_to_depth": rows.SpaceToDepth(x, b),
    "batch_to_space": rows.BatchToSpace(rows.Slice(rows.SpaceToBatch(x, b), c0)),
    "depth_to_space": rows.DepthToSpace(rows.Slice(rows.SpaceToDepth(x, b), c0)),
    "flipped": conv(x, rows.Flipped(w)),
    "dilated": conv(x, rows.Dilated(w, t)),
    "extended": conv(x, rows.Extended(w, t)),
    "phases": conv(x, rows.Phases(w, t)),
    "interleaved": conv(x, rows.Interleaved(BY_PHASE)),
    "scaled_outputs": conv(x, rows.Scaled(w, ALPHA, BETA, of_inputs=False)),
    "scaled_inputs": conv(x, rows.Scaled(w, ALPHA, BETA, of_inputs=True)),
}


def cases(row, count, lanes):
    search, random = Search(Claim(Law("", row, row), biased=True)), np.random.default_rng(0)
    small = (each for each in search.large if max(map(abs, each.values())) <= 9)
    for _, values in zip(range(count), small, strict=False):
        yield values, search._arrays(values, lanes, lambda shape: random.integers(-9, 10, shape).astype(float))


def test_every_primitive_is_among_these():
    def kinds(base):
        return {each for kind in base.__subclasses__() for each in {kind, *kinds(kind)}}

    ops = [op for row in ROWS.values() for op in rows.ops_of(row)]
    tested = {*map(type, ops), *(type(op.w) for op in ops if isinstance(op, rows.Conv))}
    assert kinds(rows.Op) | kinds(rows._Rearranged) <= tested | {rows.Windowed, rows.Pool, rows._Dealt}


@pytest.mark.parametrize("name", ROWS)
def test_numpy_gives_what_onnxruntime_does(name):
    row, tried = ROWS[name], 0
    for values, arrays in cases(row, 25, lanes=1 if "depth" in name or name == "interleaved" else 2):
        cells = cells_of(row, values, arrays)
        assert cells.shape[-1] == row.size.evaluate(values)
        assert agree(run(row, values, arrays), cells), values
        tried += 1
    assert tried == 25


@pytest.mark.parametrize("name", ROWS)
def test_the_solvers_formula_gives_what_numpy_does(name):
    """Every cell, with the data pinned and a single weight set to 1."""
    row, random = ROWS[name], np.random.default_rng(1)
    for values, arrays in cases(row, 4, lanes=1):
        ask = Question(Claim(Law("", row, row), biased=True), values)
        encoding, zero, pinned = Encoding(ask, row, row, aims=False), ask(0), []
        data = encoding._function(x, 4)
        pinned += [data(zero, zero, zero, ask(n)) == cell for n, cell in enumerate(arrays["x"].ravel().tolist())]
        got = {}
        if isinstance(row, rows.Conv):
            stored = rows.stored(row.w)
            tap = [int(random.integers(size)) for size in arrays["w"].shape]
            arrays["w"] *= 0
            arrays["w"][tuple(tap)] = 1
            encoding._single[stored] = zero == 0, zero, zero, type(encoding._any_tap(stored))(*map(ask, tap))
            pinned.append(encoding._function(stored, 2)(zero, zero) == arrays[bias_name(w)].item())
        for place, cell in np.ndenumerate(cells_of(row, values, arrays)):
            got[encoding._cell(row, Place(zero, *map(ask, map(int, place))), Reading(Reading()))] = ask(float(cell))
        ask.facts += pinned
        assert ask.can(zero == 0) == Answer.PERHAPS
        gaps = [formula - cell for formula, cell in got.items()]
        assert ask.can(sum(gap * gap for gap in gaps) > 1e-9) == Answer.NEVER, values


@pytest.mark.parametrize(
    ("row", "wrong"),
    [
        (ROWS["conv"], {"q₀": -1}),
        (ROWS["conv"], {k.name: 9}),
        (ROWS["conv_transpose"], {"q₁": -1}),
        (ROWS["conv_transpose"], {"q₁": 20}),
        (ROWS["max_pool"], {"q₀": 2}),
        (ROWS["average_pool"], {"q₁": 2}),
        (ROWS["space_to_batch"], {b.name: 4}),
    ],
)
def test_onnxruntime_refuses_what_is_not_valid(row, wrong):
    values = {"i": 6, k.name: 2, s.name: 2, d.name: 1, "q₀": 0, "q₁": 0, a.name: 0, b.name: 2, "n": 0}

    def arrays(values):
        return {"x": np.ones((1, 1, 6)), "w": np.ones((1, 1, values["k"]))}

    assert all(each.holds.evaluate(values) for each in valid(row))
    run(row, values, arrays(values))
    assert not all(each.holds.evaluate(values | wrong) for each in valid(row))
    with pytest.raises(Exception, match="ONNXRuntimeError"):
        run(row, values | wrong, arrays(values | wrong))
