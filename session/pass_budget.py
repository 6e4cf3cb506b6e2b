"""Runs end: a pass may take only so many steps, and make only so many weights."""

from functools import cached_property

from ..graph import limits
from ..graph.errors import UserError
from ..graph.io import external
from ..graph.ir.model import Model
from ..graph.ir.parts import Entry
from .history import Change

STEPS_PER_NODE = 4
"""For each rule of the pass."""


class PassBudget:
    def __init__(self, model: Model, rules: int) -> None:
        self._model = model
        self._most_steps = 100 + STEPS_PER_NODE * rules * sum(len(scope.nodes) for scope in model.scopes())
        self._steps = self._bytes = 0

    def spend(self, change: Change) -> None:
        self._steps += 1
        if self._steps > self._most_steps:
            raise UserError(
                f"{change.rule} still matches after {self._most_steps} steps, so it was stopped and undone."
            )
        for part in change.edit.added:
            if isinstance(part, Entry) and part.field == "initializer":
                self._bytes += external.byte_count(part.proto)
        if self._bytes > limits.MOST_GROWTH and self._bytes > self._most_bytes:
            raise UserError(
                f"{change.rule} made more than {self._most_bytes / 1e9:.1f} GB of new weights, so it was stopped and "
                "undone; apply it only where it is needed, with --at."
            )

    @cached_property
    def _most_bytes(self) -> int:
        stored = sum(map(external.byte_count, external.tensors(self._model.proto, constants=True)))
        return limits.MOST_GROWTH + limits.GROWTH_PER_WEIGHT * stored
