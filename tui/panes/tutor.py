"""The text of a step or a question, with a line below it that says what to do."""

from collections.abc import Callable, Sequence

from rich.console import Group, RenderableType
from rich.text import Text
from textual import events
from textual.containers import Vertical
from textual.widgets import Static

from ...draw.text import plain
from ...teach.question import Attempt
from .tab import Scroller

SIDE_BY_SIDE = 110
"""Columns. Below this the text stands above what it is about, so that both have the whole width."""
_NUMERIC = "0123456789.,;+-−*/×x·()[]= "


class Tutor(Vertical):
    """A lesson and practice both have one."""

    def __init__(self) -> None:
        self._text, self._prompt = Static(), Static(id="prompt")
        self.scroller = Scroller(self._text, id="prose")
        super().__init__(self.scroller, self._prompt, id="lesson")

    def write(self, title: str, body: Sequence[RenderableType], prompt: Text, to_end: bool) -> None:
        self.border_title = plain(title)
        self._text.update(Group(*body))
        self._prompt.update(prompt)
        (self.scroller.scroll_end if to_end else self.scroller.scroll_home)(animate=False)


def take_key(event: events.Key, attempt: Attempt | None, onward: Callable[[], None]) -> bool:
    """While a question is open, digits are its answer and not tabs. False if the key is not ours.

    Enter comes this way too: as a binding with priority, it would overtake the digits typed just before it.
    """
    letters = "abcdefgh"[: len(attempt.question.options)] if attempt else ""
    if event.key == "enter":
        onward()
    elif attempt is None or attempt.is_over:
        return False
    elif event.key == "backspace":
        attempt.erase()
    elif event.character and event.character in (letters + letters.upper() or _NUMERIC):
        attempt.type(event.character)
    else:
        return False
    event.stop()
    event.prevent_default()
    return True
