"""What the cells of a row hold, worked out with numbers. A row is an array of batch × channels × size."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import rows
from .term import Term, Values, term
from .window import Window

Cells = NDArray[np.float64]


def cells_of(row: rows.Row, values: Values, arrays: Mapping[str, Cells]) -> Cells:
    """Of a row that is valid at these values. `arrays` has the data and the weights by name."""

    def number(amount: Term | int) -> Any:
        return term(amount).evaluate(values)

    if isinstance(row, rows.Data):
        return arrays[row.name]
    x, size = cells_of(row.x, values, arrays), number(row.size)
    batch, channels, length = x.shape
    match row:
        case rows.Relu():
            return np.maximum(x, 0)
        case rows.Affine():
            return number(row.scale) * x + number(row.shift)
        case rows.Pad():
            return _read(x, np.arange(int(size)) - int(number(row.begin)), number(row.fill))
        case rows.Slice():
            return x[..., number(row.begin) + number(row.step) * np.arange(size)]
        case rows.Conv():
            under = _under(x, row.window.at(values), size, 0)
            y = np.einsum("ncuj,mcj->nmu", under, taps_of(row.w, values, arrays))
            return y + bias_of(row.w, values, arrays)[:, None]
        case rows.MaxPool():
            return _under(x, row.window.at(values), size, -np.inf).max(-1)
        case rows.AveragePool():
            window = row.window.at(values)
            counted = _under(np.ones_like(x), window, size, bool(number(row.count_include_pad)))
            return _under(x, window, size, 0).sum(-1) / counted.sum(-1)
        case rows.Spread():
            return _spread(x, number(row.stride))
        case rows.SpaceToBatch():
            return x.reshape(batch, channels, size, -1).transpose(0, 3, 1, 2).reshape(-1, channels, size)
        case rows.SpaceToDepth():
            return x.reshape(batch, channels, size, -1).transpose(0, 1, 3, 2).reshape(batch, -1, size)
        case rows.BatchToSpace():
            return x.transpose(1, 2, 0).reshape(1, channels, batch * length)
        case rows.DepthToSpace():
            return x.transpose(0, 2, 1).reshape(batch, 1, channels * length)
        case _:
            raise TypeError(f"{type(row).__name__} has no cells")


def taps_of(w: rows.Taps, values: Values, arrays: Mapping[str, Cells]) -> Cells:
    """outputs × inputs × kernel"""
    if isinstance(w, rows.Weights):
        return arrays[w.name]
    taps, kernel = taps_of(w.w, values, arrays), int(w.kernel.at(values))
    outputs, inputs, _ = taps.shape
    match w:
        case rows.Scaled():
            return taps * _real(w.scale, values)
        case rows.Flipped():
            return taps[..., ::-1]
        case rows.Dilated():
            return _spread(taps, int(w.dilation.at(values)))[..., :kernel]
        case rows.Extended():
            return _read(taps, np.arange(kernel), 0)
        case rows.Phases():
            whole = _read(taps, np.arange(kernel * int(w.stride.at(values))), 0)
            return whole.reshape(outputs, inputs, kernel, -1).transpose(0, 3, 1, 2).reshape(-1, inputs, kernel)
        case rows.Interleaved():
            return taps.transpose(0, 2, 1).reshape(outputs, 1, kernel)


def bias_name(w: rows.Taps) -> str:
    return f"bias of {rows.stored(w).name}"


def bias_of(w: rows.Taps, values: Values, arrays: Mapping[str, Cells]) -> Cells:
    """That of stored weights is zeros unless `arrays` has one."""
    if isinstance(w, rows.Weights):
        return arrays.get(bias_name(w), np.zeros(len(arrays[w.name])))
    bias = bias_of(w.w, values, arrays)
    match w:
        case rows.Phases():
            return bias.repeat(int(w.stride.at(values)))
        case rows.Scaled(of_inputs=True):
            return bias + _real(w.shift, values) * taps_of(w.w, values, arrays).sum((1, 2))
        case rows.Scaled():
            return _real(w.scale, values) * bias + _real(w.shift, values)
        case _:
            return bias


def _real(amount: Term | int, values: Values) -> Any:
    return term(amount).evaluate(values)


def _under(x: Cells, window: Window, size: int, outside: float) -> Cells:
    """The cell under each tap of each output."""
    outputs, taps = np.ogrid[:size, : window.kernel]
    if window.transposed:
        return _read(_spread(x, window.stride), outputs + window.begin - window.dilation * taps, outside)
    return _read(x, window.stride * outputs - window.begin + window.dilation * taps, outside)


def _read(x: Cells, places: NDArray[np.int_], outside: float) -> Cells:
    inside = (places >= 0) & (places < x.shape[-1])
    return np.where(inside, x[..., np.where(inside, places, 0)], outside)


def _spread(x: Cells, step: int) -> Cells:
    spread = np.zeros((*x.shape[:-1], step * x.shape[-1]))
    spread[..., ::step] = x
    return spread
