"""The line of keys at the foot of a screen.

Textual's Footer has a widget for each key, and stops all painting while it rebuilds them after a change of focus.
"""

from typing import Any

from rich.style import Style
from rich.text import Text
from textual.binding import Binding
from textual.screen import Screen
from textual.widget import Widget

from ...draw import palette

MENU = "ctrl+p"
STAYING = (MENU, "question_mark", "q")


def described_keys(screen: Screen[Any]) -> dict[str, Binding]:
    """Our own that work now, one for each action."""
    first: dict[str, tuple[str, Binding]] = {}
    for key, active in screen.active_bindings.items():
        if active.binding.description[:1].islower() and active.node is not screen.app:  # Textual's have a capital
            first.setdefault(active.binding.action, (key, active.binding))
    return dict(first.values())


class KeyBar(Widget):
    """A click on a key presses it. The menu has those that do not fit."""

    _shown: tuple[Binding, ...] = ()

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, self._follow)

    def _follow(self, _screen: object) -> None:
        if (shown := tuple(each for each in described_keys(self.screen).values() if each.show)) != self._shown:
            self._shown = shown
            self.refresh()

    def render(self) -> Text:
        shown = {
            key: _label(key, self.app.get_key_display(binding), binding.description)
            for key, binding in described_keys(self.screen).items()
            if binding.show
        }
        shown[MENU] = _label(MENU, "^p", "menu")
        spare = [key for key in reversed(shown) if key not in STAYING]
        for key in sorted(spare, key=lambda key: not key.isupper()):  # a capital can be guessed from its small letter
            if sum(text.cell_len + 1 for text in shown.values()) > self.size.width + 1:
                del shown[key]
        keys = list(shown.values())
        roomy = sum(key.cell_len + 2 for key in keys) <= self.size.width + 2
        return Text("  " if roomy else " ", no_wrap=True).join(keys)


def _label(key: str, sign: str, words: str) -> Text:
    return Text.assemble((sign, f"bold {palette.ACCENT}"), f" {words}", style=Style(meta={"key": key}))
