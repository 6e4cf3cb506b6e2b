"""Reading a lesson, ours or a teacher's. Every step is tried out, so that a fault is found now and not in class."""

import itertools
import os
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from ..graph.errors import UserError
from ..graph.io.toml_file import Table, parse_toml
from ..graph.io.typed_text import is_invisible, lookalike_advice, read_text
from ..passes.catalogue import RULES
from ..passes.kit.rule import Rule
from ..passes.toml_rules.syntax import Mistake, RuleText, parse_law
from ..samples.catalogue import FOLDER
from .figures.catalogue import PICTURES
from .lesson import NODES_LEFT, Lesson, Stage, Step
from .mistakes import MISTAKES
from .scenes import SCENES

VERSION = 1
OWN_KEYS = {
    "show": ("preview", "graph", "taps", "node", "pytorch", "picture", "maths"),
    "picture": tuple(PICTURES),
    "do": ("apply", "force", "run"),
    "mistake": tuple(MISTAKES),
    "scene": tuple(SCENES),
    "ask": (),
    "hint": (),
    "model": (),
    "pass": (),
}
"""With the values that each may have, where there is a list. Any other key is a knob of the scene."""
RULE_KEYS = ("before", "after", "if")
_MARKUP = re.compile(r" {0,3}(##? |```\s*(graphedit\s*)?$)")


class _Piece(NamedTuple):
    """A heading, or a fenced block with its fences."""

    lines: range
    """Counting from 0."""
    text: str

    @property
    def first_line(self) -> int:
        """As an editor counts."""
        return self.lines.start + 1

    def settings(self, path: Path) -> Table:
        return parse_toml(self.text, path, self.first_line + 1)


def shipped_lessons() -> dict[str, Path]:
    folder = FOLDER / "lessons"
    return {path.stem.partition("-")[2]: path for path in sorted(folder.glob("*.md"))}


def lesson_titles() -> dict[str, str]:
    return {
        name: path.read_text("utf-8").partition("\n")[0].removeprefix("# ") for name, path in shipped_lessons().items()
    }


def next_lesson(name: str) -> str | None:
    return dict(itertools.pairwise(shipped_lessons())).get(name)


def open_lesson(name: str, known: Sequence[Rule] = RULES) -> Lesson:
    """One of ours by name, or a file."""
    path = shipped_lessons().get(name) or Path(name)
    if not os.path.exists(path):  # noqa: PTH110 (pathlib's raises on a name that is too long)
        raise UserError(f'There is no lesson or file "{name}"; `graphedit learn --list` lists ours.')
    text = read_text(path, "lesson")
    return Lesson(name if name in shipped_lessons() else str(path.resolve()), *_parsed(text, path, known))


def _fault(path: Path, line: int, cause: str) -> UserError:
    return UserError(f"{path}, line {line}: {cause.rstrip('.')}.")


def _parsed(text: str, path: Path, known: Sequence[Rule]) -> tuple[str, list[Step]]:
    lines, tokens = text.split("\n"), MarkdownIt().parse(text)
    _refuse_hidden_markup(lines, path)
    titles, starts = _headings(tokens, "h1"), _headings(tokens, "h2")
    if not titles or not starts:
        raise _fault(path, 1, "a lesson needs a `# title` and at least one `## step`")
    blocks = [
        _Piece(range(*token.map), token.content)
        for token in tokens
        if token.type == "fence" and token.info.strip().lower() == "graphedit" and token.map
    ]
    _require_version([block for block in blocks if block.lines.start < starts[0].lines.start], path)
    ends = [*(heading.lines.start for heading in starts[1:]), len(lines)]
    steps: list[Step] = []
    for heading, end in zip(starts, ends, strict=True):
        body = range(heading.lines.stop, end)
        own = [block for block in blocks if block.lines.start in body]
        if len(own) > 1:
            raise _fault(path, own[1].first_line, "a step has one graphedit block")
        block = own[0] if own else _Piece(heading.lines[:0], "")
        prose = "\n".join(lines[index] for index in body if index not in block.lines)
        step = Step(heading.text, prose.strip(), steps[-1].stage if steps else Stage(known=known))
        steps.append(_staged(step, block, path, symbols_in("\n".join([*(each.text for each in steps), prose]))))
    return titles[0].text, steps


def symbols_in(text: str) -> set[str]:
    """The letters that stand alone in its code spans."""
    return set(re.findall(r"(?<![A-Za-z0-9_.-])[A-Za-zα-ω](?![A-Za-z0-9_.])", " ".join(re.findall("`([^`]+)`", text))))


def _headings(tokens: list[Token], tag: str) -> list[_Piece]:
    return [
        _Piece(range(*opening.map), words.content)
        for opening, words in itertools.pairwise(tokens)
        if opening.type == "heading_open" and opening.tag == tag and opening.map
    ]


def _refuse_hidden_markup(lines: list[str], path: Path) -> None:
    """With a no-break space among its marks, a heading or a fence would be read as prose, and its step be lost."""
    for number, line in enumerate(lines, 1):
        plain = "".join(" " if each.isspace() else "" if is_invisible(each) else each for each in line)
        if _MARKUP.match(plain) and not _MARKUP.match(line):
            cause = f"this looks like a heading or a fence, and is none.{lookalike_advice(line)}"
            raise _fault(path, number, cause)


def _require_version(blocks: list[_Piece], path: Path) -> None:
    if [block.settings(path).values for block in blocks] != [{"version": VERSION}]:
        cause = f"before the first step there must be one ```graphedit block with just `version = {VERSION}`"
        raise _fault(path, blocks[0].first_line + 1 if blocks else 1, cause)


def _staged(step: Step, block: _Piece, path: Path, taught: Collection[str]) -> Step:
    table = block.settings(path)
    settings = table.values
    own = {
        key: table.choice(key, choices) if choices else table.get(key, str)
        for key, choices in OWN_KEYS.items()
        if key in table
    }
    stage = step.stage
    if "scene" in own and "model" in own:
        raise table.error("model", "a step has a scene or a model, not both")
    if "scene" in own:
        stage = Stage(own["scene"], known=stage.known)
    elif "model" in own:
        stage = Stage(file=path.parent / own["model"], known=stage.known)
    if not stage.scene and not stage.file:
        raise _fault(path, block.first_line, "the first step has to name a scene or a model")
    knobs = {key: value for key, value in settings.items() if key not in (*OWN_KEYS, *RULE_KEYS)}
    if knobs and stage.file:
        key = next(iter(knobs))
        raise table.error(key, f'"{key}" is none of {", ".join(OWN_KEYS)}, and a model file has no knobs')
    stage = replace(stage, knobs={**stage.knobs, **knobs}, passes=own.get("pass", stage.passes))
    if "picture" in own:
        own.setdefault("show", "picture")
    elif own.get("show") == "picture" and own.get("ask") != NODES_LEFT:
        raise table.error("show", 'name the picture, as in `picture = "matrix"`')
    rule = _rule(table) if any(key in table for key in RULE_KEYS) else None
    chosen = {key: own[key] for key in ("show", "picture", "ask", "hint", "do", "mistake") if key in own}
    try:
        return replace(step, stage=stage, rule=rule, **chosen).prepared(taught)
    except UserError as error:
        key = _blamed_key(settings, str(error))
        raise table.error(key, str(error)) if key else _fault(path, block.first_line, str(error)) from None


def _rule(table: Table) -> RuleText:
    if clash := next((key for key in ("ask", "do") if key in table), None):
        raise table.error(clash, f"a step with a rule to mend has no {clash}")
    rule = RuleText("rule", table.get("before", str), table.get("after", str), tuple(table.list_of("if", str, [])))
    try:
        parse_law(rule)
    except Mistake as mistake:
        raise table.error(mistake.part, f"{mistake.part} {mistake}") from None
    return rule


def _blamed_key(settings: dict[str, Any], message: str) -> str | None:
    """The first that the message names, or whose value it quotes."""
    for key, value in settings.items():
        if message.startswith(key) or f'"{key}"' in message or f'"{value}"' in message:
            return key
    return None
