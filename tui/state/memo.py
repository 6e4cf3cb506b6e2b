"""Work that is done again only when what it depends on has changed."""

from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


class Memo:
    """The latest value under each name, with the key that it was made for."""

    def __init__(self) -> None:
        self._latest: dict[str, tuple[object, Any]] = {}

    def __call__(self, name: str, key: object, make: Callable[[], T]) -> T:
        if name not in self._latest or self._latest[name][0] != key:
            self._latest[name] = key, make()
        return self._latest[name][1]
