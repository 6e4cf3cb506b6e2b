"""Arguments that have a syntax of their own."""

import re
from collections.abc import Iterable

from ..graph.errors import UserError


def parse_shapes(given: Iterable[str]) -> dict[str, tuple[int, ...]]:
    shapes: dict[str, tuple[int, ...]] = {}
    for text in given:
        name, _, sizes = text.rpartition("=")
        numbers = re.split(r"\s*[,x×]\s*", sizes.strip(" []()"))
        if not name or not all(number.isdecimal() and int(number) for number in numbers):
            raise UserError(f'--shape "{text}" is not a name and positive sizes; write it as NAME=1,3,224,224.')
        shapes[name] = tuple(map(int, numbers))
    return shapes
