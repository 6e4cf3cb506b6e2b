"""Work that is done again only when what it depends on has changed."""

from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


class Memo:
    """The latest value under each name, with the key that it was made for."""

    def __init__(self) -> None:
        self._latest: dict[str, tuple[object, Any]] = {}
        self._upcoming: dict[str, tuple[object, Any]] = {}

    def __call__(self, name: str, key: object, make: Callable[[], T]) -> T:
        self._latest[name] = entry = self._entry(name, key, make)
        return entry[1]

    def ahead(self, name: str, key: object, make: Callable[[], T]) -> T:
        """For what is likely to be asked next. It is kept beside the latest."""
        self._upcoming[name] = entry = self._entry(name, key, make)
        return entry[1]

    def _entry(self, name: str, key: object, make: Callable[[], T]) -> tuple[object, T]:
        kept = (each[name] for each in (self._latest, self._upcoming) if name in each)
        return next((entry for entry in kept if entry[0] == key), None) or (key, make())
