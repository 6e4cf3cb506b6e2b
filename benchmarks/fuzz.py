"""Damaged copies of our own files through the commands, under a cap on memory and time.

    python benchmarks/fuzz.py FIRST_SEED COUNT

prints each kind of traceback or hang once, with the seed that gives it.
"""

import contextlib
import io
import random
import re
import resource
import signal
import sys
import tempfile
import traceback
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import onnx
from google.protobuf.message import Message

from graphedit import targets
from graphedit.cli.main import run
from graphedit.draw.graph.outline import outline_scope
from graphedit.draw.graph.picture import Picture
from graphedit.graph.analysis.facts import Facts
from graphedit.graph.errors import UserError
from graphedit.graph.io.excerpt import excerpt
from graphedit.graph.io.files import load, read
from graphedit.samples.catalogue import FOLDER
from graphedit.session.check.trial import Trial
from graphedit.session.check.verdict import Verdict
from graphedit.session.check.worker import Worker
from graphedit.session.session import Session
from graphedit.teach.lesson_file import open_lesson, shipped_lessons
from graphedit.tui.state.capture import capture
from graphedit.tui.state.editor_state import EditorState

EXPORTED = Path(__file__).parents[1] / "tests/models"
MODELS = sorted(FOLDER.glob("*.onnx")) + sorted(p for p in EXPORTED.glob("*.onnx") if p.stat().st_size < 12_000)
NUMBERS = (0, 1, 2, 3, -1, -2, 7, 16, 22, 99, 60_000, 10**6, 2**31 - 1, 2**40, -(2**40), 2**63 - 1)
VALUES = (
    *map(str, NUMBERS),
    '""',
    "[]",
    "[[1]]",
    "{}",
    "true",
    "1.5",
    "nan",
    '"\\u0000"',
    '"~x"',
    "[0, 0]",
    "9" * 5000,
)
RECIPE = """version = 1
step = [
{ pass = "split-grouped", at = "grouped" },
{ edit = "set-attribute", node = "grouped_g0", name = "dilations", value = [1, 1] },
{ edit = "insert", tensor = "grouped_g1", op = "LeakyRelu", settings = "alpha=0.1" },
{ edit = "set-input", input = "image", shape = "1, 4, 8, 8" },
{ edit = "bypass", node = "grouped_g0", input = 0 },
{ edit = "replace-weight", weight = "grouped.weight_g1", file = "w.npy" },
]"""


class IdleWorker(Worker):
    """Trials are made, which happens in our own process, but not run."""

    def submit(self, trials: Sequence[Trial], answer: Future[Verdict] | None = None) -> Future[Verdict]:
        return super().submit([], answer)


def messages(message: Any) -> Iterator[Any]:
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for item in [value] if isinstance(value, Message) else value:
                yield from messages(item)


def damage_structure(model: onnx.ModelProto, dice: random.Random) -> None:
    parts = list(messages(model))
    part = dice.choice([each for each in parts if each.ListFields()])
    nodes = [each for each in parts if isinstance(each, onnx.NodeProto)]
    if isinstance(part, onnx.TensorProto) and part.data_type == part.INT64 and len(part.raw_data) >= 8:
        at, cell = 8 * dice.randrange(len(part.raw_data) // 8), dice.choice(NUMBERS).to_bytes(8, "little", signed=True)
        part.raw_data = part.raw_data[:at] + cell + part.raw_data[at + 8 :]
        return
    field, value = dice.choice(part.ListFields())
    words = [node.op_type if field.name == "op_type" else dice.choice([*node.input, ""]) for node in nodes] or [""]
    other = dice.choice(words if field.type == field.TYPE_STRING else NUMBERS)
    with contextlib.suppress(ValueError, TypeError, AttributeError):  # a value that the field cannot hold
        if dice.random() < 0.15 or isinstance(value, Message):
            part.ClearField(field.name)
        elif isinstance(value, str | bytes | int | float):
            setattr(part, field.name, value[:-1] if isinstance(value, bytes) else other)
        elif (choice := dice.random()) < 0.25:
            del value[dice.randrange(len(value))]
        elif choice < 0.4:
            value.append(dice.choice(value))
        else:
            value[dice.randrange(len(value))] = other


def damaged_model(dice: random.Random) -> bytes:
    data = bytearray(dice.choice(MODELS).read_bytes())
    if dice.random() < 0.2:
        data[dice.randrange(len(data))] = dice.randrange(256)
        return bytes(data)
    model = onnx.load_model_from_string(bytes(data))
    for _ in range(dice.randint(1, 2)):
        damage_structure(model, dice)
    return model.SerializeToString()


def damaged_text(text: str, dice: random.Random) -> bytes:
    start, end = dice.choice([found.span() for found in re.finditer(r'(?<== )("[^"]*"|\[.*?\]|\w+)|\b\d+\b', text)])
    if dice.random() < 0.2:
        return text[:start].encode() + dice.randbytes(2) + text[end:].encode()
    return (text[:start] + dice.choice((*VALUES, "[" * 2000)) + text[end:]).encode()


def attempt(seed: int, folder: Path) -> set[int]:
    """The exit codes. Whatever is raised here, a user would have seen as a traceback."""
    dice, path, sample = random.Random(seed), folder / "damaged", FOLDER / "split-grouped.onnx"
    saving = ["--no-verify", "-o", folder / "out.onnx"]
    commands: list[list[Any]] = []
    with contextlib.suppress(UserError):
        if seed % 10 == 0:
            path.write_bytes(damaged_text(RECIPE, dice))
            commands = [["apply", sample, "--recipe", path, *saving]]
        elif seed % 10 == 1:
            target = dice.choice(sorted(Path(targets.__file__).parent.glob("*.toml")))
            path.write_bytes(damaged_text(target.read_text("utf-8"), dice))
            commands = [["lint", sample, "--target", path]]
        elif seed % 10 == 2:
            path.write_bytes(damaged_text(dice.choice([*shipped_lessons().values()]).read_text("utf-8"), dice))
            open_lesson(str(path))
        else:
            path.write_bytes(damaged_model(dice))
            if top := excerpt(read(path), folder, 24):
                Picture(outline_scope(top.main, Facts(top)))
            with Session(load(path), worker=IdleWorker()) as session:
                state = EditorState(session)
                for rule in [rule for rule in session.rules if session.matches(rule)]:
                    state.select(rule)
                    state.tab = dice.choice(["preview", "taps", "node"])
                    capture(state)
                    session.start_check()
                    with contextlib.suppress(UserError):
                        state.apply(whole_pass=False)
            commands = [["show", path], ["matches", path], ["diff", sample, path], ["diff", path, path]]
            commands += [["apply", path, "-p", "tidy", *saving], ["lint", path, "--target", "tosa"]]
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        return {run([*map(str, command)]) for command in commands}


def give_up(*_: object) -> None:
    sys.exit("hang")  # not an Exception, which the product might catch


def main(first: int, count: int) -> int:
    resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
    signal.signal(signal.SIGPROF, give_up)
    seen: set[str] = set()
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(first, first + count):
            signal.setitimer(signal.ITIMER_PROF, 20)
            try:
                attempt(seed, Path(folder))
            except (Exception, SystemExit) as error:
                ours = [f for f in traceback.extract_tb(error.__traceback__) if "site-packages" not in f.filename]
                place = " < ".join(f"{Path(f.filename).name}:{f.lineno}" for f in reversed(ours[-5:]))
                if place not in seen:
                    print(f"{seed}: {error!r:.100} at {place}", flush=True)
                seen.add(place)
    signal.setitimer(signal.ITIMER_PROF, 0)
    return int(bool(seen))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:3])))
