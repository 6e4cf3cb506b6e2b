"""The app holds the themes and the first screen. Everything else is in screens and panes."""

import os
from collections.abc import Callable, Iterable
from typing import Any, ClassVar

from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import Screen

from . import theme
from .screens.workspace import Workspace


class GraphEdit(App[str]):
    """It returns a sentence if the model could not be opened."""

    CSS_PATH = "app.tcss"
    TITLE = "graphedit"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", show=False)]

    def __init__(self, first: Callable[[], Screen[str | None]]) -> None:
        super().__init__()
        self._first = first
        self.register_theme(theme.DARK)
        self.register_theme(theme.LIGHT)
        wanted = os.environ.get("TEXTUAL_THEME", "")
        self.theme = wanted if wanted in self.available_themes else theme.DARK.name

    def on_mount(self) -> None:
        self.ansi_theme_dark, self.ansi_theme_light = theme.DARK_ANSI, theme.LIGHT_ANSI
        self.push_screen(self._first(), self.exit)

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
        self.theme = (theme.LIGHT if self.current_theme.dark else theme.DARK).name
