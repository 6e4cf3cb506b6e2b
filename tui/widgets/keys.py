"""The line of keys at the foot of a screen.

Textual's Footer has a widget for each key, and stops all painting while it rebuilds them after a change of focus.
"""

from rich.style import Style
from rich.text import Text
from textual import events
from textual.widget import Widget

from ...draw import palette


class KeyBar(Widget):
    ALLOW_SELECT = False

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, self._follow)

    def _follow(self, _screen: object) -> None:
        self.refresh()

    def render(self) -> Text:
        shown = {
            key: Text.assemble(
                (self.app.get_key_display(active.binding), f"bold {palette.ACCENT}"),
                f" {active.binding.description}",
                style=Style(dim=not active.enabled, meta={"key": key}),
            )
            for key, active in self.screen.active_bindings.items()
            if active.binding.show
        }
        for key in [key for key in reversed(shown) if key.isupper()]:  # a capital can be guessed from its small letter
            if sum(text.cell_len + 1 for text in shown.values()) > self.size.width + 1:
                del shown[key]
        keys = list(shown.values())
        roomy = sum(key.cell_len + 2 for key in keys) <= self.size.width + 2
        return Text("  " if roomy else " ", no_wrap=True).join(keys)

    def on_click(self, event: events.Click) -> None:
        if key := event.style.meta.get("key"):
            self.app.simulate_key(key)
