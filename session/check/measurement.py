"""What the worker process is asked to time, and what it finds."""

from dataclasses import dataclass
from typing import NamedTuple

from .trial import Feed


@dataclass(frozen=True)
class Measurement:
    """Models that are timed in turn on the same input. Each node of their graphs and bodies has a name of its own."""

    models: tuple[bytes, ...]
    feeds: list[Feed]
    """Candidates. The first that all the models run on is used."""

    @property
    def size(self) -> int:
        return sum(map(len, self.models))


class NodeTiming(NamedTuple):
    """One node in one run of its model."""

    seconds: float
    """With its bodies, and all the times that it runs."""
    runs: int
    inputs: list[tuple[int, ...]]
    outputs: list[tuple[int, ...]]
    """The shapes that were seen, unless the node ran as several."""


class Timing(NamedTuple):
    """Of one model. Each figure is a median over the rounds."""

    nodes: dict[str, NodeTiming]
    """Those that ran, by name."""
    optimised: float
    """Seconds for the whole model, once onnxruntime has fused and folded what it can."""
    shapes: dict[str, tuple[int, ...]]
    """Of the inputs."""
    rounds: int
