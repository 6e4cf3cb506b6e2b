"""Type the two sides of a rule and its conditions, and see the proof or a counterexample as you go."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from rich.console import Group, RenderableType
from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.screen import Screen
from textual.widgets import Static, TextArea

from ...draw import palette
from ...draw.proof import evidence, notation, proof_line
from ...draw.text import plain, printable
from ...graph.errors import UserError
from ...graph.io.typed_text import lookalike_advice
from ...maths.condition import Condition
from ...maths.law import Law
from ...maths.proof.verdict import Proof
from ...passes.toml_rules.file import RuleFile
from ...passes.toml_rules.syntax import Mistake, RuleText, parse_law
from ...session.proof.prover import LawReport, Prover
from ...teach.rules_to_mend import FIRST, TO_MEND
from ..dialogs.questions import Ask, Choose, Confirm
from ..panes.tab import ContentPane
from ..state.snapshot import TabContent
from ..widgets.keys import KeyBar
from ..widgets.rows import fixed

PAUSE = 0.25
"""Seconds without a key, after which the solver is asked."""
PATIENCE = 45
"""Seconds for one law."""
FIELDS = ("name", "before", "after", "if")


class Field(TextArea):
    """Long text wraps. Only the conditions have several lines, one for each."""

    def __init__(self, part: str, text: str) -> None:
        hint = "one condition a line, such as p >= 0" if part == "if" else ""
        super().__init__(text, name=part, classes=part, compact=True, highlight_cursor_line=False, placeholder=hint)
        self.cursor_blink = False
        self.move_cursor(self.document.end)


class RuleEditor(Screen[str | None]):
    """`file` is where the rule is saved, and `rule` the one of its rules to begin with."""

    CSS_PATH = "../teaching.tcss"
    AUTO_FOCUS = "Field.after"
    BINDINGS: ClassVar[list[BindingType]] = [
        # With priority, or the keys behind them would reach the old field first.
        Binding("tab", "field(1)", "next field", priority=True),
        Binding("shift+tab", "field(-1)", show=False, priority=True),
        Binding("enter", "enter", show=False, priority=True),
        Binding("ctrl+o", "open", "other rules", priority=True),
        Binding("ctrl+s", "save", "save", priority=True),
        Binding("f1", "notation", "notation"),
        Binding("pagedown", "page(1)", "scroll", key_display="pgdn", priority=True),
        Binding("pageup", "page(-1)", show=False, priority=True),
        Binding("escape", "close", "quit", priority=True),
    ]

    def __init__(self, file: RuleFile | None = None, rule: RuleText | None = None) -> None:
        super().__init__()
        self._file, self._begun = file, rule or FIRST
        self._fields = {part: Field(part, text) for part, text in zip(FIELDS, _texts(self._begun), strict=True)}
        self._header, self._result = Static(id="header"), ContentPane()
        self._prover, self._is_asking = Prover(PATIENCE), False
        self._shows_notation = False
        self.content = TabContent("", "")
        """The verdict on what is typed, so far."""

    @property
    def rule(self) -> RuleText:
        name, before, after, conditions = (field.text.strip() for field in self._fields.values())
        return RuleText(name, before, after, tuple(line.strip() for line in conditions.splitlines() if line.strip()))

    def compose(self) -> ComposeResult:
        yield self._header
        lines = (Horizontal(Static(part), field) for part, field in self._fields.items())
        (form := Vertical(*lines, id="rule")).border_title = "Rule"
        yield form
        yield self._result
        yield KeyBar()

    def on_mount(self) -> None:
        self._judge()

    def on_unmount(self) -> None:
        self._prover.close()

    def on_text_area_changed(self, event: TextArea.Changed) -> None:
        self._shows_notation = False
        if event.text_area.name == "name":
            self._show(self.content)
        else:
            self._judge()

    def action_field(self, by: int) -> None:
        fields = list(self._fields.values())
        place = next((index for index, field in enumerate(fields) if field is self.focused), -1)
        self.set_focus(fields[(place + by) % len(fields)])

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        """Among the conditions, enter begins a new one."""
        return action != "enter" or self.focused is not self._fields["if"]

    def action_enter(self) -> None:
        self.action_field(1)

    def action_notation(self) -> None:
        self._shows_notation = not self._shows_notation
        self._show(self.content)

    def action_page(self, pages: int) -> None:
        self._result.action_page(pages)

    @work(group="dialog", exclusive=True)
    async def action_open(self) -> None:
        own = dict.fromkeys(self._file.rules if self._file else (), "in the file")
        rows = [
            fixed(rule, Text.assemble(plain(f"{rule.name:24}", palette.ACCENT), (about, palette.QUIET)))
            for rule, about in (own | TO_MEND).items()
        ]
        if (rule := await self.app.push_screen_wait(Choose("Other rules", rows))) and await self._may_leave():
            self._begun = rule
            for field, text in zip(self._fields.values(), _texts(rule), strict=True):
                field.text = text
                field.move_cursor(field.document.end)

    @work(group="dialog", exclusive=True)
    async def action_save(self) -> None:
        await self._save()

    @work(group="dialog", exclusive=True)
    async def action_close(self) -> None:
        if await self._may_leave() and self.is_active:
            self.dismiss(None)

    async def _may_leave(self) -> bool:
        if self.rule == self._begun:
            return True
        question = Confirm("Unsaved rule", "The rule has been changed.", s="save it", d="discard it", c="cancel")
        answer = await self.app.push_screen_wait(question)
        return answer == "d" or (answer == "s" and await self._save())

    async def _save(self) -> bool:
        ask, rule = self.app.push_screen_wait, self.rule
        if not (name := str(self._file.path) if self._file else await ask(Ask("Save as", f"{rule.name}.toml"))):
            return False
        try:
            file = RuleFile.at(Path(name if name.lower().endswith(".toml") else f"{name}.toml"))
            if loss := file.loss_in_saving(rule, self._begun):
                answer = await ask(Confirm("Save", loss, y="save all the same", n="save somewhere else"))
                if answer != "y":
                    self._file = None if answer else self._file
                    return bool(answer) and await self._save()
            self._file, self._begun = file.saved_with(rule, self._begun), rule
        except UserError as error:
            self._file = None
            self.notify(printable(str(error)), severity="error", markup=False)
            return False
        self._show(self.content)
        self.notify(printable(f"Saved. `graphedit MODEL --plugin {file.path}` has it as a pass."), markup=False)
        return True

    @work(group="proof", exclusive=True)
    async def _judge(self) -> None:
        try:
            law = parse_law(rule := self.rule)
        except Mistake as mistake:
            cause = f"✗ {mistake.part} {mistake}.{lookalike_advice(''.join(_texts(self.rule)))}"
            self._show(TabContent("Mistake", Group(plain(cause, palette.CAUTION), Text(), notation())), mistake.part)
            return
        self._show(TabContent("Verdict", proof_line(None)))
        await asyncio.sleep(PAUSE if rule != self._begun else 0)
        report = LawReport(law, await self._prove(law), {})
        for condition in law.conditions if report.proof.verdict.holds else ():
            self._show_report(report, proof_line(None))
            report.without[condition] = await self._prove(law, [condition])
        self._show_report(report)

    async def _prove(self, law: Law, without: Sequence[Condition] = ()) -> Proof:
        if self._is_asking:  # about a text that has been changed since
            self._prover.close()
            self._prover = Prover(PATIENCE)
        self._is_asking = True
        proof = await asyncio.to_thread(self._prover.prove, law, without)
        self._is_asking = False
        return proof

    def _show_report(self, report: LawReport, *below: RenderableType) -> None:
        self._show(TabContent("Verdict", Group(proof_line(report.proof), evidence(report), *below)))

    def _show(self, content: TabContent, faulty: str = "") -> None:
        self.content = content
        shown = TabContent("Notation", notation()) if self._shows_notation else content
        self._result.show(shown)
        self._result.entitle(shown.title)
        for part, field in self._fields.items():
            field.set_class(part == faulty, "faulty")
        place = printable(self._file.path.name) if self._file else "a rule of your own"
        changed = " (modified)" if self.rule != self._begun else ""
        self._header.update(
            Text.assemble((" graphedit · ", palette.QUIET), (place, palette.STRONG), (changed, palette.CAUTION))
        )


def _texts(rule: RuleText) -> list[str]:
    one_line = [printable(" ".join(text.split())) for text in (rule.name, rule.before, rule.after, *rule.conditions)]
    return [*one_line[:3], "\n".join(one_line[3:])]
