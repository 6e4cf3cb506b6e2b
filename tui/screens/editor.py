"""The main screen: a model from a file, with its rewrites and its history.

What the first picture does not need, such as the passes, is imported once that is on screen.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from rich.text import Text
from textual import events
from textual.app import SystemCommand
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.widget import Widget

from ...draw import palette
from ...draw.graph.outline import outline_scope
from ...draw.graph.picture import Picture
from ...draw.text import printable
from ...graph.analysis.facts import Facts
from ...graph.io import files
from ...graph.io.excerpt import excerpt
from ...graph.io.external import missing_data
from ...graph.io.watch import FileWatch
from ...session.check.worker import Worker
from ...session.shapes import Shapes, fitting, with_shapes
from ..panes.graph import GraphPane
from ..panes.history import HistoryPane
from ..panes.rewrites import Rewrites
from ..state.driver import Refused
from ..state.snapshot import TAB_NAMES, GraphContent, Snapshot
from .workspace import Workspace

if TYPE_CHECKING:
    from ...session.journal import LeftOver
    from ..state.editor_state import EditorState
    from .editor_commands import EditorCommands

HEAD_START = 0.4
"""Seconds."""
LOWEST_BOX = 3
"""Rows."""
SMALL = 100
"""Columns."""
ROOMY = 150
"""Columns. From here on the graph's pane is wide enough for the overview as it is."""


class Options(NamedTuple):
    output: Path | None = None
    shapes: Shapes | None = None
    plugins: tuple[Path, ...] = ()
    target: str = ""


class Editor(Workspace):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab", "focus_other(1)", show=False),
        Binding("shift+tab", "focus_other(-1)", show=False),
        Binding("v", "overview", "overview"),
        Binding("x", "apply_in_block(False)", "apply a pass to this box", show=False, priority=True),
        Binding("X", "apply_in_block(True)", "apply a pass to all its copies", show=False, priority=True),
        Binding("n", "step(1)", "next", tooltip="match"),
        Binding("N", "step(-1)", "previous match", show=False),
        Binding("a", "apply(False)", "apply"),
        Binding("A", "apply(True)", "all", tooltip="matches of this pass"),
        Binding("u", "travel(-1)", "undo"),
        Binding("U", "travel(1)", "redo"),
        Binding("slash", "find", "find", priority=True),
        Binding("e", "edit", "edit", priority=True),
        Binding("s", "save", "save", priority=True),
        Binding("m", "colour", show=False),
        Binding("M", "time", show=False),
        Binding("t", "compile", show=False, priority=True),
        Binding("T", "repair", show=False),
        Binding("question_mark", "help", "help"),
        Binding("q", "close", "quit"),
    ]
    FOLDS_INTO_TABS = ("rewrites", "history")

    @dataclass
    class FoundJournal(Message):
        left_over: LeftOver

    def __init__(self, path: Path, options: Options) -> None:
        super().__init__()
        self.path, self.options = path, options
        self._wants_side = False
        self._level: tuple[str, ...] = ()
        self.driver.open(partial(self._load, self.app.size.height), HEAD_START)

    def own_panes(self) -> list[Widget]:
        self.rewrites, self.history = Rewrites(), HistoryPane()
        return [self.rewrites, self.history]

    def heading(self) -> Text:
        snapshot = self.snapshot
        text = Text.assemble(
            (" graphedit · " if not self.narrow else " ", palette.QUIET), (printable(self.path.name), palette.STRONG)
        )
        if snapshot is None:
            return text.append(" · opening…", palette.QUIET)
        if snapshot.modified:
            state = " (modified)" if snapshot.journalled else " (modified, and not safe from a crash until saved)"
            text.append(state, palette.CAUTION)
        text.append(f" · {snapshot.summary}", palette.QUIET)
        if snapshot.target:
            text.append(f" · {printable(snapshot.target)}", palette.ACCENT)
        return text

    def commands(self) -> Iterator[SystemCommand]:
        commands = self._commands
        for title, about, command in (
            ("Target", "Mark what a backend rejects, and offer the repairs", commands.choose_target),
            ("Compile", "Run the target's real compiler, and mark the nodes that it fails on", commands.compile),
            ("Tidy", "Run the passes that only simplify, as one step", commands.tidy),
            ("Save as", "Save the model under another name", commands.save_as),
            ("Save recipe", "Write the history as a file that can be replayed", commands.save_recipe),
            ("Replay recipe", "Take the steps of a recipe", commands.replay_recipe),
        ):
            yield SystemCommand(title, about, partial(self._run, command))
        yield SystemCommand("Repair", "Repair all that the target or its compiler rejects", self.action_repair)
        yield SystemCommand("Profile", "Colour the graph by time, MACs or weights", self.action_colour)
        yield SystemCommand("Diff", "Show what has changed since opening", lambda: self._compare(0))

    def show(self, snapshot: Snapshot) -> None:
        if snapshot.graph.trail != self._level:
            self._level, self._wants_side = snapshot.graph.trail, False
        super().show(snapshot)
        self._make_room()
        self.rewrites.show(snapshot)
        self.history.show(snapshot)

    def on_refused(self, event: Refused) -> None:
        if event.opening:
            event.prevent_default()
            self.end(event.text)

    def action_overview(self) -> None:
        progress = self.driver.progress("finding blocks")
        self.driver.send(lambda state: (state.end_showing(), state.navigation.toggle_overview(progress)))
        self.set_focus(self.graph)

    def action_apply_in_block(self, all_copies: bool) -> None:
        if self.snapshot:
            self._run(partial(self._commands.apply_in_block, all_copies))

    def open_tab(self, name: str, focus: bool = False) -> None:
        """On a small screen, a tab that is given the keys is given the graph's room too."""
        if focus and self.has_class("zoomed") and not self._side.has_class("chosen"):
            self.action_zoom()
        super().open_tab(name, focus)
        if focus or name not in TAB_NAMES:
            self._widen(name in TAB_NAMES and self.size.width < SMALL and not self.has_class("zoomed"))

    def side_hint(self) -> str:
        if self.has_class("widened"):
            return "escape shows the graph"
        return f"{TAB_NAMES.index(self.tab) + 1} widens" if self.tab in TAB_NAMES and self.size.width < SMALL else ""

    def on_resize(self, event: events.Resize) -> None:
        self._widen(self.has_class("widened") and event.size.width < SMALL)
        self._make_room()

    def set_focus(self, widget: Widget | None, scroll_visible: bool = True, from_app_focus: bool = False) -> None:
        if widget and widget.id == "graph":
            self._widen(False)
        super().set_focus(widget, scroll_visible, from_app_focus)

    def action_focus_other(self, by: int) -> None:
        self._widen(False)
        (self.focus_next if by > 0 else self.focus_previous)()

    def action_tab(self, index: int) -> None:
        self._make_room(for_side=True)
        super().action_tab(index)

    def action_apply(self, whole_pass: bool) -> None:
        self._make_room(for_side=True)
        super().action_apply(whole_pass)

    def action_force(self) -> None:
        self._make_room(for_side=True)
        super().action_force()

    def on_key(self, event: events.Key) -> None:
        if event.key == "tab":
            self._make_room(for_side=True)

    def on_screen_resize(self) -> None:
        self._make_room()

    def action_leave(self) -> None:
        if self.narrow and self._wants_side and self.graph.picture.is_column and not self.has_class("zoomed"):
            self.driver.cancel()
            self.set_focus(self.graph)
            self._make_room(for_side=False)
        else:
            super().action_leave()

    def action_step(self, by: int) -> None:
        self.driver.send(lambda state: state.step(by))

    def on_graph_pane_resized(self, event: GraphPane.Resized) -> None:
        self.driver.send(lambda state: setattr(state.block_drawer, "room", event.room))

    def on_rewrites_selected(self, event: Rewrites.Selected) -> None:
        self.driver.send(lambda state: state.select(*event.place))

    def on_rewrites_pointed(self, event: Rewrites.Pointed) -> None:
        self.driver.send(lambda state: state.navigation.go_to(event.node))

    def on_history_pane_jumped(self, event: HistoryPane.Jumped) -> None:
        self.driver.send(lambda state: state.jump(event.position))

    def on_history_pane_compared(self, event: HistoryPane.Compared) -> None:
        self._compare(event.position)

    def on_history_pane_timed(self, event: HistoryPane.Timed) -> None:
        self._time(lambda state: state.timing.time_step(event.position))

    def action_colour(self) -> None:
        self._time(lambda state: state.timing.colour())

    def action_time(self) -> None:
        self._time(lambda state: state.timing.time_match(state.selection.current(search=True)))

    def action_compile(self) -> None:
        if self.snapshot:
            self._make_room(for_side=True)
            self._run(self._commands.compile)

    def action_repair(self) -> None:
        self.driver.send(lambda state: state.repair(self.driver.progress("repairing", "the steps so far stay")))

    def action_find(self) -> None:
        self._commands.find()

    def action_edit(self) -> None:
        if self.snapshot:
            self._run(self._commands.edit)

    def action_save(self) -> None:
        if self.snapshot:
            self._run(self._commands.save)

    def action_close(self) -> None:
        self.driver.cancel()
        if self.snapshot:
            self._run(self._commands.close)
        else:
            self.end()

    def on_editor_found_journal(self, event: FoundJournal) -> None:
        self.run_worker(self._commands.offer_journal(event.left_over), group="journal", exit_on_error=False)

    @cached_property
    def _commands(self) -> EditorCommands:
        from .editor_commands import EditorCommands

        return EditorCommands(self, self.path, self.options.output)

    def _run(self, command: Callable[[], Awaitable[object]]) -> None:
        """One at a time: cancelling a command would leave its dialog open, with nobody to answer to."""

        async def run() -> None:
            await command()

        if self.is_active:
            self.run_worker(run, group="dialog", exclusive=True, exit_on_error=False)

    def _widen(self, widened: bool) -> None:
        self.set_class(widened, "widened")
        self._entitle_side()

    def _make_room(self, for_side: bool | None = None) -> None:
        """The overview's boxes are wide. On a narrow screen they have it all, until a tab or a step is asked for."""
        self._wants_side = self._wants_side if for_side is None else for_side
        is_cramped = self.graph.picture.is_column and self.size.width < ROOMY
        in_use = self._wants_side or self._side.has_focus_within
        self.set_class(is_cramped and not (self.narrow and in_use), "blocks")

    def _compare(self, position: int) -> None:
        self.driver.send(lambda state: state.comparison.start(position))
        self.open_tab("preview")

    def _time(self, start: Callable[[EditorState], Future[Any] | None]) -> None:
        def request(state: EditorState) -> None:
            state.comparison.end()
            if running := start(state):
                running.add_done_callback(lambda _: self.driver.send(lambda _: None))  # to draw the result

        self.driver.send(request)
        self.open_tab("preview")

    def _load(self, rows: int, worker: Worker) -> EditorState:
        """On the session's thread."""
        options = self.options
        watch = FileWatch(*filter(None, [self.path, options.output]))
        proto = files.read(self.path)
        if top := excerpt(proto, self.path.parent, rows // LOWEST_BOX):
            shown = with_shapes(Facts(top), fitting(top, options.shapes or {}))
            self.driver.glimpse(GraphContent(Picture(outline_scope(top.main, shown)), {}))
        model = files.indexed(proto, self.path, watch)
        from ...session.index import no_progress
        from ...session.plugins import with_plugins
        from ...session.session import Session
        from ...session.set_target import set_target
        from ..state.editor_state import EditorState

        session = Session(model, with_plugins(options.plugins), options.shapes, worker=worker, watch=watch)
        set_target(session, options.target)
        if missing := missing_data(model):
            self.driver.post(Refused(missing))
        state = EditorState(session, self.path)
        if state.navigation.blocks.suits_the_model:
            state.navigation.toggle_overview(no_progress)
        if (journal := state.document.journal) and (left_over := journal.left_over()):
            self.driver.post(self.FoundJournal(left_over))
        elif journal and (old := journal.outdated()):
            self.driver.post(Refused(f"Unsaved steps on an earlier version of this file are kept as the recipe {old}."))
        return state
