"""A history as a file that people can read, and that can be played again."""

import dataclasses
import json
import os
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from ..graph.errors import Refusal, UserError
from ..graph.manual_edits.kinds import HAND_EDITS
from .history import Step
from .index import Progress, no_progress
from .passes import passes_named
from .session import Session
from .set_target import set_target

VERSION = 1
Action = Mapping[str, str]

_PASS_KEYS = ("pass", "at", "inside", "target")


class Misfit(Refusal):
    """A step of a recipe does not fit the model."""


def recipe_text(steps: Iterable[Step], folder: Path) -> str:
    """`folder` is where the recipe will be: the files that it names are found from there."""
    lines = ["# graphedit apply MODEL --recipe THIS_FILE -o OUT", f"version = {VERSION}"]
    for step in steps:
        lines += ["", "[[step]]"]
        for key, value in step.action.items():
            text = os.path.relpath(Path(value).expanduser(), folder) if _is_path(key, value) else value
            lines.append(f"{key} = {_toml_string(text)}")
    return "\n".join(lines) + "\n"


def read_recipe(path: Path) -> list[Action]:
    try:
        recipe = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise UserError(f"Cannot read the recipe {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UserError(f"The recipe {path} is not UTF-8 text; save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise UserError(f"The recipe {path} is not TOML: {error}.") from None
    if recipe.get("version") != VERSION:
        found = f"has version {recipe['version']!r}" if "version" in recipe else "has no version"
        raise UserError(f"The recipe {path} {found}; this graphedit reads `version = {VERSION}`.")
    steps: Any = recipe.get("step", [])
    if recipe.keys() - {"version", "step"} or not isinstance(steps, list):
        wrong = min(recipe.keys() - {"version", "step"}, default="step")
        raise UserError(f'The recipe {path} has "{wrong}" at the top; each step goes under its own [[step]].')
    return [_action(path, number, step) for number, step in enumerate(cast(list[Any], steps), 1)]


def replay(session: Session, actions: Sequence[Action], progress: Progress = no_progress) -> None:
    for number, action in enumerate(actions, 1):
        try:
            _take(session, action)
        except UserError as error:
            name = " ".join(value for key, value in action.items() if key in ("pass", "edit", "at"))
            raise Misfit(f"Step {number} ({name}) does not fit. {error}") from None
        progress(number, len(actions))


def _take(session: Session, action: Action) -> None:
    if "edit" in action:
        session.edit_by_hand(HAND_EDITS[action["edit"]](**{k: v for k, v in action.items() if k != "edit"}))
        return
    set_target(session, action.get("target", ""))
    [named, *others] = passes_named(action["pass"], session.rules)
    rule, *more = named.rules
    if others or ("at" in action and more):
        raise UserError("A step takes one pass.")
    if "at" in action:
        session.apply(session.match_at(rule, action["at"], action.get("inside", "")))
    elif session.apply_all(named) is None:
        raise UserError("The pass has no match.")


def _action(path: Path, number: int, step: Any) -> Action:
    def wrong(cause: str) -> UserError:
        return UserError(f"Step {number} of the recipe {path} {cause}.")

    fields = cast(dict[str, Any], step) if isinstance(step, dict) else {}
    if ("pass" in fields) == ("edit" in fields):
        raise wrong('needs either `pass = "…"` or `edit = "…"`')
    action = {key: _as_typed(value) for key, value in fields.items()}
    allowed, needed = set(_PASS_KEYS), set[str]()
    if "edit" in action:
        if action["edit"] not in HAND_EDITS:
            raise wrong(f'has the edit "{action["edit"]}", which is none of {", ".join(HAND_EDITS)}')
        known = dataclasses.fields(HAND_EDITS[action["edit"]])
        allowed = {"edit", *(field.name for field in known)}
        needed = {field.name for field in known if field.default is dataclasses.MISSING}
    if extra := action.keys() - allowed:
        raise wrong(f'has the key "{min(extra)}", which is none of {", ".join(sorted(allowed))}')
    if missing := needed - action.keys():
        raise wrong(f'lacks the key "{min(missing)}"')
    return {key: str(path.parent / value) if _is_path(key, value) else value for key, value in action.items()}


def _toml_string(text: str) -> str:
    """A JSON string is a TOML string, but for DEL."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _as_typed(value: Any) -> str:
    """`value = [2, 2]` means what `value = "2, 2"` does."""
    return ", ".join(map(str, cast(list[Any], value))) if isinstance(value, list) else str(value)


def _is_path(key: str, value: str) -> bool:
    return key == "file" or (key == "target" and value.lower().endswith(".toml"))
