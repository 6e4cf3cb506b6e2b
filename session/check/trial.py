"""Two models and the inputs to compare them on: all that the worker process is told."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # so that the process can be started before onnx is imported
    from ...graph.analysis.sizes import Array


@dataclass(frozen=True)
class Noise:
    """An input whose cells the check chooses."""

    dtype: int
    shape: tuple[int, ...]
    below: int = 2
    """For integers wider than a byte, which are indices or lengths more often than data."""
    positive: bool = False
    seen: Array | None = None
    """What the model itself computed there. It is tried first."""


Feed = dict[str, "Noise | Array"]


@dataclass(frozen=True)
class Tolerance:
    """How far rounding may take two results apart."""

    dtype: int
    """The coarsest float type that the data passes through."""
    slack: float = 1
    """How many times that type's usual error passes without a closer look."""
    longest_sum: int = 1
    """Terms. Each may be rounded."""


@dataclass(frozen=True)
class Upstream:
    """The part of a model that computes a region's inputs."""

    model: bytes
    feeds: list[Feed]
    outputs: list[str]


@dataclass(frozen=True)
class Trial:
    """Two serialized models that should give the same outputs."""

    before: bytes
    after: bytes
    outputs: list[str]
    feeds: list[Feed]
    """Candidates. Only those that the first model runs on count."""
    tolerance: Tolerance
    remark: str = ""
    must_vary: bool = True
    """Whether outputs that are one value throughout prove too little."""
    edge_feeds: Sequence[Feed] = ()
    """Sizes at which an op behaves in another way. Each is tried once."""
    upstream: Upstream | None = None
    """Where only a run can tell what the inputs are like."""
    is_costly: bool = False
    """A large model gets fewer sizes, and fewer inputs unless its non-linear ops have changed."""
    folded: tuple[str, ...] = ()
    """The ops whose constant result came from onnxruntime, which therefore cannot be its judge."""
    any_size: bool = False
    """Whether neither model was made for one size, so that a witness may be smaller than the feeds."""

    @property
    def size(self) -> int:
        """In bytes, nearly all of them weights."""
        return len(self.before) + len(self.after) + (len(self.upstream.model) if self.upstream else 0)


@dataclass(frozen=True)
class Witness:
    """One run on which two models differ."""

    input: Array
    before: Array
    after: Array
    differs: Array | None
    """For each cell. None where the shapes differ."""
