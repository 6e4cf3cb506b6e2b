"""Text from a model stays text: it is never markup, and never a control sequence."""

from rich.cells import cell_len, set_cell_size
from rich.style import Style
from rich.text import Text


def printable(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def key_hints(text: str, style: str = "") -> Text:
    """Such as "f forces it · escape ends it". On screen, a click on a part that begins with a key presses it."""
    parts = [plain(part) for part in text.split(" · ")]
    for part in parts:
        if len(key := part.plain.partition(" ")[0]) == 1 or key in ("enter", "escape", "space", "tab"):
            part.stylize(Style(meta={"key": key}))
    return Text(style=style).append_text(Text(" · ").join(parts))


def clipped(text: str, width: int) -> str:
    text = printable(text)
    return text if cell_len(text) <= width else set_cell_size(text, width - 1).rstrip() + "…"


def tail(name: str, width: int) -> str:
    """Names differ at their ends, so that is the part to keep."""
    name = printable(name)
    if cell_len(name) <= width:
        return name
    name = name[-width:]
    while name and cell_len(name) >= width:
        name = name[1:]
    return "…" + name


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def scaled(amount: int, unit: str = "") -> str:
    """Such as 2.1 M, or 1.5 kB."""
    for prefix, size in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if amount >= size:
            return f"{amount / size:.1f} {prefix}{unit}"
    return f"{amount} {unit}".rstrip()
