"""Reading a lesson, ours or a teacher's. Every step is tried out, so that a fault is found now and not in class."""

import itertools
import re
import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from ..graph.errors import UserError
from ..samples.catalogue import FOLDER
from ..session.session import Session
from .lesson import Lesson, Question, Stage, Step, first_match
from .mistakes import MISTAKES
from .scenes import SCENES

VERSION = 1
OWN_KEYS = {
    "show": ("preview", "graph", "taps", "node", "pytorch"),
    "do": ("apply", "force"),
    "mistake": tuple(MISTAKES),
    "scene": tuple(SCENES),
    "ask": (),
    "model": (),
    "pass": (),
}
"""With the values that each may have, where there is a list. Any other key is a knob of the scene."""


class _Piece(NamedTuple):
    """A heading, or a fenced block with its fences."""

    lines: range
    """Counting from 0."""
    text: str

    @property
    def first_line(self) -> int:
        """As an editor counts."""
        return self.lines.start + 1

    def line_of(self, key: str) -> int:
        numbered = enumerate(self.text.split("\n"), self.first_line + 1)
        return next((number for number, line in numbered if line.strip().startswith(key)), self.first_line)


class _Fault(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause.rstrip('.')}.")


def shipped_lessons() -> dict[str, Path]:
    folder = FOLDER / "lessons"
    return {path.stem.partition("-")[2]: path for path in sorted(folder.glob("*.md"))}


def lesson_titles() -> dict[str, str]:
    return {
        name: path.read_text("utf-8").partition("\n")[0].removeprefix("# ") for name, path in shipped_lessons().items()
    }


def next_lesson(name: str) -> str | None:
    return dict(itertools.pairwise(shipped_lessons())).get(name)


def open_lesson(name: str) -> Lesson:
    """One of ours by name, or a file."""
    path = shipped_lessons().get(name) or Path(name)
    try:
        text = path.read_text("utf-8-sig")
    except FileNotFoundError:
        raise UserError(f'There is no lesson or file "{name}"; `graphedit learn --list` lists ours.') from None
    except OSError as error:
        raise UserError(f"Cannot read the lesson {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UserError(f"The lesson {path} is not UTF-8 text; save it as UTF-8.") from None
    try:
        return Lesson(name, *_parsed(text, path.parent))
    except _Fault as fault:
        raise UserError(f"{path}, {fault}") from None


def _parsed(text: str, folder: Path) -> tuple[str, list[Step]]:
    lines, tokens = text.split("\n"), MarkdownIt().parse(text)
    titles, starts = _headings(tokens, "h1"), _headings(tokens, "h2")
    if not titles or not starts:
        raise _Fault(1, "a lesson needs a `# title` and at least one `## step`")
    blocks = [
        _Piece(range(*token.map), token.content)
        for token in tokens
        if token.type == "fence" and token.info.strip().lower() == "graphedit" and token.map
    ]
    _require_version([block for block in blocks if block.lines.start < starts[0].lines.start])
    ends = [*(heading.lines.start for heading in starts[1:]), len(lines)]
    steps: list[Step] = []
    for heading, end in zip(starts, ends, strict=True):
        body = range(heading.lines.stop, end)
        own = [block for block in blocks if block.lines.start in body]
        if len(own) > 1:
            raise _Fault(own[1].first_line, "a step has one graphedit block")
        block = own[0] if own else _Piece(heading.lines[:0], "")
        prose = "\n".join(lines[index] for index in body if index not in block.lines)
        step = Step(heading.first_line, heading.text, prose.strip(), steps[-1].stage if steps else Stage())
        steps.append(_staged(step, block, folder))
    return titles[0].text, steps


def _headings(tokens: list[Token], tag: str) -> list[_Piece]:
    return [
        _Piece(range(*opening.map), words.content)
        for opening, words in itertools.pairwise(tokens)
        if opening.type == "heading_open" and opening.tag == tag and opening.map
    ]


def _require_version(blocks: list[_Piece]) -> None:
    if [_settings(block) for block in blocks] != [{"version": VERSION}]:
        cause = f"before the first step there must be one ```graphedit block with just `version = {VERSION}`"
        raise _Fault(blocks[0].first_line + 1 if blocks else 1, cause)


def _settings(block: _Piece) -> dict[str, Any]:
    try:
        return tomllib.loads(block.text)
    except (ValueError, RecursionError) as error:
        found = re.search(r" \(at line (\d+)", str(error))
        line = block.first_line + (int(found[1]) if found else 1)
        raise _Fault(line, f"this is not TOML: {str(error).partition(' (at ')[0]}") from None


def _staged(step: Step, block: _Piece, folder: Path) -> Step:
    settings = _settings(block)
    own: dict[str, str] = {key: value for key, value in settings.items() if key in OWN_KEYS}
    for key, choices in OWN_KEYS.items():
        if key in own and (not isinstance(settings[key], str) or (choices and own[key] not in choices)):
            wanted = f"one of {', '.join(choices)}" if choices else "a text in quotes"
            raise _Fault(block.line_of(key), f"{key} is {wanted}")
    stage = step.stage
    if "scene" in own and "model" in own:
        raise _Fault(block.line_of("model"), "a step has a scene or a model, not both")
    if "scene" in own:
        stage = Stage(own["scene"])
    elif "model" in own:
        stage = Stage(file=folder / own["model"])
    if not stage.scene and not stage.file:
        raise _Fault(block.first_line, "the first step has to name a scene or a model")
    knobs = {key: value for key, value in settings.items() if key not in OWN_KEYS}
    if knobs and stage.file:
        key = next(iter(knobs))
        raise _Fault(block.line_of(key), f'"{key}" is none of {", ".join(OWN_KEYS)}, and a model file has no knobs')
    stage = replace(stage, knobs={**stage.knobs, **knobs}, passes=own.get("pass", stage.passes))
    step = replace(step, stage=stage, **{key: own[key] for key in ("show", "ask", "do", "mistake") if key in own})
    try:
        _try_out(step)
    except UserError as error:
        key = _blamed_key(settings, str(error))
        raise _Fault(block.line_of(key) if key else block.first_line, str(error)) from None
    return step


def _blamed_key(settings: dict[str, Any], message: str) -> str | None:
    """The first that the message names, or whose value it quotes."""
    for key, value in settings.items():
        if message.startswith(key) or f'"{key}"' in message or f'"{value}"' in message:
            return key
    return None


def _try_out(step: Step) -> None:
    with Session(step.stage.model(), step.rules(), verify=False) as session:
        match = first_match(session)
        if step.ask:
            Question.of(step, session)
        if step.do == "apply" and (match is None or match.failed or step.mistake):
            reason = f": {match.reason}" if match and match.failed else ""
            raise UserError(f'There is no match to "apply"{reason}.')
        if step.do == "force" and not (match and match.failed):
            raise UserError('There is no near miss to "force".')
