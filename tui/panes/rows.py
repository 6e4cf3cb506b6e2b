"""A list with a cursor that draws only the rows in view, so its length does not matter."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip


class Row(NamedTuple):
    key: Any
    """None for a row that the cursor skips."""
    text: Callable[[int], Text]
    """Given the width."""


def fixed(key: Any, text: Text) -> Row:
    def written(_width: int) -> Text:
        return text

    return Row(key, written)


class Rows(ScrollView, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)", show=False),
        Binding("down,j", "move(1)", show=False),
        Binding("pageup", "move(-10)", show=False),
        Binding("pagedown", "move(10)", show=False),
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
        self.always_lit = False
        """Whether the cursor shows without the focus, as under a search field."""
        self.fill(rows)

    @property
    def key(self) -> Any:
        return self.rows[self.cursor].key if self.cursor < len(self.rows) else None

    def fill(self, rows: Sequence[Row], key: Any = None) -> None:
        """The cursor goes to `key`, or stays with its row."""
        key, self.rows = self.key if key is None else key, rows
        places = [index for index, row in enumerate(rows) if row.key is not None]
        before = self.cursor
        self.cursor = next((index for index in places if rows[index].key == key), places[0] if places else 0)
        self.virtual_size = Size(0, len(rows))
        if self.is_mounted and self.cursor != before:
            self.call_after_refresh(self._follow)
        self.refresh()

    def render_line(self, y: int) -> Strip:
        index, width = y + self.scroll_offset.y, self.scrollable_content_region.width
        text = self.rows[index].text(width).copy() if index < len(self.rows) else Text()
        text.truncate(width, overflow="ellipsis", pad=True)
        if index == self.cursor and self.key is not None and (self.has_focus or self.always_lit):
            text = Text(text.plain, "reverse")
        # Joining turns the text's own style into a span, which is all that `render` looks at.
        return Strip(Text().join([text]).render(self.app.console), width).apply_style(self.rich_style)

    def action_move(self, by: int) -> None:
        onward = range(self.cursor + 1, len(self.rows)) if by > 0 else range(self.cursor - 1, -1, -1)
        if places := [index for index in onward[: 4 * abs(by)] if self.rows[index].key is not None][: abs(by)]:
            self._go(places[-1])

    def action_choose(self) -> None:
        if self.key is not None:
            self.post_message(self.Chosen(self.key))

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if (
            offset is not None
            and (index := offset.y + self.scroll_offset.y) < len(self.rows)
            and self.rows[index].key is not None
        ):
            self._go(index)
            self.action_choose()

    def on_focus(self) -> None:
        self.refresh()

    def on_blur(self) -> None:
        self.refresh()

    def _go(self, index: int) -> None:
        self.cursor = index
        self._follow()
        self.refresh()
        self.post_message(self.Moved(self.key))

    def _follow(self) -> None:
        self.scroll_to_region(Region(0, max(self.cursor - 1, 0), 1, 3), animate=False, immediate=True)
