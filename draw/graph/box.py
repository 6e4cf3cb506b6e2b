"""One thing to draw, and the wires that it has."""

from collections.abc import Hashable
from enum import Enum, auto
from typing import NamedTuple

FOLDED = "⊞"


class Frame(Enum):
    BOX = auto()
    BARE = auto()
    """Just the text, with its wire below."""
    LINE = auto()
    """Just the text, with the label beside it."""


class Look(NamedTuple):
    title: str
    family: str
    lines: tuple[str, ...] = ()
    name: str = ""


class Box(NamedTuple):
    keys: tuple[Hashable, ...]
    """The nodes that it stands for; an input's name; or ("output", name)."""
    look: Look
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    label: str = ""
    """Written beside its outgoing wire."""
    frame: Frame = Frame.BOX
    sockets: str = ""
    """Where the order of the inputs matters: for each, its number."""
    stubs: tuple[str, ...] = ()
    """The inputs that are named instead of wired."""
