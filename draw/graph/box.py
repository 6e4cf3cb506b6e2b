"""One thing to draw, and the wires that it has."""

from collections.abc import Hashable
from enum import Enum, IntEnum, auto
from typing import NamedTuple

FOLDED = "⊞"


class Frame(Enum):
    """What is drawn around a box's text."""

    BOX = auto()
    BARE = auto()
    """Just the text, with its wire below."""
    LINE = auto()
    """Just the text, with the label beside it."""


class Ink(IntEnum):
    """What a piece of text is, which decides its colour."""

    WIRE = auto()
    LABEL = auto()
    FRAME = auto()
    TITLE = auto()
    DETAIL = auto()
    NAME = auto()
    BAR = auto()
    MATCH = auto()
    VIOLATION = auto()


Row = tuple[tuple[str, Ink], ...]


class Look(NamedTuple):
    """What a box says."""

    title: str
    family: str
    lines: tuple[str, ...] = ()
    name: str = ""
    rows: tuple[Row, ...] = ()
    """In place of the title, lines and name, where a line has several colours."""

    @property
    def written(self) -> tuple[Row, ...]:
        lines = [(self.title, Ink.TITLE), *((line, Ink.DETAIL) for line in self.lines)]
        return self.rows or tuple((line,) for line in lines + [(self.name, Ink.NAME)] * bool(self.name))


class Box(NamedTuple):
    """It has no place yet: the layout gives it one."""

    keys: tuple[Hashable, ...]
    """The nodes or the block that it stands for; an input's name; or ("output", name)."""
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
