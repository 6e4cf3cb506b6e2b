"""The rule editor as a lesson opens it: with the step's text above, and a rule to mend."""

from rich.console import RenderableType
from textual.app import ComposeResult
from textual.widgets import Static

from ...draw.prose import Prose
from ...draw.question import next_move
from ...passes.toml_rules.syntax import RuleText
from ...session.proof.prover import LawReport
from .rule_editor import RuleEditor


class RuleTask(RuleEditor):
    """`draft` is the rule as the student left it. It counts as mended only if it still starts from what was `given`."""

    def __init__(self, task: str, given: RuleText, draft: RuleText) -> None:
        super().__init__(None, draft)
        self._given, self._task_pane = given, Static(Prose(task, dense=True), id="task")
        self.is_mended = False

    def compose(self) -> ComposeResult:
        header, *rest = super().compose()
        yield from (header, self._task_pane, *rest)

    async def _may_leave(self) -> bool:
        """The lesson keeps the draft."""
        return True

    def _show_report(self, report: LawReport, *below: RenderableType) -> None:
        super()._show_report(report, *below)
        sides = self.rule.before, self.rule.after, self._given.before
        before, after, given = ("".join(side.split()) for side in sides)
        if report.proof.verdict.holds and given == before != after:
            self.is_mended = True
            self._task_pane.update(next_move("escape", "goes back to the lesson: the rule holds"))
