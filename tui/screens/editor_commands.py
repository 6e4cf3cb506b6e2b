"""What the editor does by way of dialogs: finding, hand edits, saving, targets, recipes and the journal."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from rich.text import Text

from ...draw import palette
from ...draw.text import counted, plain, printable
from ...graph.errors import Refusal, UserError
from ...graph.ir.parts import Node
from ...graph.manual_edits.kinds import HAND_EDITS
from ...samples.catalogue import is_sample
from ...session.passes import passes_named
from ...session.recipe import Action, Misfit, read_recipe, recipe_text, replay
from ...session.set_target import set_target
from ...targets import shipped_targets
from ..dialogs.edit_form import EditForm, menu_title, own_fields
from ..dialogs.find import Find
from ..dialogs.questions import Ask, Choose, Confirm
from ..state.block_passes import passes_for_block
from ..state.driver import Working
from ..state.editor_state import EditorState
from ..state.suggestions import suggestions
from ..widgets.rows import fixed
from .workspace import Workspace

OWN_TARGET, NO_TARGET = "a file of your own…", "none"


class EditorCommands:
    """`source` is the model's file, and `output` is where to save it without asking."""

    def __init__(self, editor: Workspace, source: Path, output: Path | None) -> None:
        self._editor, self._driver = editor, editor.driver
        self._source, self._output = source, output
        self._answer_to = editor.app.push_screen_wait

    def find(self) -> None:
        """The dialog opens before it has anything to search, so that it gets the very next key."""
        editor = self._editor

        def go(node: Node | None) -> None:
            if node:
                self._driver.send(lambda state: state.navigation.go_to(node))
                editor.open_tab("taps" if editor.tab == "taps" else "node")
                editor.graph.focus()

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
        rows = [
            fixed(name, Text.assemble(plain(name), (f"  {palette.MATCH} {count:,}", palette.ACCENT)))
            for name, count in offer.counts.items()
        ]
        if name := await self._answer_to(Choose(f"Apply a pass to {offer.title}", rows)):
            self._driver.send(lambda state: state.apply_within(name, offer.blocks, self._driver.progress("applying")))

    async def save(self) -> bool:
        return await self.save_as(self._output)

    async def save_as(self, given: Path | None = None) -> bool:
        path = given or await self._where("Save as", ".edited.onnx")
        return path is not None and await self._write(path, lambda state: state.save(path))

    async def close(self) -> None:
        if await self._driver.ask(lambda state: state.session.modified):
            text = "There are steps that have not been saved."
            answer = await self._answer_to(Confirm("Quit", text, s="save and quit", d="discard them", c="cancel"))
            if answer not in ("s", "d") or (answer == "s" and not await self.save()):
                return
            await self._driver.ask(lambda state: state.document.discard_journal())
        self._editor.end()

    async def choose_target(self) -> None:
        rows = [fixed(name, plain(name)) for name in (*shipped_targets(), OWN_TARGET, NO_TARGET)]
        note = "These are limits from the vendors' documents, not a run of their compilers."
        choice: str | None = await self._answer_to(Choose("Target", rows, note))
        if choice == OWN_TARGET:
            choice = await self._answer_to(Ask("The target's file"))
        if choice:
            self._driver.send(lambda state: set_target(state.session, "" if choice == NO_TARGET else choice))

    async def tidy(self) -> None:
        def run(state: EditorState) -> None:
            [tidy] = passes_named("tidy", state.session.rules)
            if not state.session.apply_all(tidy, self._driver.progress("tidying")):
                raise UserError("There is nothing to tidy.")
            state.stepped()

        self._driver.send(run)

    async def save_recipe(self) -> None:
        if (path := await self._where("Save the recipe as", ".recipe.toml")) is None:
            return

        def write(state: EditorState) -> None:
            state.settle()
            try:
                path.write_text(recipe_text(state.session.history.applied, path.parent), "utf-8")
            except OSError as error:
                raise UserError(f"Cannot save to {path}: {error.strerror}.") from None

        await self._write(path, write)

    async def replay_recipe(self) -> None:
        if name := await self._answer_to(Ask("Replay the recipe")):
            self._driver.send(lambda state: self._replay(state, read_recipe(_typed_path(name))))

    async def offer_journal(self, path: Path) -> None:
        try:
            actions = read_recipe(path)
        except UserError:
            return

        def restore(state: EditorState) -> None:
            try:
                self._replay(state, actions)
            except Misfit as misfit:
                raise UserError(f"{misfit} All steps are still in {path}.") from None
            path.unlink(missing_ok=True)

        text = f"Last time, {counted(len(actions), 'step')} on this file ended without being saved."
        answer = await self._answer_to(Confirm("Unsaved steps", text, r="restore", d="discard", l="ask again later"))
        if answer == "r":
            self._driver.send(restore)
        elif answer == "d":
            path.unlink(missing_ok=True)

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
        if (name := await self._answer_to(Ask(title, suggestion))) is None:
            return None
        path = _typed_path(name)
        if os.path.isfile(path):  # noqa: PTH113 (pathlib's raises on a name that is too long)
            answer = await self._answer_to(Confirm("Replace", f"{path} exists.", y="replace it", n="keep it"))
            return path if answer == "y" else None
        return path

    async def _write(self, path: Path, request: Callable[[EditorState], None]) -> bool:
        editor = self._editor
        editor.post_message(Working("saving…"))
        try:
            await self._driver.ask(request)
        except (UserError, Refusal) as error:
            editor.notify(printable(str(error)), severity="error", markup=False, timeout=10)
            return False
        editor.notify(printable(f"Saved {path}"), markup=False)
        return True


def _typed_path(name: str) -> Path:
    return Path(os.path.expanduser(name))  # noqa: PTH111 (pathlib's raises on an unknown user)
