"""Files that people type, and the characters that web pages and word processors slip into them."""

import difflib
import unicodedata
from collections.abc import Collection
from pathlib import Path

from ..errors import UserError

_LOOKALIKES = {"Zs", "Zl", "Zp", "Cf", "Pi", "Pf", "Pd"}
"""Unicode's categories of spaces, invisible marks, curly quotes and dashes."""
_NAMES = {"\ufeff": "byte order mark"}
_TOO_MANY_TO_LIST = 40


def read_text(path: Path, kind: str) -> str:
    """`kind` is what the file is to the user, such as "recipe"."""
    try:
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise UserError(f"Cannot read the {kind} {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UserError(f"The {kind} {path} is not UTF-8 text; save it as UTF-8.") from None


def advice(word: str, known: Collection[str]) -> str:
    """To follow a message that `word` is not known."""
    if close := difflib.get_close_matches(word, known, 1) or difflib.get_close_matches(word.lower(), known, 1):
        return f"; the closest is {close[0]}"
    return f"; there are {', '.join(sorted(known))}" if len(known) < _TOO_MANY_TO_LIST else ""


def is_invisible(character: str) -> bool:
    return unicodedata.category(character) == "Cf"


def is_lookalike(character: str) -> bool:
    """Whether it is invisible, or passes for an ASCII character."""
    if character.isascii():
        return False
    plain = unicodedata.normalize("NFKC", character)
    return unicodedata.category(character) in _LOOKALIKES or plain.isascii() or character == "−"


def lookalike_advice(text: str) -> str:
    """A sentence to add to a message about this text, which names the first lookalike in it. Empty if it has none."""
    for character in filter(is_lookalike, text):
        name = _NAMES.get(character) or unicodedata.name(character).lower()
        return f" It has the character U+{ord(character):04X}, {name}; type that part again."
    return ""
