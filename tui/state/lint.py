"""The violations of the chosen target: by its limits, which are tried while the screen is idle, or by its compiler."""

from collections.abc import Hashable

from rich.console import Group
from rich.text import Text

from ...draw import palette
from ...draw.text import counted, plain
from ...draw.violations import violation_lines
from ...graph.errors import UserError
from ...session.compilation import Compilation, compile_model, compiler_for, fix_by_compiler
from ...session.index import Progress
from ...session.repair import Violation, fix, violations
from ...session.session import Session
from ...targets import Target, load_target
from .snapshot import TabContent

MOST_PER_CAUSE = 20


class Lint:
    """After a step it keeps the old list until it has the new one, so that the screen does not flicker."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._found: list[Violation] = []
        self._revision = -1
        self._target: str | None = None
        self._compiled: dict[Hashable, Compilation] = {}
        self._reported: Compilation | None = None

    @property
    def compilation(self) -> Compilation | None:
        """The compiler's verdicts hold for one point of the history, and come back with it."""
        return self._compiled.get(self._point)

    @property
    def violations(self) -> list[Violation] | None:
        """None until the model has been looked through for this target."""
        if self.compilation:
            return self.compilation.violations
        return self._found if self._target == self._session.target else None

    @property
    def reported(self) -> Compilation | None:
        """The one whose report is open."""
        return self._reported if self._reported is self.compilation else None

    def search_more(self, progress: Progress) -> bool:
        session = self._session
        if (self._revision, self._target) == (session.revision, session.target):
            return False
        self._found = violations(session, load_target(session.target), progress) if session.target else []
        self._revision, self._target = session.revision, session.target
        return True

    def compile(self, progress: Progress) -> None:
        if not self.compilation:
            with compiler_for(target := self._chosen()) as compiler:
                self._compiled[self._point] = compile_model(self._session, target, compiler, progress)
        self._reported = self.compilation

    def repair(self, progress: Progress) -> None:
        """For the compiler, if it is its verdicts that are shown."""
        target = self._chosen()
        if self.compilation and any(each.repair for each in self.compilation.violations):
            with compiler_for(target) as compiler:
                fixed, self._reported = fix_by_compiler(self._session, target, compiler, progress, self.compilation)
            self._compiled[self._point] = self._reported
        else:
            fixed = None if self.compilation else fix(self._session, target, progress)
        if not fixed or not fixed.repairs:
            is_open = any(each.limit.measure.startswith("static") for each in self.violations or ())
            left = "No pass repairs what is left." + " The sizes are open: e offers to fix them." * is_open
            raise UserError(left if self.violations else "There is nothing to repair.")

    def end_report(self) -> None:
        self._reported = None

    @property
    def _point(self) -> Hashable:
        return self._session.history.latest, self._session.target

    def _chosen(self) -> Target:
        if not self._session.target:
            raise UserError("There is no target; choose one with ctrl+p.")
        return load_target(self._session.target)


def report(compilation: Compilation) -> TabContent:
    found = compilation.violations
    verdict = Text(f"✗ {counted(len(found), 'fault')}", palette.BAD) if found else Text("✓ no fault", palette.GOOD)
    body = Group(verdict, plain(str(compilation), palette.QUIET), Text(), *violation_lines(found, MOST_PER_CAUSE))
    repairs = sum(bool(each.repair) for each in found)
    keys = f"T repairs {repairs} · " * bool(repairs) + "escape goes back"
    return TabContent("The compiler's verdict", body, [Text(keys, palette.ACCENT)])
