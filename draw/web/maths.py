"""Workings in MathML, and Markdown whose formulas are MathML too."""

import re
from collections.abc import Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from ...passes.kit.notes import Derivation, Note, Remark
from ..maths import without_repeats
from .markup import Html, joined, tag
from .mathml import MATHML

_NAME = r"[A-Za-zα-ω][₀-₉]*′*(?![A-Za-z_.(])"
_PIECE = re.compile(rf"(?P<name>{_NAME})|(?P<number>−?\d+(?:\.\d+)?)|(?P<sign>[-+−·×/=≤≥<>()\[\]⌊⌋⌈⌉,])| ")


def maths_html(notes: Sequence[Note], labels: bool = True) -> Html:
    """Rows of cells are left out: a page has the taps in their place."""
    rows: list[Html] = []
    topic = None
    for note in without_repeats([note for note in notes if isinstance(note, Derivation | Remark)]):
        text = _equation(note) if isinstance(note, Derivation) else note.text if isinstance(note, Remark) else ""
        label = tag("dt", tag("b", note.topic) if note.topic != topic else "", f" {note.what}") if labels else ""
        rows.append(tag("div", label, tag("dd", text)))
        topic = note.topic
    return tag("dl", *rows, class_="maths") if rows else Html()


def _equation(note: Derivation) -> Html:
    """Each side is a formula of its own, so that a line breaks only before an equals sign."""
    term = note.term
    result = MATHML.spell_number(term.result) if term.result else ""
    formula, with_numbers = term.written(MATHML), term.written(MATHML, numbers=True)
    forms = {term.symbolic: formula, term.substituted: with_numbers, term.result: result}
    sides = [MATHML.spell_name(note.name), *(f'<mo form="infix">=</mo>{forms[step]}' for step in term.working)]
    first, *rest = [sides[0] + "".join(sides[1:2]), *sides[2:]]
    formulas = (tag("math", Html(side), displaystyle="true") for side in (first, *rest))
    return joined(*formulas, tag("small", note.remark) if note.remark else "")


def prose_html(text: str) -> Html:
    """Its own HTML stays text, and an image is not fetched."""
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")
    markdown.add_render_rule("code_inline", _code)
    return Html(markdown.render(text))


def _code(_renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    """A span of single letters, numbers and signs is a formula."""
    text = tokens[index].content
    pieces = list(_PIECE.finditer(text))
    if "".join(piece[0] for piece in pieces) != text or re.search(r"\w \w", text):
        return tag("code", text)
    return tag("math", *map(_spelled, pieces))


def _spelled(piece: re.Match[str]) -> Html:
    if piece["name"]:
        return Html(MATHML.spell_name(piece[0]))
    if piece["sign"]:
        return tag("mo", piece[0].replace("·", "⋅"), stretchy="false")
    return tag("mn", piece[0]) if piece["number"] else Html()
