"""Questions about a line of the maths, or about cells of a figure."""

import itertools
import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from ..maths.symbols import MEANINGS
from ..maths.term import Term
from ..passes.kit.notes import Derivation, Note, Remark
from .figures.figure import Cell, Figure
from .question import Question
from .slips import plainer, slips_in, written_parts


def is_whole(note: Note) -> bool:
    return isinstance(note, Derivation) and isinstance(value := note.term.value, int | float) and value % 1 == 0


def about_maths(asked: Derivation, earlier: Sequence[Derivation], taught: Collection[str] | None = None) -> Question:
    """With `taught`, the letters that the student has met, the working leaves out others or says what they mean."""
    formulas = [asked.term, *(note.term for note in earlier if note.topic == asked.topic)]
    kernel = next((int(part) for formula in formulas for part in formula.walk() if part.name == "k"), None)
    if taught is not None:
        asked = replace(asked, term=plainer(asked.term, taught, kernel))
    slips = {(value,): hint for value, hint in slips_in(asked.term, kernel).items()}
    names = _names_in(asked.term)
    lines = [*{note.name: note for note in earlier if note.name in names and note.topic == asked.topic}.values(), asked]
    working: list[Note] = [*lines]
    if taught is not None:
        letters = dict.fromkeys(name.rstrip("₀₁′") for line in lines for name in (line.name, *_names_in(line.term)))
        if new := [each for each in letters if each not in taught and each in MEANINGS]:
            working.append(Remark("", "", " · ".join(f"{each}: {re.split('[:;]', MEANINGS[each])[0]}" for each in new)))
    hint = f"Use {asked.name} = {asked.term.symbolic}."
    return Question((round(float(str(asked.term.value))),), working, slips=slips, hint=hint)


def together(parts: Sequence[Question], names: Sequence[str]) -> Question:
    """One question for several numbers. A slip may be made in any one of them, or in all that it can be made in."""
    if len(parts) == 1:
        return parts[0]
    answer = tuple(part.answer[0] for part in parts)
    choices = [
        [(right, ""), *((n[0], hint) for n, hint in part.slips.items())]
        for right, part in zip(answer, parts, strict=True)
    ]
    slips: dict[tuple[int, ...], str] = {}
    for choice in itertools.product(*choices):
        numbers, hints = zip(*choice, strict=True)
        if len({re.sub("[₀₁]", "", hint) for hint in hints if hint}) == 1:
            slips[numbers] = next(f"Look at {name}. {hint}" for name, hint in zip(names, hints, strict=True) if hint)
    working = [note for part in parts for note in part.working]
    return Question(answer, working, names=names, slips=slips, hint=" ".join(part.hint for part in parts))


def about_cells(figure: Figure, asked: Sequence[Cell]) -> Question:
    answer = tuple(round(cell.number) for cell in asked)
    working = [Remark("", "", line) for cell in asked[:4] for line in cell.says[:1]]
    slips: dict[tuple[int, ...], str] = {}
    if len(asked) == 1:
        family = figure.named(asked[0].name.partition("[")[0])
        for other in family[: family.index(asked[0])][-1:]:
            slips[(round(other.number),)] = f"That is {other.name}. Cells are counted from 0."
    for made in zip(*(cell.slips for cell in asked), strict=False):
        slips[tuple(round(value) for value, _ in made)] = made[0][1]
    slips.pop(answer, None)
    hint = "Find the cells that it comes from in the picture."
    solved = replace(figure, start=asked[0]) if asked[0].says else figure
    return Question(answer, working, slips=slips, hint=hint, figure=figure.concealed(asked), solved=solved)


def _names_in(formula: Term) -> list[str]:
    return [part.name for part in written_parts(formula) if part.name]
