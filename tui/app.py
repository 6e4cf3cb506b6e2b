"""The app holds the themes and the first screen. Everything else is in screens and panes."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, ClassVar

from textual import events
from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.reactive import Reactive
from textual.screen import Screen
from textual.theme import Theme

from . import themes
from .screens.workspace import Workspace
from .widgets.keys import described_keys


class GraphEdit(App[str]):
    """It returns a sentence if the model could not be opened."""

    CSS_PATH = "app.tcss"
    TITLE = "graphedit"
    ALLOW_SELECT = False
    """Textual cannot see the text of our panes, and a selection of nothing would still take ctrl+c."""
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
        yield SystemCommand("Theme", "Choose among all themes", self._choose_theme)
        yield SystemCommand("Screenshot", "Save the screen as an SVG file", self.deliver_screenshot)
        yield SystemCommand("Quit", "Asks about unsaved steps", self.action_quit)
        # The keys too, so that the mouse reaches those that the line at the foot has no room for.
        for key, binding in described_keys(screen).items():
            words = f"{binding.description} {binding.tooltip}".strip()
            yield SystemCommand(self.get_key_display(binding), words, partial(self.simulate_key, key))
        if isinstance(screen, Workspace):
            yield from screen.tab_commands()

    async def on_event(self, event: events.Event) -> None:
        if self.screen_stack or not isinstance(event, events.InputEvent):  # Textual fails on a key as the app ends
            await super().on_event(event)

    def on_descendant_blur(self, event: events.DescendantBlur) -> None:
        """Textual leaves nothing in focus when a pane is hidden or a click misses, and then keys would do nothing."""
        if self.screen_stack and self.screen in event.widget.ancestors and self.app_focus and self.focused is None:
            self.screen.focus_next()

    def on_click(self, event: events.Click) -> None:
        if key := event.style.meta.get("key"):
            self.simulate_key(key)

    def action_command_palette(self) -> None:
        if len(self.screen_stack) > 1 and not self.screen.is_modal:
            self._offer(self.get_system_commands(self.screen), "Commands")

    async def action_quit(self) -> None:
        """Every way out asks about unsaved work."""
        if hasattr(self.screen, "action_close"):
            await self.screen.run_action("close")
        elif any(hasattr(screen, "action_close") for screen in self.screen_stack):
            self.screen.dismiss(None)
        else:
            self.exit()

    def _switch_theme(self) -> None:
        self.theme = (themes.LIGHT if self.current_theme.dark else themes.DARK).name

    def _choose_theme(self) -> None:
        names = sorted(self.available_themes)
        self._offer((SystemCommand(name, "", partial(setattr, self, "theme", name)) for name in names), "Theme")

    def _offer(self, commands: Iterable[SystemCommand], title: str) -> None:
        from .dialogs.commands import Commands

        def run(command: SystemCommand | None) -> None:
            if command:
                self.call_after_refresh(command.callback)  # a screenshot is not to show the palette

        self.push_screen(Commands(commands, title), run)
