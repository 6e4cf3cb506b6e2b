"""The main screen: a model from a file, with its rewrites and its history."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from rich.text import Text
from textual import work
from textual.app import SystemCommand
from textual.binding import Binding, BindingType
from textual.widget import Widget

from ...draw import palette
from ...draw.text import counted, plain, printable
from ...graph.errors import UserError
from ...graph.external import missing_data
from ...graph.files import load
from ...graph.hand.kinds import HAND_EDITS
from ...graph.parts import Node
from ...passes.targets import shipped_targets
from ...samples.catalogue import is_sample
from ...session.aim import aim
from ...session.check.worker import Worker
from ...session.passes import passes_named
from ...session.plugins import with_plugins
from ...session.recipe import Action, Misfit, read_recipe, recipe_text, replay
from ...session.session import Rejected, Session
from ...session.shapes import Shapes
from ..desk import Desk
from ..driver import Refused, Working
from ..panes.history import HistoryPane
from ..panes.rewrites import Rewrites
from ..panes.rows import fixed
from ..snapshot import Snapshot
from ..suggestions import suggestions
from .dialogs import Ask, Choose, Confirm
from .edit_form import EditForm, menu_title, own_fields
from .find import Find
from .workspace import Workspace


@dataclass(frozen=True)
class Options:
    output: Path | None = None
    shapes: Shapes | None = None
    plugins: tuple[Path, ...] = ()
    target: str = ""


class Editor(Workspace):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("n", "step(1)", "next"),
        Binding("N", "step(-1)", show=False),
        Binding("a", "apply(False)", "apply"),
        Binding("A", "apply(True)", "all"),
        Binding("u", "travel(-1)", "undo"),
        Binding("U", "travel(1)", "redo"),
        Binding("slash", "find", "find", priority=True),
        Binding("e", "edit", "edit", priority=True),
        Binding("s", "save", "save", priority=True),
        Binding("question_mark", "help", "help"),
        Binding("q", "close", "quit"),
    ]
    FOLDS_INTO_TABS = ("rewrites", "history")

    def __init__(self, path: Path, options: Options) -> None:
        super().__init__()
        self.path, self.options = path, options
        self.driver.open(self._load)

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
        state = " (modified)" if snapshot.journalled else " (modified, and not safe from a crash until saved)"
        text.append(state * snapshot.modified, palette.CAUTION).append(f" · {snapshot.summary}", palette.QUIET)
        return text.append(f" · {printable(snapshot.target)}" * bool(snapshot.target), palette.ACCENT)

    def commands(self) -> Iterator[SystemCommand]:
        yield SystemCommand("Target", "Mark what a backend rejects, and offer the repairs", self.choose_target)
        yield SystemCommand("Tidy", "Run the passes that only simplify, as one step", self.tidy)
        yield SystemCommand("Save as", "Save the model under another name", lambda: self.action_save(ask=True))
        yield SystemCommand("Save recipe", "Write the history as a file that can be replayed", self.save_recipe)
        yield SystemCommand("Replay recipe", "Take the steps of a recipe", self.replay_recipe)
        yield SystemCommand("Diff", "Show what has changed since opening", lambda: self._compare(0))

    def on_mount(self) -> None:
        self._offer_journal()

    def show(self, snapshot: Snapshot) -> None:
        super().show(snapshot)
        self.rewrites.show(snapshot)
        self.history.show(snapshot)

    def on_refused(self, event: Refused) -> None:
        if event.opening:
            event.prevent_default()
            self.dismiss(event.text)

    def action_step(self, by: int) -> None:
        self.driver.send(lambda desk: desk.step(by))

    def on_rewrites_selected(self, event: Rewrites.Selected) -> None:
        self.driver.send(lambda desk: desk.select(event.rule, event.root))

    def on_rewrites_pointed(self, event: Rewrites.Pointed) -> None:
        self.driver.send(lambda desk: desk.go_to(event.node))

    def on_history_pane_jumped(self, event: HistoryPane.Jumped) -> None:
        self.driver.send(lambda desk: desk.jump(event.position))

    def on_history_pane_compared(self, event: HistoryPane.Compared) -> None:
        self._compare(event.position)

    def action_find(self) -> None:
        """The dialog opens before it has anything to search, so that it gets the very next key."""

        def go(node: Node | None) -> None:
            if node:
                self.driver.send(lambda desk: desk.go_to(node))
                self.open_tab("taps" if self.tab == "taps" else "node")
                self.graph.focus()

        self.app.push_screen(Find(self.driver), go)

    @work(group="dialog", exclusive=True)
    async def action_edit(self) -> None:
        if self.snapshot is None:
            return
        key = self.graph.cursor
        suggested = await self.driver.ask(lambda desk: suggestions(desk, key))
        # An edit is offered where the cursor gives it its subject.
        offered = [
            kind
            for kind in HAND_EDITS.values()
            if all(suggested.value(kind.kind, f.name) for f in own_fields(kind) if f.name in ("node", "name", "weight"))
        ]
        if kind := await self.app.push_screen_wait(
            Choose("Edit", [fixed(each, Text(menu_title(each))) for each in offered])
        ):
            await self.app.push_screen_wait(EditForm(self.driver, kind, suggested))

    @work(group="dialog", exclusive=True)
    async def action_save(self, ask: bool = False) -> None:
        if self.snapshot:
            await self._save(ask)

    @work(group="dialog", exclusive=True)
    async def action_close(self) -> None:
        self.driver.cancel()
        if self.snapshot and await self.driver.ask(lambda desk: desk.session.modified):
            question = Confirm(
                "Quit", "There are steps that have not been saved.", s="save and quit", d="discard them", c="cancel"
            )
            answer = await self.app.push_screen_wait(question)
            if answer not in ("s", "d") or (answer == "s" and not await self._save(ask=False)):
                return
            await self.driver.ask(lambda desk: desk.journal and desk.journal.keep([]))
        self.dismiss()

    @work(group="dialog", exclusive=True)
    async def choose_target(self) -> None:
        rows = [fixed(name, plain(name)) for name in (*shipped_targets(), "a file of your own…", "none")]
        note = "These are limits from the vendors' documents, not a run of their compilers."
        choice: str | None = await self.app.push_screen_wait(Choose("Target", rows, note))
        if choice and choice.endswith("…"):
            choice = await self.app.push_screen_wait(Ask("The target's file"))
        if choice:
            self.driver.send(lambda desk: aim(desk.session, "" if choice == "none" else choice))

    def tidy(self) -> None:
        def run(desk: Desk) -> None:
            if not desk.session.apply_all(passes_named("tidy", desk.session.rules)[0], self.driver.progress("tidying")):
                raise UserError("There is nothing to tidy.")
            desk.stepped()

        self.driver.send(run)

    @work(group="dialog", exclusive=True)
    async def save_recipe(self) -> None:
        if path := await self._where("Save the recipe as", ".recipe.toml"):

            def write(desk: Desk) -> None:
                desk.session.settle()
                try:
                    path.write_text(recipe_text(desk.session.history.applied, path.parent), "utf-8")
                except OSError as error:
                    raise UserError(f"Cannot save to {path}: {error.strerror}.") from None

            await self._tell(write, f"Saved {path}")

    @work(group="dialog", exclusive=True)
    async def replay_recipe(self) -> None:
        if name := await self.app.push_screen_wait(Ask("Replay the recipe")):
            self.driver.send(lambda desk: self._replay(desk, read_recipe(Path(name).expanduser())))

    def _load(self, worker: Worker) -> Desk:
        session = Session(load(self.path), with_plugins(self.options.plugins), self.options.shapes, worker=worker)
        aim(session, self.options.target)
        if missing := missing_data(session.model):
            self.post_message(Refused(missing))
        return Desk(session, self.path)

    def _compare(self, position: int) -> None:
        self.driver.send(lambda desk: desk.compare(position))
        self.open_tab("preview")

    def _replay(self, desk: Desk, actions: Sequence[Action]) -> None:
        target = desk.session.target
        try:
            replay(desk.session, actions, self.driver.progress("replaying"))
        finally:
            aim(desk.session, target)
            desk.stepped()

    @work(group="journal")
    async def _offer_journal(self) -> None:
        try:
            path = await self.driver.ask(lambda desk: desk.journal and desk.journal.left_over())
            actions = read_recipe(path) if path else []
        except UserError:
            return
        if path is None:
            return

        def restore(desk: Desk) -> None:
            try:
                self._replay(desk, actions)
            except Misfit as misfit:
                raise UserError(f"{misfit} All steps are still in {path}.") from None
            path.unlink(missing_ok=True)

        text = f"Last time, {counted(len(actions), 'step')} on this file ended without being saved."
        question = Confirm("Unsaved steps", text, r="restore", d="discard", l="ask again later")
        if (answer := await self.app.push_screen_wait(question)) == "r":
            self.driver.send(restore)
        elif answer == "d":
            path.unlink(missing_ok=True)

    async def _save(self, ask: bool) -> bool:
        path = (None if ask else self.options.output) or await self._where("Save as", ".edited.onnx")
        return path is not None and await self._tell(lambda desk: desk.save(path), f"Saved {path}")

    async def _where(self, title: str, ending: str) -> Path | None:
        folder = Path() if is_sample(self.path) else self.path.parent
        suggestion = printable(str(folder / (self.path.stem.removesuffix(".edited") + ending)))
        if (name := await self.app.push_screen_wait(Ask(title, suggestion))) is None:
            return None
        path = Path(os.path.expanduser(name))  # noqa: PTH111 (pathlib's raises on an unknown user)
        question = Confirm("Replace", f"{path} exists.", y="replace it", n="keep it")
        return path if not os.path.isfile(path) or await self.app.push_screen_wait(question) == "y" else None  # noqa: PTH113

    async def _tell(self, request: Callable[[Desk], None], success: str) -> bool:
        self.post_message(Working("saving…"))
        try:
            await self.driver.ask(request)
        except (UserError, Rejected) as error:
            self.notify(printable(str(error)), severity="error", markup=False, timeout=10)
            return False
        self.notify(printable(success), markup=False)
        return True
