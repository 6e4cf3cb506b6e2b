"""Reading an answer as people type it: `5`, `7-3+1`, `o = 5 rows`, `4 × 4`, `(4, 4)`, `b)`. Nothing is guessed."""

import math
import re
from collections.abc import Sequence
from fractions import Fraction

LONGEST = 200
"""Characters."""

_SIGNS = str.maketrans(
    dict.fromkeys("−–—‐‑－", "-")
    | dict.fromkeys("·⋅∗＊", "*")
    | dict.fromkeys("✕✖⨯", "×")
    | dict(zip("÷＋，（）＝′’₀₁", "/+,()=''01", strict=True))
    | dict.fromkeys("\u200b\ufeff")
)
_UNIT = re.compile(r"(?<=[\d)⌋])\s*(rows?|columns?|cells?|pixels?|px|weights?|channels?|taps?|nodes?|images?)$")
_LABEL = re.compile(r"([^\W\d][\w' ]*?)\s*[=:]\s*(.+)")
_TOKEN = re.compile(r"\d+\.\d+|\d+|floor|ceil|//|\S")
_BRACKETS = {"(": ")", "[": "]", "⌊": "⌋", "⌈": "⌉"}
_ROUNDING = {"⌊": math.floor, "floor": math.floor, "⌈": math.ceil, "ceil": math.ceil}


class Unreadable(Exception):
    """Its message says why, as a clause."""


def read_number(text: str) -> Fraction:
    """Of `o = 7 − 3 + 1 = 5`, the last side counts: it is what the student states."""
    *before, last = _UNIT.sub("", _tidied(text)).split("=")
    if any(re.search(r"[,;]|\b(or|and|not)\b|[<>!]$", side) for side in before):
        raise Unreadable("it is more than one number")
    return _Arithmetic(last).whole()


def read_numbers(text: str, count: int, names: Sequence[str] = ()) -> tuple[Fraction, ...]:
    """A shape or a list. Parts with labels, as in `W=5, H=4`, go by `names`."""
    if count == 1:
        return (read_number(text),)
    text = _tidied(text)
    if text.count("=") == 1 and not re.search("[,;]", text.partition("=")[0]):
        text = text.partition("=")[2]
    text = _unwrapped(_UNIT.sub("", text).strip())
    # The weakest separator that is there divides, so that `2×3, 4` is two numbers.
    for separator in (r"[,;]|\band\b", r"×|(?<![a-z])(?:x|by)(?![a-z])", r"\*", r"(?<=\d)\s+(?=-?\d)"):
        if len(parts := _split(text, separator)) > 1:
            break
    if len(parts) != count:
        raise Unreadable(f"{count} numbers are wanted, and it has {len(parts)}")
    return tuple(map(read_number, _in_order(parts, names)))


def read_choice(text: str, options: Sequence[str]) -> int:
    """By its letter, its words, or both."""
    text = _tidied(text)
    wordings = [_tidied(option.replace("`", "")) for option in options]
    letters = [chr(ord("a") + index) for index in range(len(options))]
    if text in wordings:
        return wordings.index(text)
    found = re.fullmatch(r"(?:option |answer )?[(\[]?([a-z])(?:[)\].:,]+\s*(.*)|\s+[-(]\s*(.*))?", text)
    if found and found[1] in letters:
        index, rest = letters.index(found[1]), found[2] or found[3] or ""
        others = [*wordings[:index], *wordings[index + 1 :]]
        if rest not in others and not re.match(r"((or|and)\s+)?\(?[a-z]\b\)?($|[,.]|\s+(or|and)\b)", rest):
            return index
    raise Unreadable(f"it is not one of the letters a to {letters[-1]}")


def _tidied(text: str) -> str:
    if len(text) > LONGEST:
        raise Unreadable("it is too long")
    return " ".join(text.translate(_SIGNS).lower().replace("`", "").split()).rstrip(".").strip('*_$"“” ').rstrip(".")


def _unwrapped(text: str) -> str:
    inner = text[1:-1]
    return inner if text[:1] + text[-1:] in ("()", "[]") and min(_depths(inner), default=0) >= 0 else text


def _depths(text: str) -> list[int]:
    depths = [0]
    for char in text:
        depths.append(depths[-1] + (char in _BRACKETS) - (char in _BRACKETS.values()))
    return depths


def _split(text: str, separator: str) -> list[str]:
    """Outside brackets only."""
    depths = _depths(text)
    cuts = [found.span() for found in re.finditer(separator, text) if not depths[found.start()]]
    starts, ends = [0, *(end for _, end in cuts)], [*(start for start, _ in cuts), len(text)]
    return [text[start:end].strip() for start, end in zip(starts, ends, strict=True)]


def _in_order(parts: list[str], names: Sequence[str]) -> list[str]:
    labelled = {found[1].replace("'", ""): found[2] for part in parts if (found := _LABEL.fullmatch(part))}
    if not labelled:
        return parts
    wanted = [_tidied(name).replace("'", "") for name in names]
    if sorted(labelled) != sorted(wanted):
        raise Unreadable(f"its labels are not {', '.join(names)}" if names else "it has labels")
    return [labelled[name] for name in wanted]


class _Arithmetic:
    """Sums, products, brackets and rounding, in exact fractions."""

    def __init__(self, text: str) -> None:
        self.tokens: list[str] = _TOKEN.findall(text)[::-1]

    def whole(self) -> Fraction:
        value = self._sum()
        if self.tokens:
            raise Unreadable("it is not one number, or a sum that gives one")
        return value

    def _take(self, *wanted: str) -> str:
        return self.tokens.pop() if self.tokens and self.tokens[-1] in wanted else ""

    def _sum(self) -> Fraction:
        value = self._product()
        while sign := self._take("+", "-"):
            value += self._product() * (1 if sign == "+" else -1)
        return value

    def _product(self) -> Fraction:
        value = self._atom()
        while (sign := self._take("*", "×", "x", "/", "//")) or self.tokens[-1:] == ["("]:
            other = self._atom()
            if "/" in sign and not other:
                raise Unreadable("it divides by zero")
            value = value / other if sign == "/" else Fraction(value // other) if sign == "//" else value * other
        return value

    def _atom(self) -> Fraction:
        if sign := self._take("+", "-"):
            return self._atom() * (1 if sign == "+" else -1)
        function = self._take("floor", "ceil")
        if opening := self._take(*_BRACKETS):
            value = self._sum()
            if not self._take(_BRACKETS[opening]):
                raise Unreadable("a bracket is not closed")
            rounded = _ROUNDING.get(function or opening)
            return Fraction(rounded(value)) if rounded else value
        if function or not self.tokens or not self.tokens[-1][0].isdecimal():
            raise Unreadable("it is not a number, or a sum that gives one")
        return Fraction(self.tokens.pop())
