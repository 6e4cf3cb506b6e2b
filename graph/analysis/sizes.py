"""What is known about a tensor before the model runs."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray

from ...maths.size import UNKNOWN as UNKNOWN
from ...maths.size import Dim as Dim
from ...maths.size import Size as Size
from ...maths.size import variable
from ...maths.size_text import size_text
from ..ir.parts import Entry, Order, Scope, Tensor

Array = NDArray[Any]

ELEMENT_TYPES: frozenset[int] = frozenset(onnx.TensorProto.DataType.values())
"""Those that onnx knows. A tensor of a newer type has no type for us, and no value, so nothing is computed with it."""


Shape = tuple[Dim, ...]
Assignment = Mapping[Hashable, int]
"""A number for each origin of a run-time size."""
Calls = tuple[tuple[Scope, tuple[str, ...]], ...]
"""The way into a function, as the scope and the outputs of each call."""

LONGEST_FORMULA = 96
"""Atoms, with those inside others. A size that takes more starts afresh, so that no model makes the algebra slow."""


class Axis(NamedTuple):
    """The origin of a size that no formula gives. In a function, the same tensor may have another in each call."""

    tensor: Tensor
    axis: int
    calls: Calls = ()

    @property
    def scopes(self) -> list[Scope]:
        return [*(scope for scope, _ in self.calls), self.tensor.scope]


class InputAxis(NamedTuple):
    """The origin of a size of the model's input. That goes by its place, so renaming it leaves every size as it is."""

    scope: Scope
    place: Order
    axis: int
    written: str | None
    """The name that the file gives it."""

    @property
    def scopes(self) -> list[Scope]:
        return [self.scope]

    @property
    def entry(self) -> Entry | None:
        return next((entry for entry in self.scope.entries("input") if entry.order == self.place), None)


class Joined(NamedTuple):
    """The origin of what broadcasting makes of sizes that may each be 1."""

    sizes: frozenset[Size]

    @property
    def scopes(self) -> list[Scope]:
        return [scope for size in self.sizes for scope in scopes_of(size)]


def scopes_of(size: Size) -> list[Scope]:
    """Those in which its variables arise."""
    origins = (each.origin for each in size.variables if isinstance(each.origin, Axis | InputAxis | Joined))
    return [scope for origin in origins for scope in origin.scopes]


@dataclass(frozen=True, slots=True)
class Ratio:
    """A cell of a float tensor that holds a size divided by a number."""

    numerator: Size
    denominator: int


def is_symbolic(cell: object) -> bool:
    return isinstance(cell, Size | Ratio)


class Source(IntEnum):
    """What a tensor's value depends on. A node's result has the highest source of its inputs."""

    CONSTANT = 0
    SIZES = 1
    DATA = 2


@dataclass(frozen=True, slots=True, eq=False)
class Fact:
    dtype: int = onnx.TensorProto.UNDEFINED
    shape: Shape | None = None
    source: Source = Source.DATA
    value: Array | None = None
    """Kept for small tensors only. Shape arithmetic holds `Size` objects where it has no number."""
    extents: frozenset[Size] = frozenset()
    """The sizes that such a value was read from. Their tensors exist, so none of them is negative."""
    static: tuple[int, ...] | None = field(init=False, repr=False)
    """The shape, if it is all numbers."""

    def __post_init__(self) -> None:
        is_static = self.shape is not None and Size not in map(type, self.shape)
        object.__setattr__(self, "static", self.shape if is_static else None)

    @property
    def rank(self) -> int | None:
        return None if self.shape is None else len(self.shape)

    @property
    def count(self) -> int | None:
        return None if (static := self.static) is None else math.prod(static)

    @property
    def constant(self) -> Array | None:
        """Its value, if that is the same on every run."""
        return self.value if self.source == Source.CONSTANT else None

    @property
    def origins(self) -> list[Hashable]:
        return [each.origin for dim in self.shape or () if isinstance(dim, Size) for each in dim.variables]

    @property
    def cells(self) -> Hashable:
        """Its value, in a form that tells 0 from −0 and that equals itself with a NaN in it."""
        if self.value is None:
            return None
        return tuple(self.value.flat) if self.value.dtype == object else self.value.tobytes()

    def admits(self, shape: Sequence[int]) -> bool:
        """Whether a tensor of that shape may turn up."""
        sizes = zip(self.shape or (), shape, strict=False)
        return self.rank in (None, len(shape)) and all(dim == size for dim, size in sizes if isinstance(dim, int))

    def same(self, other: Fact) -> bool:
        """Whether nothing downstream can tell the two apart. Large constants are not compared."""
        if self is other and self.source != Source.CONSTANT:
            return True
        if _all_but_value(self) != _all_but_value(other):
            return False
        if self.value is None or other.value is None:
            return self.value is other.value and self.source != Source.CONSTANT
        return self.cells == other.cells

    def at(self, sizes: Assignment) -> Fact:
        """This fact with numbers put in for the sizes that have one. It has no shape where no tensor could."""
        if self.shape is None:
            return self
        shape = tuple(assigned(dim, sizes) for dim in self.shape)
        if any(isinstance(dim, int) and dim < 0 for dim in shape):
            return Fact(self.dtype, None, self.source)
        if self.value is None or self.value.dtype != object:
            return self if shape == self.shape else Fact(self.dtype, shape, self.source, self.value, self.extents)
        cells = np.array([_cell_at(cell, sizes) for cell in self.value.flat], object)
        return valued(self.dtype, cells.reshape(self.value.shape))


_all_but_value = attrgetter("dtype", "shape", "source", "extents")

NOTHING = Fact()
"""Of an input that is left out, or a tensor that nothing is known about."""


def assigned(dim: Dim, sizes: Assignment) -> Dim:
    try:
        return dim.at(sizes) if isinstance(dim, Size) else dim
    except ZeroDivisionError:
        return UNKNOWN


def _cell_at(cell: Any, sizes: Assignment) -> Any:
    if not isinstance(cell, Ratio):
        return assigned(cell, sizes)
    numerator = assigned(cell.numerator, sizes)
    return numerator / cell.denominator if isinstance(numerator, int) else UNKNOWN


def manageable(dim: Dim) -> Dim:
    return UNKNOWN if isinstance(dim, Size) and dim.length > LONGEST_FORMULA else dim


def cell_count(dims: Iterable[Dim]) -> Dim:
    """The product of some sizes."""
    count: Dim = 1
    for dim in dims:
        count = manageable(count * dim)
    return count


def valued(dtype: int, value: Array, extents: frozenset[Size] = frozenset()) -> Fact:
    """The fact of a small tensor. Shape arithmetic that comes out as plain numbers is a constant."""
    if value.dtype == object and any(map(is_symbolic, value.flat)):
        return Fact(dtype, value.shape, Source.SIZES, _rounded(value, dtype), extents)
    return Fact(dtype, value.shape, Source.CONSTANT, value.astype(numpy_type(dtype), copy=False))


def _rounded(cells: Array, dtype: int) -> Array:
    """Among sizes, numbers are Python's floats, and 10 × 0.7 would stay under 7 where float32 reaches it."""
    number = numpy_type(dtype).type
    typed = [cell if is_symbolic(cell) else np.asarray(number(cell)).item() for cell in cells.flat]
    return np.array(typed, object).reshape(cells.shape)


def declared(info: onnx.TypeProto) -> Fact:
    """The fact that a file states. Some exporters write -1, 0 or the largest integer for an unknown size."""
    tensor = info.tensor_type
    dtype = tensor.elem_type if tensor.elem_type in ELEMENT_TYPES else onnx.TensorProto.UNDEFINED
    if not tensor.HasField("shape"):
        return Fact(dtype)
    dims = (d.dim_value if 0 < d.dim_value < 1 << 40 else variable(None, _label(d.dim_param)) for d in tensor.shape.dim)
    return Fact(dtype, tuple(dims))


def _label(name: str) -> str:
    return name if name and not name.startswith("unk__") else "?"


def with_origins(fact: Fact, tensor: Tensor, calls: Calls = ()) -> Fact:
    """Give each size that has no origin yet its own: this axis of this tensor."""
    if fact.shape is None or all(type(dim) is not Size or dim.is_known for dim in fact.shape):
        return fact
    dims = (
        variable(Axis(tensor, axis, calls), dim.label) if isinstance(dim, Size) and not dim.is_known else dim
        for axis, dim in enumerate(fact.shape)
    )
    return replace(fact, shape=tuple(dims))


def agreed(facts: Iterable[Fact]) -> Fact:
    """What holds whichever of these tensors turns up."""
    first, *others = list(facts) or [Fact()]
    dtype = first.dtype if all(other.dtype == first.dtype for other in others) else onnx.TensorProto.UNDEFINED
    if first.shape is None or any(other.rank != first.rank for other in others):
        return Fact(dtype)
    columns = zip(first.shape, *(other.shape or () for other in others), strict=True)
    return Fact(dtype, tuple(column[0] if len(set(column)) == 1 else UNKNOWN for column in columns))


def numpy_type(dtype: int) -> np.dtype[Any]:
    return onnx.helper.tensor_dtype_to_np_dtype(dtype)


def shape_text(shape: Iterable[Dim] | None) -> str:
    return "" if shape is None else "×".join(map(size_text, shape)) or "scalar"
