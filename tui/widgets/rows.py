"""A list with a cursor that draws only the rows in view, so its length does not matter."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple

from rich.console import Console
from rich.segment import Segment
from rich.style import StyleType
from rich.text import Span, Text
from textual import events
from textual.binding import Binding, BindingType
from textual.message import Message

from .lines import Line, Scrolled


class Row(NamedTuple):
    key: Any
    """None for a row that the cursor skips."""
    text: Callable[[int], Text]
    """Given the width."""


def fixed(key: Any, text: Text) -> Row:
    def written(_width: int) -> Text:
        return text

    return Row(key, written)


class Rows(Scrolled, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)", show=False),
        Binding("down,j", "move(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
        Binding("home", "end(False)", show=False),
        Binding("end", "end(True)", show=False),
        Binding("enter", "choose", show=False),
    ]

    @dataclass
    class Moved(Message):
        key: Any

    @dataclass
    class Chosen(Message):
        key: Any

    def __init__(self, rows: Sequence[Row] = (), id: str | None = None) -> None:
        super().__init__(id=id)
        self.rows: Sequence[Row] = ()
        self.cursor = 0
        self._follows_cursor = False
        self.always_lit = False
        """Whether the cursor shows without the focus, as under a search field."""
        self.fill(rows)

    @property
    def key(self) -> Any:
        return self.rows[self.cursor].key if self.cursor < len(self.rows) else None

    def fill(self, rows: Sequence[Row], key: Any = None) -> None:
        """The cursor goes to `key`, or stays with its row."""
        stays = key is None or key == self.key
        key, self.rows = self.key if stays else key, rows
        places = [index for index, row in enumerate(rows) if row.key is not None]
        before = self.cursor
        self.cursor = next((index for index in places if rows[index].key == key), places[0] if places else 0)
        if stays and key is not None and self.key == key:
            self.top += self.cursor - before  # rows came or went above it
        else:
            self._follows_cursor |= self.cursor != before
        self.redraw()

    def visible_lines(self, width: int, height: int) -> list[Line]:
        if self._follows_cursor and height:
            self._follows_cursor = False
            self.top = min(max(self.top, self.cursor + 2 - height), self.cursor - (height > 2))
        in_view = self.window(height, len(self.rows))
        if len(self.rows) <= height:
            return [self._line(index, width) for index in in_view]
        return self.with_bar([self._line(index, width - 1) for index in in_view])

    def action_move(self, by: int) -> None:
        onward = range(self.cursor + 1, len(self.rows)) if by > 0 else range(self.cursor - 1, -1, -1)
        stops = (index for index in onward if self.rows[index].key is not None)
        if places := list(itertools.islice(stops, abs(by))):
            self._go(places[-1])

    def action_page(self, pages: int) -> None:
        self.action_move(pages * max(self.size.height - 2, 1))

    def action_end(self, last: bool) -> None:
        self.action_move(len(self.rows) if last else -len(self.rows))

    def action_choose(self) -> None:
        if self.key is not None:
            self.post_message(self.Chosen(self.key))

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is None or self.is_on_bar(event):
            return
        if (index := offset.y + self.top) < len(self.rows) and self.rows[index].key is not None:
            self._go(index)
            self.action_choose()

    def watch_has_focus(self, _has_focus: bool) -> None:
        super().watch_has_focus(_has_focus)
        self.redraw()

    def _go(self, index: int) -> None:
        self.cursor, self._follows_cursor = index, True
        self.redraw()
        self.post_message(self.Moved(self.key))

    def _line(self, index: int, width: int) -> Line:
        if index >= len(self.rows):
            return [Segment(" " * width)]
        text = self.rows[index].text(width)
        if index == self.cursor and self.key is not None and (self.has_focus or self.always_lit):
            text = Text(text.plain, "reverse")
        return _rendered(text.plain, text.style, tuple(text.spans), width, self.app.console)


@lru_cache(maxsize=512)
def _rendered(words: str, style: StyleType, spans: tuple[Span, ...], width: int, console: Console) -> Line:
    text = Text(words, style, spans=list(spans))
    text.truncate(width, overflow="ellipsis", pad=True)
    # Joining turns the text's own style into a span, which is all that `render` looks at.
    return list(Text().join([text]).render(console))
