"""Two models and the inputs to compare them on: all that the worker process is told."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # so that the process can be started before onnx is imported
    from ...graph.analysis.sizes import Array


@dataclass(frozen=True)
class Noise:
    """An input to be drawn at random."""

    dtype: int
    shape: tuple[int, ...]
    below: int = 2
    """For integers wider than a byte, which are indices or lengths more often than data."""
    positive: bool = False


Feed = dict[str, "Noise | Array"]


@dataclass(frozen=True)
class Tolerance:
    relative: float
    """For floats, as a share of the output's largest value."""
    step: float | None = None
    """Where values are rounded to integers on the way: one quantization step as a float, or 0 if it is not known."""
    share: float = 0.01
    """Of the cells, how many a rounding tie may move."""


@dataclass(frozen=True)
class Trial:
    before: bytes
    after: bytes
    outputs: list[str]
    feeds: list[Feed]
    """Candidates. Only those that the first model runs on count."""
    tolerance: Tolerance
    remark: str = ""
    must_vary: bool = True
    """Whether outputs that are one value throughout prove too little."""
    last_bit: float = 0
    """Of its coarsest float type, as a share of the value. Only for a whole model, which may blow it up."""

    @property
    def size(self) -> int:
        """In bytes, nearly all of them weights."""
        return len(self.before) + len(self.after)


@dataclass(frozen=True)
class Witness:
    """One run on which two models differ."""

    input: Array
    before: Array
    after: Array
    differs: Array | None
    """For each cell. None where the shapes differ."""
