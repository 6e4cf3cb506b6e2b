"""What the editor does by way of dialogs: finding, hand edits, saving, targets, recipes and the journal."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from rich.text import Text
from textual.worker import Worker as Task

from ...draw import palette
from ...draw.text import counted, plain, printable
from ...graph.errors import UserError
from ...graph.io.watch import ChangedOnDisk
from ...graph.ir.parts import Node
from ...graph.manual_edits.kinds import HAND_EDITS
from ...samples.catalogue import is_sample
from ...session.journal import LeftOver
from ...session.passes import passes_named
from ...session.recipe import Action, read_recipe, recipe_text, replay
from ...session.rejected import Misfit
from ...session.set_target import set_target
from ...targets import load_target, shipped_targets
from ..dialogs.edit_form import EditForm, menu_title, own_fields
from ..dialogs.find import Find
from ..dialogs.questions import Ask, Choose, Confirm
from ..state.block_passes import passes_for_block
from ..state.editor_state import EditorState
from ..state.suggestions import suggestions
from ..widgets.rows import fixed
from .saving import Saves, finished
from .workspace import Workspace

OWN_TARGET, NO_TARGET = "a file of your own…", "none"
QUIT_PATIENCE = 2.0
"""Seconds that quitting waits for a save before it asks."""


class EditorCommands:
    """`source` is the model's file, and `output` is where to save it without asking."""

    def __init__(self, editor: Workspace, source: Path, output: Path | None) -> None:
        self._editor, self._driver = editor, editor.driver
        self._source, self._output = source, output
        self._saves = Saves(editor)
        self._answer_to = editor.app.push_screen_wait

    def find(self) -> None:
        """The dialog opens before it has anything to search, so that it gets the very next key."""
        editor = self._editor

        def go(node: Node | None) -> None:
            if node:
                self._driver.send(lambda state: state.navigation.go_to(node))
                editor.open_tab("taps" if editor.tab == "taps" else "node")
                editor.set_focus(editor.graph)

        editor.app.push_screen(Find(self._driver), go)

    async def edit(self) -> None:
        key = self._editor.graph.cursor
        suggested = await self._driver.ask(lambda state: suggestions(state, key))
        # An edit is offered where the cursor gives it its subject.
        offered = [
            kind
            for kind in HAND_EDITS.values()
            if all(suggested.value(kind.kind, f.name) for f in own_fields(kind) if f.name in ("node", "name", "weight"))
        ]
        if kind := await self._answer_to(Choose("Edit", [fixed(each, Text(menu_title(each))) for each in offered])):
            await self._answer_to(EditForm(self._driver, kind, suggested))

    async def apply_in_block(self, all_copies: bool) -> None:
        """Offers the passes that match in the box under the cursor, or in any of its copies."""
        cursor, progress = self._editor.graph.cursor, self._driver.progress("searching")
        offer = await self._driver.ask(lambda state: passes_for_block(state, cursor, all_copies, progress))
        width = max(map(len, offer.counts))
        rows = [
            fixed(name, Text.assemble(plain(name.ljust(width)), (f"  {palette.MATCH} {count:,}", palette.ACCENT)))
            for name, count in offer.counts.items()
        ]
        if name := await self._answer_to(Choose(f"Apply a pass to {offer.title}", rows)):
            self._driver.send(lambda state: state.apply_within(name, offer.blocks, self._driver.progress("applying")))

    async def save(self) -> Task[bool] | None:
        return await self.save_as(self._output)

    async def save_as(self, given: Path | None = None) -> Task[bool] | None:
        """It only begins the save. None if the user has thought better of it."""
        if (path := given or await self._where("Save as", ".edited.onnx")) is None:
            return None
        overwrite = False
        try:
            await self._driver.ask(lambda state: state.session.saver.watch.require_unchanged(path))
        except ChangedOnDisk as change:
            question = Confirm("Changed on disk", str(change), a="save under another name", y="save all the same")
            if (answer := await self._answer_to(question)) != "y":
                return await self.save_as() if answer else None
            overwrite = True
        return await self._saves.start(path, overwrite) if given or await self._may_write(path) else None

    async def close(self) -> None:
        if (saving := self._saves.latest) and not await finished(saving, QUIT_PATIENCE):
            text = "The save still waits for the whole model to be compared."
            answer = await self._answer_to(Confirm("Quit", text, w="wait for it, then quit", l="leave without it"))
            if answer == "l":  # the journal stays
                self._editor.end()
            if answer != "w" or not (await finished(saving) and saving.result):
                return
        if await self._driver.ask(lambda state: state.session.modified):
            text = "There are steps that have not been saved."
            answer = await self._answer_to(Confirm("Quit", text, s="save and quit", d="discard them", c="cancel"))
            if answer == "s" and not ((saving := await self.save()) and await finished(saving) and saving.result):
                return
            if answer not in ("s", "d"):
                return
            await self._driver.ask(lambda state: state.document.discard_journal())
        self._editor.end()

    async def choose_target(self) -> None:
        rows = [fixed(name, plain(name)) for name in (*shipped_targets(), OWN_TARGET, NO_TARGET)]
        note = "Its limits are tried at once. For qnn-htp and tosa, t then runs the real compiler."
        choice: str | None = await self._answer_to(Choose("Target", rows, note))
        if choice == OWN_TARGET:
            choice = await self._answer_to(Ask("The target's file"))
        if choice:
            self._driver.send(lambda state: set_target(state.session, "" if choice == NO_TARGET else choice))

    async def compile(self) -> None:
        """With no target, it asks for one."""
        if not await self._driver.ask(lambda state: state.session.target):
            rows = [fixed(name, plain(name)) for name in shipped_targets() if load_target(name).compiler]
            if not (choice := await self._answer_to(Choose("Compile for", rows))):
                return
            self._driver.send(lambda state: set_target(state.session, choice))
        self._driver.send(lambda state: state.compile(self._driver.progress("compiling")))
        self._editor.open_tab("preview")

    async def tidy(self) -> None:
        def run(state: EditorState) -> None:
            [tidy] = passes_named("tidy", state.session.rules)
            if not state.session.apply_all(tidy, self._driver.progress("tidying")):
                raise UserError("There is nothing to tidy.")
            state.stepped()

        self._driver.send(run)

    async def save_recipe(self) -> None:
        if (path := await self._where("Save the recipe as", ".recipe.toml")) is None or not await self._may_write(path):
            return

        def write(state: EditorState) -> None:
            state.settle()
            try:
                path.write_text(recipe_text(state.session.history.applied, path.parent), "utf-8")
            except OSError as error:
                raise UserError(f"Cannot save to {path}: {error.strerror}.") from None

        await self._driver.ask(write)
        self._editor.notify(printable(f"Saved {path}"), markup=False)

    async def replay_recipe(self) -> None:
        if name := await self._answer_to(Ask("Replay the recipe")):
            self._driver.send(lambda state: self._replay(state, read_recipe(_typed_path(name))))

    async def offer_journal(self, left_over: LeftOver) -> None:
        def restore(state: EditorState) -> None:
            try:
                self._replay(state, left_over.actions)
                if state.document.journalled:
                    left_over.discard()
            except Misfit as misfit:
                raise UserError(f"{misfit} All steps are still in {left_over.path}.") from None
            finally:
                left_over.lock.release()

        text = f"Last time, {counted(len(left_over.actions), 'step')} on this file ended without being saved."
        answer = None
        try:
            question = Confirm("Unsaved steps", text, r="restore", d="discard", l="ask again later")
            answer = await self._answer_to(question)
        finally:
            if answer == "r":
                self._driver.send(restore)
            elif answer == "d":
                left_over.discard()
            else:
                left_over.lock.release()

    def _replay(self, state: EditorState, actions: Sequence[Action]) -> None:
        target = state.session.target
        try:
            replay(state.session, actions, self._driver.progress("replaying", if_stopped="the steps so far stay"))
        finally:
            set_target(state.session, target)
            state.stepped()

    async def _where(self, title: str, ending: str) -> Path | None:
        source = self._source
        folder = Path() if is_sample(source) else source.parent
        suggestion = printable(str(folder / (source.stem.removesuffix(".edited") + ending)))
        name = await self._answer_to(Ask(title, suggestion))
        return None if name is None else _typed_path(name)

    async def _may_write(self, path: Path) -> bool:
        if not os.path.isfile(path):  # noqa: PTH113 (pathlib's raises on a name that is too long)
            return True
        return await self._answer_to(Confirm("Replace", f"{path} exists.", y="replace it", n="keep it")) == "y"


def _typed_path(name: str) -> Path:
    return Path(os.path.expanduser(name))  # noqa: PTH111 (pathlib's raises on an unknown user)
