"""Where the cursor goes from a box."""

from collections.abc import Hashable

from .picture import Picture

REACH = 12
"""Rows above and below in which to look for a neighbour."""


def along_wire(picture: Picture, key: Hashable, down: bool) -> Hashable:
    """To the nearest connected box, and of those in one row to the one that is most in line."""
    if picture.is_column:
        keys = list(picture.keys_between(0, picture.height))
        return keys[max(0, min(keys.index(key) + (1 if down else -1), len(keys) - 1))]
    boxes = picture.users(key) if down else picture.sources(key)
    ways = {box.keys[0]: _offset(picture, key, box.keys[0]) for box in boxes}
    return min(
        ways, key=lambda other: (abs(ways[other][1]) + REACH * bool(ways[other][0]), abs(ways[other][0])), default=key
    )


def sideways(picture: Picture, key: Hashable, right: bool) -> Hashable:
    if (here := picture.find(key)) is None:
        return key
    ways = {other: _offset(picture, key, other) for other in picture.keys_between(here.y - REACH, here.y + REACH)}
    beyond = [other for other, (x, _) in ways.items() if (x > 0 if right else x < 0)]
    return min(beyond, key=lambda other: abs(ways[other][0]) + 10 * abs(ways[other][1]), default=key)


def through_stubs(picture: Picture, key: Hashable) -> list[Hashable]:
    """The far ends of a box's stubs, or in a column of its wires that skip."""
    box = picture.box(key)
    if picture.is_column:
        beside = {along_wire(picture, key, down) for down in (False, True)}
        ends = dict.fromkeys(each.keys[0] for each in picture.sources(key) + picture.users(key))
        return [end for end in ends if end not in beside]
    sources = [source for name, source in zip(box.inputs, picture.sources(key), strict=True) if name in box.stubs]
    users = [user for user in picture.users(key) if set(user.stubs) & set(box.outputs)]
    return list(dict.fromkeys(each.keys[0] for each in sources + users))


def _offset(picture: Picture, start: Hashable, end: Hashable) -> tuple[int, int]:
    a, b = picture.find(start), picture.find(end)
    assert a and b
    return b.x + b.width // 2 - a.x - a.width // 2, b.y - a.y
