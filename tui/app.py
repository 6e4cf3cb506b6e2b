"""The app holds the themes and the first screen. Everything else is in screens and panes."""

from collections.abc import Callable, Iterable
from typing import Any, ClassVar

from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.reactive import Reactive
from textual.screen import Screen
from textual.theme import Theme

from . import themes
from .screens.workspace import Workspace


class GraphEdit(App[str]):
    """It returns a sentence if the model could not be opened."""

    CSS_PATH = "app.tcss"
    TITLE = "graphedit"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", show=False)]

    # As defaults, because each one that is set afterwards makes Textual parse all its CSS again.
    theme = Reactive(themes.first)
    ansi_theme_dark = Reactive(themes.DARK_ANSI)
    ansi_theme_light = Reactive(themes.LIGHT_ANSI)

    def __init__(self, first: Callable[[], Screen[str | None]]) -> None:
        super().__init__()
        self._first = first

    @property
    def available_themes(self) -> dict[str, Theme]:
        return super().available_themes | themes.OURS

    def on_mount(self) -> None:
        # Not at once: until mounting ends, Textual renders frames and throws them away.
        self.call_later(lambda: self.push_screen(self._first(), self.exit))

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        if isinstance(screen, Workspace):
            yield from screen.commands()
        yield SystemCommand("Light or dark", "Switch between our two themes", self._switch_theme)
        yield from (
            command
            for command in super().get_system_commands(screen)
            if command.title in ("Theme", "Quit", "Screenshot")
        )

    async def action_quit(self) -> None:
        """Every way out asks about unsaved work."""
        if isinstance(self.screen, Workspace):
            self.screen.action_close()
        elif any(isinstance(screen, Workspace) for screen in self.screen_stack):
            await self.screen.dismiss(None)
        else:
            self.exit()

    def _switch_theme(self) -> None:
        self.theme = (themes.LIGHT if self.current_theme.dark else themes.DARK).name
