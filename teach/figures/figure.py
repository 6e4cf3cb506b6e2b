"""A figure is grids of cells, in which a cell knows the cells that it comes from and the sum that gives it.

That is all that a renderer needs to follow a pointer, so neither the screen nor a page computes anything.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, StrEnum, auto

from ..by_hand import written


class Tone(StrEnum):
    """What a cell is. Each renderer has a colour for it."""

    PLAIN = auto()
    QUIET = auto()
    WEIGHT = auto()
    OWN_PAD = auto()
    FILL = auto()
    COPY = auto()
    CROPPED = auto()
    WRONG = auto()
    A = auto()
    B = auto()
    C = auto()
    D = auto()
    E = auto()
    F = auto()

    @staticmethod
    def of_class(number: int) -> Tone:
        """For phases, groups and channels."""
        return (Tone.A, Tone.B, Tone.C, Tone.D, Tone.E, Tone.F)[number % 6]


SIGNS = {Tone.OWN_PAD: "◇", Tone.FILL: "○", Tone.COPY: "△", Tone.CROPPED: "⊘"}
"""So that these can be told apart without colour."""


class Role(Enum):
    """What a cell gives away while a question is open."""

    GIVEN = auto()
    WORKING = auto()
    """Its number is hidden."""
    RESULT = auto()
    """So is the cell, unless the question is about a number in the picture."""


@dataclass(eq=False)
class Cell:
    """Cells are equal only to themselves."""

    value: float | str
    tone: Tone = Tone.PLAIN
    role: Role = Role.GIVEN
    name: str = ""
    """Such as `y[3]`, by which a lesson asks for it."""
    sources: Sequence[Cell] = ()
    """What lights up with it."""
    says: Sequence[str] = ()
    """Lines for below the figure. Only a cell that has some can be pointed at."""
    slips: Sequence[tuple[float, str]] = ()
    """What a student may get instead, each with a hint."""

    @property
    def number(self) -> float:
        """A dot stands for 0."""
        return 0 if isinstance(self.value, str) else self.value

    @property
    def text(self) -> str:
        return self.value if isinstance(self.value, str) else written(self.value)


Row = Sequence[Cell | None]


@dataclass(frozen=True)
class Grid:
    """An empty row is a rule between two parts."""

    title: str
    rows: Sequence[Row]
    labels: Sequence[str] = ()
    """For each row."""
    heads: Sequence[str] = ()
    """For each column."""
    note: str = ""
    """Behind the title: a size, which a question hides with the results."""

    @staticmethod
    def table(title: str, rows: Iterable[tuple[str, Row]], heads: Sequence[str] = ()) -> Grid:
        labels, cells = zip(*rows, strict=True)
        return Grid(title, cells, labels, heads)

    @property
    def columns(self) -> int:
        return max(map(len, self.rows), default=0)

    @property
    def cells(self) -> Iterator[Cell]:
        return (cell for row in self.rows for cell in row if cell)


RULE: tuple[str, Row] = ("", ())


@dataclass(frozen=True)
class Figure:
    """Its parts stand side by side, and wrap where they must. A text among them is a sign, such as an arrow."""

    parts: Sequence[Grid | str]
    key: Mapping[Tone, str] = field(default_factory=dict[Tone, str])
    """What the tones mean. Those that no cell has are left out."""
    start: Cell | None = None
    """The cell that is pointed at first, and on paper."""
    remark: str = ""

    @property
    def grids(self) -> list[Grid]:
        return [part for part in self.parts if isinstance(part, Grid)]

    @property
    def cells(self) -> list[Cell]:
        return [cell for grid in self.grids for cell in grid.cells]

    @property
    def legend(self) -> dict[Tone, str]:
        used = {cell.tone for cell in self.cells}
        return {tone: meaning for tone, meaning in self.key.items() if tone in used}

    def named(self, name: str) -> list[Cell]:
        """`y[3]` is one cell, and `y` all of them."""
        name = name.replace(" ", "").replace("'", "′")
        return [cell for cell in self.cells if cell.name and name in (cell.name, cell.name.partition("[")[0])]

    def concealed(self, asked: Collection[Cell] = ()) -> Figure:
        """As it is shown beside a question."""

        def hidden(cell: Cell) -> Cell:
            text = "?" if cell in asked else cell.value if cell.role is Role.GIVEN else ""
            is_clue = cell.role is not Role.GIVEN and cell.tone in (Tone.WEIGHT, Tone.QUIET)
            return Cell(text, Tone.PLAIN if is_clue else cell.tone)

        def row(cells: Row) -> Row:
            if not asked and any(cell and cell.role is Role.RESULT for cell in cells):
                return [Cell("?", Tone.QUIET), Cell("…", Tone.QUIET)]
            return [cell and hidden(cell) for cell in cells]

        def grid(shown: Grid) -> Grid:
            roles = {cell.role for cell in shown.cells}
            if asked or Role.RESULT not in roles:
                return replace(shown, rows=[row(cells) for cells in shown.rows])
            if roles == {Role.RESULT}:
                return Grid(shown.title, [[Cell("?", Tone.QUIET)]])
            return Grid(shown.title, [row(cells) for cells in shown.rows], shown.labels)

        return Figure([grid(part) if isinstance(part, Grid) else part for part in self.parts], self.key)


def shifted(by: int, cells: Iterable[Cell | None], step: int = 1) -> list[Cell | None]:
    """A row that begins `by` columns in, with its cells `step` apart."""
    spread = [each for cell in cells for each in (*[None] * (step - 1), cell)][step - 1 :]
    return [*[None] * by, *spread]


def summed(
    name: str,
    pairs: Sequence[tuple[Cell, Cell]],
    tone: Tone = Tone.PLAIN,
    role: Role = Role.RESULT,
    bias: Cell | None = None,
) -> Cell:
    """The cell that is a sum of products, each an input cell times a weight."""
    added = [bias] if bias else []
    total = sum(float(a.value) * float(b.value) for a, b in pairs) + sum(float(cell.value) for cell in added)
    terms = ["·".join(written(float(cell.value), True) for cell in term) for term in (*pairs, *zip(added))]
    line = f"{name} = {' + '.join(terms)} = {written(total)}" if terms else f"{name} = 0: nothing reaches it"
    slips: list[tuple[float, str]] = []
    if len(pairs) > 1:
        slips += [(total - a.number * b.number, f"Did you miss a product? There are {len(pairs)}.") for a, b in pairs]
        crossed = sum(a.number * b.number for (a, _), (_, b) in zip(pairs, reversed(pairs), strict=True))
        slips.append((crossed + sum(cell.number for cell in added), "Did you take the taps in the wrong order?"))
    return Cell(total, tone, role, name, [*(cell for pair in pairs for cell in pair), *added], [line], slips)


def numbered(count: int, first: int = 0) -> list[str]:
    """Column heads from 0, beginning at column `first`."""
    return [""] * first + [str(number) for number in range(count)]
