"""A conv's or a pool's window along one axis, and its formulas. Each stands here once.

With numbers in its fields a window computes. With terms, the same lines build the formula that is shown and proved.
"""

# The same lines run on numbers, sizes and terms, which no overload can follow through the arithmetic.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportReturnType=false

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from typing import Any, Generic, overload

from typing_extensions import TypeVar

from .size import Dim
from .term import Term, Values, ceil_div, maximum, minimum, named, term

N = TypeVar("N", int, Term, default=int)
_Amount = TypeVar("_Amount", int, Dim, Term)


@dataclass(frozen=True)
class Window(Generic[N]):
    """`begin` and `end` are its own pads. Those of a transposed conv crop its output."""

    kernel: N
    stride: N | int = 1
    dilation: N | int = 1
    begin: N | int = 0
    end: N | int = 0
    output_padding: N | int = 0
    transposed: bool = False
    ceil_mode: bool = False
    """A pool's last window may hang over the end, if it starts before the input has ended."""

    @property
    def span(self) -> N:
        return named("e", self.dilation * (self.kernel - 1) + 1, "span")

    @property
    def offsets(self: Window[int]) -> range:
        """Where the first window's taps are, counted from the first cell of the input."""
        return range(-self.begin, self.span - self.begin, self.dilation)

    @overload
    def output(self: Window[int], size: int) -> int: ...
    @overload
    def output(self: Window[int], size: Dim) -> Dim: ...
    @overload
    def output(self: Window[Term], size: Term) -> Term: ...
    def output(self: Window[Any], size: Any) -> Any:
        if self.transposed:
            return self.stride * (size - 1) + self.output_padding + self.span - self.begin - self.end
        room = size + self.begin + self.end - self.span
        if self.ceil_mode:
            return minimum(ceil_div(room, self.stride) + 1, ceil_div(size + self.begin, self.stride))
        return room // self.stride + 1

    def left_over(self: Window[Any], size: _Amount) -> _Amount:
        """The cells behind a Conv's last window."""
        return (size + self.begin + self.end - self.span) % self.stride

    def same_output(self: Window[Any], size: _Amount) -> _Amount:
        """What `auto_pad` SAME promises."""
        return self.stride * size if self.transposed else ceil_div(size, self.stride)

    def shortfall(self: Window[Any], size: _Amount, output: _Amount | None = None) -> _Amount:
        """The pads that give this output, which is SAME's by default. Negative where cells are left over."""
        wanted = self.same_output(size) if output is None else output
        if self.transposed:
            return self.stride * (size - 1) + self.output_padding + self.span - wanted
        return self.stride * (wanted - 1) + self.span - size

    def same_total(self: Window[Any], size: _Amount, output: _Amount | None = None) -> _Amount:
        """The pads of `auto_pad`, both sides together. A Conv's never crop."""
        shortfall: Any = self.shortfall(size, output)
        return shortfall if self.transposed else maximum(shortfall, 0)

    def with_pads(self, begin: N | int, end: N | int) -> Window[N]:
        return replace(self, begin=begin, end=end)

    def with_new_pads(self, begin: N, end: N) -> Window[N]:
        """As steps of a working."""
        return self.with_pads(named("q₀′", begin, "begin"), named("q₁′", end, "end"))

    def sharing(self, total: N, mode: str) -> Window[N]:
        return self.with_new_pads(*shares(total, mode))

    @property
    def has_no_negative_pad(self) -> Term:
        return (term(self.begin) >= 0) & (term(self.end) >= 0)

    @property
    def amounts(self) -> dict[str, N | int]:
        return {each.name: getattr(self, each.name) for each in fields(self)[:6]}

    def at(self: Window[Term], values: Values) -> Window[int]:
        """Raises ValueError if an amount depends on a size that has no number."""
        numbers = [int(term(amount).at(values)) for amount in self.amounts.values()]
        return Window[int](*numbers, transposed=self.transposed, ceil_mode=self.ceil_mode)


def shares(total: _Amount, mode: str) -> tuple[_Amount, _Amount]:
    """SAME_UPPER puts the odd cell of a total of padding at the end, and all else puts it at the beginning."""
    less, more = total // 2, ceil_div(total, 2)
    return (less, more) if mode == "SAME_UPPER" else (more, less)
