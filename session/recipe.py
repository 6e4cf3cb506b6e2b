"""A history as a file that people can read, and that can be played again."""

import dataclasses
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from ..graph.errors import UserError
from ..graph.io.toml_file import Table, read_toml
from ..graph.io.typed_text import lookalike_advice
from ..graph.manual_edits.kinds import HAND_EDITS
from .history import Step
from .index import Progress, no_progress
from .passes import passes_named
from .rejected import Misfit
from .session import Session
from .set_target import set_target
from .within import Inside, Within

VERSION = 1
Action = Mapping[str, str]

_PASS_KEYS = ("pass", "at", "inside", "within", "target")
_FORMERLY = {"tosa": "tosa-spec"}
"""The target that has the limits which that name stood for in version 0.1."""


def recipe_text(steps: Iterable[Step], folder: Path) -> str:
    """`folder` is where the recipe will be: the files that it names are found from there."""
    lines = ["# graphedit apply MODEL --recipe THIS_FILE -o OUT", f"version = {VERSION}"]
    for step in steps:
        lines += ["", "[[step]]"]
        for key, value in step.action.items():
            text = _path_from(folder, value) if _is_path(key, value) else value
            lines.append(f"{key} = {_toml_list(json.loads(text)) if key == 'within' else _toml_string(text)}")
    return "\n".join(lines) + "\n"


def read_recipe(path: Path) -> list[Action]:
    recipe = read_toml(path, "recipe")
    recipe.require_version(VERSION)
    for key in recipe.values.keys() & {*_PASS_KEYS, "edit"}:
        raise recipe.mistake(key, "stands at the top; each step goes under its own [[step]]")
    recipe.only(("version", "step"))
    return [_action(step, path.parent) for step in recipe.tables("step")]


def replay(session: Session, actions: Sequence[Action], progress: Progress = no_progress) -> None:
    for number, action in enumerate(actions, 1):
        try:
            _take(session, action)
        except UserError as error:
            name = " ".join(value for key, value in action.items() if key in ("pass", "edit", "at"))
            advice = lookalike_advice("".join(action.values()))
            raise Misfit(f"Step {number} ({name}) does not fit. {error}{advice}") from None
        progress(number, len(actions))


def _take(session: Session, action: Action) -> None:
    if "edit" in action:
        session.edit_by_hand(HAND_EDITS[action["edit"]](**{k: v for k, v in action.items() if k != "edit"}))
        return
    target = action.get("target", "")
    try:
        _take_pass(session, action, target)
    except UserError:
        # Limits get corrected, and a compiler may ask for more than they do. The step is right all the same.
        if session.target != target or (other := "" if "at" in action else _FORMERLY.get(target, target)) == target:
            raise
        _take_pass(session, action, other)


def _take_pass(session: Session, action: Action, target: str) -> None:
    set_target(session, target)
    [named, *others] = passes_named(action["pass"], session.rules)
    rule, *more = named.rules
    if others or ("at" in action and more):
        raise UserError("A step takes one pass.")
    if "at" in action:
        session.apply(session.match_at(rule, action["at"], action.get("inside", "")))
        return
    within = Within(session.model.main, json.loads(action["within"])) if "within" in action else None
    within = Inside(session.model, action["inside"]) if action.get("inside") else within
    if session.apply_all(named, within=within) is None:
        raise UserError("The pass has no match there." if within else "The pass has no match.")


def _action(step: Table, folder: Path) -> Action:
    if "edit" in step and "pass" not in step:
        fields = dataclasses.fields(HAND_EDITS[step.choice("edit", HAND_EDITS)])
        step.only(["edit", *(field.name for field in fields)])
        for field in fields:
            if field.default is dataclasses.MISSING and field.name not in step:
                raise step.mistake(field.name, "is missing")
    elif "pass" in step and "edit" not in step:
        step.only(_PASS_KEYS)
    else:
        raise step.mistake("", 'needs either `pass = "…"` or `edit = "…"`')
    action = {key: _as_typed(value) for key, value in step.values.items()}
    if "within" in step:
        if "at" in step or "inside" in step:
            raise step.mistake("within", "does not go with `at` or `inside`")
        action["within"] = json.dumps(step.list_of("within", str))
    return {key: str(folder / value) if _is_path(key, value) else value for key, value in action.items()}


def _path_from(folder: Path, file: str) -> str:
    """With forward slashes, which every system reads."""
    path = Path(file).expanduser()
    try:
        return os.path.relpath(path, folder).replace(os.sep, "/")
    except ValueError:  # on Windows, no relative path leads to another drive
        return path.absolute().as_posix()


def _toml_string(text: str) -> str:
    """A JSON string is a TOML string, but for DEL."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _toml_list(texts: Sequence[str]) -> str:
    return "".join(["[\n", *(f"    {_toml_string(text)},\n" for text in texts), "]"])


def _as_typed(value: Any) -> str:
    """`value = [2, 2]` means what `value = "2, 2"` does."""
    return ", ".join(map(str, cast(list[Any], value))) if isinstance(value, list) else str(value)


def _is_path(key: str, value: str) -> bool:
    return key == "file" or (key == "target" and value.lower().endswith(".toml"))
