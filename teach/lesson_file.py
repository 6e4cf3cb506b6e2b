"""Reading a lesson, ours or a teacher's. Every step is tried out, so that a fault is found now and not in class."""

import itertools
import re
import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt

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
    headings = [
        (t.map, t.tag, tokens[i + 1].content) for i, t in enumerate(tokens) if t.type == "heading_open" and t.map
    ]
    blocks = [
        (t.map, t.content) for t in tokens if t.type == "fence" and t.info.strip().lower() == "graphedit" and t.map
    ]
    starts = [(span, words) for span, tag, words in headings if tag == "h2"]
    if not (titles := [words for _, tag, words in headings if tag == "h1"]) or not starts:
        raise _Fault(1, "a lesson needs a `# title` and at least one `## step`")
    header = [(span, _settings(span[0], content)) for span, content in blocks if span[0] < starts[0][0][0]]
    if [settings for _, settings in header] != [{"version": VERSION}]:
        line = header[0][0][0] + 2 if header else 1
        raise _Fault(
            line, f"before the first step there must be one ```graphedit block with just `version = {VERSION}`"
        )
    steps: list[Step] = []
    for (span, heading), end in zip(starts, [*(span[0] for span, _ in starts[1:]), len(lines)], strict=True):
        own = [(where, content) for where, content in blocks if span[0] < where[0] < end]
        if len(own) > 1:
            raise _Fault(own[1][0][0] + 1, "a step has one graphedit block")
        (first, last), content = own[0] if own else ((span[0], span[0]), "")
        prose = "\n".join(
            line for number, line in enumerate(lines[span[1] : end], span[1]) if not first <= number < last
        )
        step = Step(span[0] + 1, heading, prose.strip(), steps[-1].stage if steps else Stage())
        steps.append(_staged(step, _settings(first, content), folder, lines[first:last], first + 1))
    return titles[0], steps


def _settings(fence: int, content: str) -> dict[str, Any]:
    try:
        return tomllib.loads(content)
    except (ValueError, RecursionError) as error:
        found = re.search(r" \(at line (\d+)", str(error))
        raise _Fault(
            fence + 1 + (int(found[1]) if found else 1), f"this is not TOML: {str(error).partition(' (at ')[0]}"
        ) from None


def _staged(step: Step, settings: dict[str, Any], folder: Path, block: list[str], start: int) -> Step:
    def line_of(key: str) -> int:
        return next((number for number, line in enumerate(block, start) if line.strip().startswith(key)), start)

    own: dict[str, str] = {key: value for key, value in settings.items() if key in OWN_KEYS}
    for key, choices in OWN_KEYS.items():
        if key in own and (not isinstance(settings[key], str) or (choices and own[key] not in choices)):
            raise _Fault(line_of(key), f"{key} is {'one of ' + ', '.join(choices) if choices else 'a text in quotes'}")
    knobs = {key: value for key, value in settings.items() if key not in OWN_KEYS}
    stage = (
        Stage(own["scene"]) if "scene" in own else Stage(file=folder / own["model"]) if "model" in own else step.stage
    )
    if not stage.scene and not stage.file:
        raise _Fault(start, "the first step has to name a scene or a model")
    if knobs and stage.file:
        raise _Fault(
            line_of(key := next(iter(knobs))),
            f'"{key}" is none of {", ".join(OWN_KEYS)}, and a model file has no knobs',
        )
    stage = replace(stage, knobs={**stage.knobs, **knobs}, passes=own.get("pass", stage.passes))
    step = replace(step, stage=stage, **{key: own[key] for key in ("show", "ask", "do", "mistake") if key in own})
    try:
        _try_out(step)
    except UserError as error:
        named = (
            key
            for key, value in settings.items()
            if f'"{key}"' in str(error) or str(error).startswith(key) or f'"{value}"' in str(error)
        )
        raise _Fault(line_of(next(named, "```")), str(error)) from None
    return step


def _try_out(step: Step) -> None:
    with Session(step.stage.model(), step.rules(), verify=False) as session:
        match = first_match(session)
        if step.ask:
            Question.of(step, session)
        if step.do == "apply" and (match is None or match.failed or step.mistake):
            raise UserError(f'There is no match to "apply"{f": {match.reason}" if match and match.failed else ""}.')
        if step.do == "force" and not (match and match.failed):
            raise UserError('There is no near miss to "force".')
