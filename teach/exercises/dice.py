"""Draws that are the same on every machine and in every release, which no library's random stream promises."""

import hashlib
import itertools
from collections.abc import Sequence
from typing import TypeVar

_T = TypeVar("_T")


class Dice:
    """The n-th draw is the SHA-256 of the seed and n."""

    def __init__(self, seed: str) -> None:
        self._seed, self._draws = seed, itertools.count()

    def pick(self, choices: Sequence[_T]) -> _T:
        digest = hashlib.sha256(f"{self._seed}#{next(self._draws)}".encode()).digest()
        return choices[int.from_bytes(digest) % len(choices)]

    def shuffled(self, items: Sequence[_T]) -> list[_T]:
        left = list(items)
        return [left.pop(self.pick(range(len(left)))) for _ in items]
