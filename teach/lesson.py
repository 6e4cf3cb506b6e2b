"""A lesson: Markdown in steps, each over a live model. docs/lessons.md describes the format."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..graph.errors import UserError
from ..graph.io.files import load
from ..graph.ir import ops
from ..graph.ir.model import Model
from ..passes.catalogue import RULES
from ..passes.kit.notes import Derivation, Remark
from ..passes.kit.rule import Match, Rule
from ..passes.toml_rules.syntax import RuleText
from ..session.passes import rules_in
from ..session.session import Session
from .arithmetic import conv_notes
from .asking import about_cells, about_maths, is_whole
from .figures.catalogue import figure_of
from .figures.figure import Cell, Figure, Grid, Role
from .knobs import Knobs, Value
from .mistakes import MISTAKES
from .question import Question
from .scenes import SCENES

NODES_LEFT = "nodes left"


@dataclass(frozen=True)
class Stage:
    """The model that a step is about. It carries over to the steps that follow."""

    scene: str = ""
    knobs: Knobs = field(default_factory=dict[str, Value])
    file: Path | None = None
    passes: str = ""
    known: Sequence[Rule] = RULES
    """Ours, and those of plugins."""

    def model(self) -> Model:
        return load(self.file) if self.file else SCENES[self.scene].model(self.knobs)

    def rules(self) -> list[Rule]:
        return rules_in(self.passes or ",".join(SCENES[self.scene].passes if self.scene else ["fuse-pad"]), self.known)

    def figure(self, name: str, session: Session) -> Figure:
        return figure_of(name, session, first_match(session), self.scene, self.knobs)


@dataclass(frozen=True)
class Step:
    """What its block says, and what `prepared` works out from that."""

    heading: str
    text: str
    stage: Stage
    show: str = "preview"
    picture: str = ""
    ask: str = ""
    """What the student predicts: a line of the maths, such as "H size", cells of the picture, or `NODES_LEFT`."""
    hint: str = ""
    do: str = ""
    mistake: str = ""
    rule: RuleText | None = None
    """One for the student to mend and prove."""
    figure: Figure | None = None
    question: Question | None = None

    def rules(self) -> list[Rule]:
        return [MISTAKES[self.mistake]] if self.mistake else self.stage.rules()

    def prepared(self, taught: Collection[str] | None) -> Step:
        """Tries the step out, and raises `UserError` if it cannot be taken. `taught` are the symbols met so far."""
        with Session(self.stage.model(), self.rules(), verify=False) as session:
            match = first_match(session)
            if self.do == "apply" and (match is None or match.failed or self.mistake):
                reason = f": {match.reason}" if match and match.failed else ""
                raise UserError(f'There is no match to "apply"{reason}.')
            if self.do == "force" and not (match and match.failed):
                raise UserError('There is no near miss to "force".')
            figure = self.stage.figure(self.picture, session) if self.picture else None
            question = self._question(session, figure, taught) if self.ask else None
            if self.do == "run" and self.ask != NODES_LEFT and not run_passes(session):
                raise UserError('There is no match to "run" the passes on.')
        if question and self.hint:
            question = replace(question, hint=self.hint)
        return replace(self, figure=question.solved if question else figure, question=question)

    def _question(self, session: Session, figure: Figure | None, taught: Collection[str] | None) -> Question:
        if self.ask == NODES_LEFT:
            return _about_nodes(session)
        if figure and (cells := figure.named(self.ask)):
            return about_cells(figure, cells)
        match = first_match(session)
        convs = [node for node in session.model.main.sorted_nodes() if node.op in ops.CONVS]
        notes = [*(match.site.notes if match else ()), *(conv_notes(session.facts, convs[0]) if convs else ())]
        known = [note for note in notes if isinstance(note, Derivation) and is_whole(note)]
        names = [f"{note.topic} {note.what}" for note in known]
        if self.ask not in names:
            cells = [cell.name for cell in (figure.cells if figure else ()) if cell.name]
            listed = ", ".join(dict.fromkeys([*names, *cells[:1], *cells[-1:]])) or "none"
            raise UserError(f'The maths of this model has no "{self.ask}"; it has {listed}.')
        *earlier, asked = known[: names.index(self.ask) + 1]
        if figure is None and self.stage.scene and asked.topic in ("H", "W", "L"):
            with suppress(UserError):
                figure = self.stage.figure("taps", session)
        return replace(about_maths(asked, earlier, taught), figure=figure and figure.concealed(), solved=figure)


@dataclass(frozen=True)
class Lesson:
    """Its name is that of one of ours, or the path of its file."""

    name: str
    title: str
    steps: list[Step]


def first_match(session: Session) -> Match | None:
    """A match before a near miss."""
    found = [match for rule in session.rules for match in session.matches(rule)]
    return min(found, key=lambda match: bool(match.failed), default=None)


def run_passes(session: Session) -> bool:
    """Each in turn, as `apply -p` does. False if none had a match."""
    return any([session.apply_all(rule) for rule in session.rules])  # noqa: C419 (all of them have to run)


def _about_nodes(session: Session) -> Question:
    def left(role: Role) -> list[Cell]:
        nodes = session.model.main.sorted_nodes()
        return [Cell(node.proto.op_type.removesuffix("alization"), role=role) for node in nodes]

    rows = [("now", left(Role.GIVEN))]
    slips: dict[tuple[int, ...], str] = {(len(rows[0][1]),): "That is how many there are now."}
    working: list[Remark] = []
    for rule in session.rules:
        applied = session.apply_all(rule)
        rows.append((f"after {rule.name}", nodes := left(Role.RESULT)))
        working.append(Remark("", "", f"{rule.name} {f'leaves {len(nodes)}' if applied else 'has no match'}"))
        slips.setdefault((len(nodes),), f"That is after {rule.name}. Can the next pass match then?")
    slips.pop(count := (len(rows[-1][1]),))
    figure = Figure([Grid.table("nodes, in the order in which they run", rows)])
    hint = "A pass sees only the graph that is there at its turn."
    return Question(count, working, slips=slips, hint=hint, figure=figure.concealed(), solved=figure)
