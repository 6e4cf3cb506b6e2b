"""The graph and its tabs around one model. The editor, the playground and lessons each add a pane of their own.

What the first picture does not need is imported where it is used.
"""

from __future__ import annotations

import asyncio
from collections.abc import Hashable, Iterator
from functools import partial
from typing import Any, ClassVar

from rich.text import Text
from textual import events, work
from textual.app import ComposeResult, SystemCommand
from textual.binding import Binding, BindingType
from textual.reactive import Reactive
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import Static
from textual.worker import Worker, WorkerState

from ...draw import palette
from ...draw.text import plain, printable
from ...graph.blocks.block import Block
from ...graph.ir.parts import Node
from ..panes.graph import GraphPane
from ..panes.tab import ContentPane
from ..panes.taps import TapsPane
from ..state.driver import Drawn, Driver, Refused, Working, as_refusal
from ..state.snapshot import TAB_NAMES, Snapshot
from ..widgets.keys import KeyBar
from ..widgets.lines import Bordered, Column, Columns
from ..widgets.reparent import reparent
from ..widgets.rows import Row, fixed
from ..widgets.tabs import TabBar

TURNS = 0.005
"""Seconds."""


class Workspace(Screen[str | None]):
    """It is dismissed with a sentence if its model could not be opened."""

    AUTO_FOCUS = ""
    BLANK = True
    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(str(number + 1), f"tab({number})", show=False) for number in range(9)),
        Binding("f", "force", "force a near miss", show=False),
        Binding("o", "fold", "open or close a fold", show=False),
        Binding("plus,equals_sign", "detail(1)", "more detail", show=False),
        Binding("minus", "detail(-1)", "less detail", show=False),
        Binding("z", "zoom", "zoom the pane, or back", show=False),
        Binding("escape", "leave", "come back out", show=False),
    ]
    WIDE: ClassVar[int] = 120
    """Columns. Below this, side panes become tabs."""
    OWN_TABS: ClassVar[tuple[str, ...]] = ()
    """The ids of the own panes that are always tabs."""
    FOLDS_INTO_TABS: ClassVar[tuple[str, ...]] = ("graph",)
    """The ids of the panes that become tabs on a narrow screen."""
    WATCHED: ClassVar[tuple[str, ...]] = ("preview", "node", "pytorch")
    """The tabs that follow another pane, and so leave the keys with it until they are opened a second time."""
    FIRST_FOCUS: ClassVar[str] = "graph"

    focused: Reactive[Widget | None] = Reactive(None, repaint=False)
    """Textual's own repaints the whole screen."""

    def __init__(self) -> None:
        super().__init__()
        self.driver = Driver(self.post_message)
        self.snapshot: Snapshot | None = None
        self.tab = "preview"
        self.narrow = self.app.size.width < self.WIDE
        self._wants_focus = False
        self._activity = ""

    def own_panes(self) -> list[Widget]:
        raise NotImplementedError

    def heading(self) -> Text:
        raise NotImplementedError

    def commands(self) -> Iterator[SystemCommand]:
        """For the palette."""
        yield from ()

    def side_hint(self) -> str:
        """For the lower border of the tabs."""
        return ""

    def tab_commands(self) -> Iterator[SystemCommand]:
        for number, title in enumerate(self.tabs.titles):
            yield SystemCommand(str(number + 1), f"the tab {title}", partial(self.action_tab, number))

    def action_close(self) -> None:
        self.end()

    def end(self, failure: str | None = None) -> None:
        """With any dialogs above it: `dismiss` alone removes the screen that is on top, whichever that is."""
        if self in self.app.screen_stack:
            while not self.is_active:
                self.app.pop_screen()
            self.dismiss(failure)

    def compose(self) -> ComposeResult:
        self.set_class(self.narrow, "narrow")
        self.graph, self.content, self.taps, self._header = GraphPane(), ContentPane(), TapsPane(), Static(id="header")
        self._own, self.tabs = self.own_panes(), TabBar(TAB_NAMES)
        self._left, self._side = Column(id="left"), Bordered(id="side")
        self._row = Columns()
        yield self._header
        places = self._places()
        with self._row:
            for child in places[self._row]:
                if child in places:
                    with child:
                        yield from places[child]
                else:
                    yield child
        yield KeyBar()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        """Keys typed while a dialog is on its way were meant for it, and must not act as commands."""
        opening = any(worker.group == "dialog" and not worker.is_finished for worker in self.workers)
        return True if not opening or action in ("leave", "close") else None

    def on_worker_state_changed(self, event: Worker.StateChanged) -> None:
        if event.worker.group == "dialog":
            self.refresh_bindings()
        if event.state == WorkerState.ERROR and (error := event.worker.error):
            self.post_message(Refused(str(as_refusal(error))))

    def on_mount(self) -> None:
        self._show_glimpse()
        self._settle_in()

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        if not self.outer_size:  # not laid out yet, so its styles have only just been applied
            event.refresh_styles = False

    def on_unmount(self) -> None:
        self.driver.close()

    def on_resize(self, event: events.Resize) -> None:
        if self.narrow != (event.size.width < self.WIDE):
            self.narrow = not self.narrow
            if self.has_class("zoomed"):
                self.action_zoom()
            self.set_class(self.narrow, "narrow")
            for parent, children in self._places().items():
                reparent(parent, children)
            self._settle_in()

    def on_drawn(self, event: Drawn) -> None:
        if self.snapshot is None or event.snapshot.serial > self.snapshot.serial:
            self.snapshot = event.snapshot
            self.show(event.snapshot)
        self._report_painted()

    def on_glimpsed(self) -> None:
        self._show_glimpse()
        self._report_painted()

    def on_working(self, event: Working) -> None:
        self._head(event.text)

    def show_activity(self, text: str) -> None:
        """Unlike `Working`, it stays in the header until it is taken away."""
        self._activity = text
        self._head()

    def on_refused(self, event: Refused) -> None:
        self.notify(printable(event.text), severity="warning", markup=False, timeout=8)

    def show(self, snapshot: Snapshot) -> None:
        self._head()
        self.graph.show(snapshot.graph)
        self.content.show(snapshot.tab)
        self.taps.show(snapshot.tab.taps, snapshot.tab.upcoming_taps)
        self._arrange()

    def open_tab(self, name: str, focus: bool = False) -> None:
        if name in self.tabs.names:
            self.tab = name
            if name in TAB_NAMES:
                self.driver.send(lambda state: setattr(state, "tab", name))
            self._wants_focus = focus
            self._arrange()

    def action_tab(self, index: int) -> None:
        if index < len(self.tabs.names):
            name = self.tabs.names[index]
            self.open_tab(name, focus=name not in self.WATCHED or name == self.tab)

    def on_tab_bar_picked(self, event: TabBar.Picked) -> None:
        self.open_tab(event.name, focus=True)

    def action_apply(self, whole_pass: bool) -> None:
        self.driver.send(lambda state: state.apply(whole_pass, self.driver.progress("applying")))

    def action_travel(self, by: int) -> None:
        self.driver.send(lambda state: state.jump(state.session.history.position + by))

    def action_force(self) -> None:
        self.open_tab("preview")
        self.driver.send(lambda state: state.force())

    def action_fold(self) -> None:
        keys = self.graph.keys if self.snapshot else ()
        self.driver.send(lambda state: state.navigation.toggle_fold(keys))

    def action_detail(self, by: int) -> None:
        self.driver.send(lambda state: state.navigation.change_detail(by))

    def action_zoom(self) -> None:
        """With no pane in focus there is none to zoom, and hiding the others would leave a blank screen."""
        zooms = self.focused is not None and not self.has_class("zoomed")
        chosen = self.focused.ancestors_with_self if self.focused and zooms else ()
        for widget in self.walk_children():
            widget.set_class(widget in chosen, "chosen", update=False)  # the next line restyles them all
        self.set_class(zooms, "zoomed")

    def action_leave(self) -> None:
        self.driver.cancel()
        if self.has_class("zoomed"):
            self.action_zoom()
        elif self._side.has_focus_within and not self.graph.has_focus and self.tab in TAB_NAMES:
            self.set_focus(self.query_one(f"#{self.FIRST_FOCUS}"))
            self.driver.send(lambda state: state.end_showing())
        else:
            self.driver.send(lambda state: state.leave())

    def action_help(self) -> None:
        from ..dialogs.help import Help

        self.app.push_screen(Help(symbols_first=self.tab != "graph" and not self.graph.has_focus))

    def on_graph_pane_pointed(self, event: GraphPane.Pointed) -> None:
        if self.snapshot:  # a glimpse's nodes are not the model's
            self.driver.send(lambda state: state.navigation.point_at(event.key))

    def on_graph_pane_closed(self) -> None:
        self.driver.send(lambda state: state.leave())

    def on_graph_pane_near_edge(self, event: GraphPane.NearEdge) -> None:
        self.driver.send(lambda state: state.navigation.draw_around(event.key))

    def on_graph_pane_wants_end(self, event: GraphPane.WantsEnd) -> None:
        self.driver.send(lambda state: state.navigation.go_to_end(event.last))

    @work(group="graph", exclusive=True, exit_on_error=False)
    async def on_graph_pane_chosen(self, event: GraphPane.Chosen) -> None:
        """Into a block, or the node's body if it has one, or else to its match, or else to its details."""
        if self.snapshot is None:
            return
        key = event.key
        if isinstance(key, Block):
            if not event.clicked:
                self.driver.send(lambda state: state.navigation.open_block(key))
            elif not self.narrow:
                self.open_tab("node")
            return
        if not event.clicked and await self.driver.ask(lambda state: state.navigation.go_across(key)):
            return
        callee = await self.driver.ask(lambda state: state.session.model.callee(key) if isinstance(key, Node) else None)
        bodies = [callee] if callee else list(key.bodies) if isinstance(key, Node) else []
        if bodies and not event.clicked:
            rows = [fixed(body, plain(body.title)) for body in bodies]
            if body := bodies[0] if len(bodies) == 1 else await self._choose("Which body?", rows):
                self.driver.send(lambda state: state.navigation.enter(body))
        elif self.tab != "taps" and not (event.clicked and self.tab == "node"):
            self.open_tab("preview" if await self.driver.ask(lambda state: state.select_around(key)) else "node")

    @work(group="dialog", exclusive=True, exit_on_error=False)
    async def on_graph_pane_forked(self, event: GraphPane.Forked) -> None:
        def described(key: Hashable) -> Text:
            name = key.label if isinstance(key, Node) else ""
            return Text.assemble(self.graph.picture.box(key).look.title, plain(f"  {name}", palette.QUIET))

        if key := await self._choose("Which end?", [fixed(key, described(key)) for key in event.keys]):
            self.graph.go(key, remember=True)

    def _places(self) -> dict[Widget, list[Widget]]:
        """What each container holds at this width."""
        folded = (*(self.FOLDS_INTO_TABS if self.narrow else ()), *self.OWN_TABS)
        panes = {pane.id or "": pane for pane in (*self._own, self.graph)}
        self._tabbed = {name: panes[name] for name in folded if name in panes}
        self.tabs.names = [*TAB_NAMES, *self._tabbed]
        self.tabs.refresh()
        left = [pane for pane in self._own if pane.id not in self._tabbed]
        for pane in panes.values():
            pane.styles.clear_rule("display")
        self._left.set_class(not left, "empty")
        return {
            self._row: [self._left, *([] if "graph" in self._tabbed else [self.graph]), self._side],
            self._left: left,
            self._side: [self.tabs, self.content, self.taps, *self._tabbed.values()],
        }

    def _show_glimpse(self) -> None:
        if self.driver.glimpsed:
            self.graph.show(self.driver.glimpsed)

    def _report_painted(self) -> None:
        """Each pane asks for its repaint in a turn of its own, and then Textual's own thread has to write it out."""
        later = partial(asyncio.get_running_loop().call_later, TURNS)
        later(self.call_after_refresh, lambda: later(self.driver.painted))

    def _head(self, doing: str = "") -> None:
        text = self.heading()
        if doing := doing or self._activity:  # it matters more than the end of the heading
            text.truncate(max(self.size.width - len(doing) - 3, 12), overflow="ellipsis")
            text.append(f" · {doing}", palette.CAUTION)
        if text != self._header.content:
            self._header.update(text, layout=False)

    async def _choose(self, title: str, rows: list[Row]) -> Any:
        from ..dialogs.questions import Choose

        return await self.app.push_screen_wait(Choose(title, rows))

    def _settle_in(self) -> None:
        self._head()
        self.set_focus(self.query_one(f"#{self.FIRST_FOCUS}"))
        self.open_tab(self.tab if self.tab in self.tabs.names else "preview", self._wants_focus)
        if self.snapshot:
            self.show(self.snapshot)

    def _arrange(self) -> None:
        """Show the pane of the open tab, and only that."""
        snapshot = self.snapshot
        has_taps = self.tab == "taps" and snapshot is not None and snapshot.tab.taps is not None
        active = self._tabbed.get(self.tab) or (self.taps if has_taps else self.content)
        hidden = [pane for pane in (self.content, self.taps, *self._tabbed.values()) if pane is not active]
        loses_focus = any(pane.has_focus_within for pane in hidden)
        for pane in (active, *hidden):
            pane.display = pane is active
        # Not Widget.focus(), which acts later: a snapshot in between would find the keys still in a hidden pane.
        if self._wants_focus:
            self.set_focus(active)
            self._wants_focus = self.tab == "taps" and not has_taps
        elif loses_focus:
            self.set_focus(self.query_one(f"#{self.FIRST_FOCUS}"))
        if self.tabs.active != self.tab:
            self.tabs.active = self.tab
            self.tabs.refresh()
        self._entitle_side()

    def _entitle_side(self) -> None:
        self._side.entitle(self.snapshot.tab.title if self.snapshot and self.tab in TAB_NAMES else "", self.side_hint())
