"""A lesson: Markdown in steps, each over a live model. docs/lessons.md describes the format."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from ..graph.errors import UserError
from ..graph.io.files import load
from ..graph.ir import ops
from ..graph.ir.model import Model
from ..passes.catalogue import rules_named
from ..passes.kit.notes import Derivation, Note
from ..passes.kit.rule import Match, Rule
from ..session.session import Session
from .arithmetic import conv_notes
from .mistakes import MISTAKES
from .scenes import SCENES, Knobs, Value


@dataclass(frozen=True)
class Stage:
    """The model that a step is about. It carries over to the steps that follow."""

    scene: str = ""
    knobs: Knobs = field(default_factory=dict[str, Value])
    file: Path | None = None
    passes: str = ""

    def model(self) -> Model:
        return load(self.file) if self.file else SCENES[self.scene].model(self.knobs)

    def rules(self) -> list[Rule]:
        return rules_named(self.passes or ",".join(SCENES[self.scene].passes if self.scene else ["fuse-pad"]))


@dataclass(frozen=True)
class Step:
    line: int
    heading: str
    text: str
    stage: Stage
    show: str = "preview"
    ask: str = ""
    """The line of the maths whose number the student predicts, such as "H size"."""
    do: str = ""
    mistake: str = ""

    def rules(self) -> list[Rule]:
        return [MISTAKES[self.mistake]] if self.mistake else self.stage.rules()


@dataclass(frozen=True)
class Lesson:
    name: str
    title: str
    steps: list[Step]


@dataclass(frozen=True)
class Question:
    answer: int
    working: list[Note]
    """The lines of the maths that lead to it."""

    @staticmethod
    def of(step: Step, session: Session) -> Question:
        """The answer is what the engine derives for this model, so a lesson cannot state a wrong one."""
        match = first_match(session)
        convs = [node for node in session.model.main.sorted_nodes() if node.op in ops.CONVS]
        notes = [*(match.site.notes if match else ()), *(conv_notes(session.facts, convs[0]) if convs else ())]
        known = [note for note in notes if isinstance(note, Derivation) and isinstance(note.term.value, int)]
        names = [f"{note.topic} {note.what}" for note in known]
        if step.ask not in names:
            raise UserError(
                f'The maths of this model has no "{step.ask}"; it has {", ".join(dict.fromkeys(names)) or "none"}.'
            )
        *before, asked = known[: names.index(step.ask) + 1]
        used = [note for note in before if note.topic == asked.topic and note.name in asked.term.symbolic]
        return Question(int(asked.term), [*used, asked])


def first_match(session: Session) -> Match | None:
    """A match before a near miss."""
    found = [match for rule in session.rules for match in session.matches(rule)]
    return min(found, key=lambda match: bool(match.failed), default=None)
