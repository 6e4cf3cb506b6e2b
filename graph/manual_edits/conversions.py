"""Edits of the whole model that keep what it computes. Unlike the others, they are checked."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

from ..analysis.facts import Facts
from ..analysis.sizes import declared, shape_text
from ..build.opset import NEWEST, OLDEST, OpsetChange
from ..errors import UserError
from ..ir.edit import Edit
from ..ir.parts import Entry
from .base import Effect, HandEdit, asking, declaration

_ASSIGNMENT = re.compile(r"\s*(.+?)\s*=([^=;]*)(?:;|$)")


@dataclass(frozen=True)
class Conversion(HandEdit):
    """An edit after which the model is run against what it was."""


@dataclass(frozen=True)
class SetOpset(Conversion):
    """Convert the model to another opset"""

    kind: ClassVar[str] = "opset"
    effect: ClassVar[Effect] = Effect.NONE
    version: str = asking("opset")

    def change(self, facts: Facts) -> OpsetChange:
        if not self.version.isdecimal() or not OLDEST <= int(self.version) <= NEWEST:
            raise UserError(f'There is no converting to opset "{self.version}"; give one from {OLDEST} to {NEWEST}.')
        if facts.model.main.opset() > NEWEST:
            raise UserError(f"The model's opset is newer than {NEWEST}, the last that onnx knows; upgrade onnx.")
        return OpsetChange(facts, int(self.version))

    def edit(self, facts: Facts) -> Edit:
        return self.change(facts).edit()


@dataclass(frozen=True)
class MakeStatic(Conversion):
    """Fix all sizes, and fold away what computes them"""

    kind: ClassVar[str] = "static"
    effect: ClassVar[Effect] = Effect.INTERFACE
    drops_dead_branches: ClassVar[bool] = True
    shapes: str = asking("inputs, such as x=1,3,224,224; mask=1,64", "")

    @classmethod
    def at(cls, shapes: Mapping[str, Sequence[int]]) -> Self:
        return cls("; ".join(f"{name}={','.join(map(str, shape))}" for name, shape in shapes.items()))

    def edit(self, facts: Facts) -> Edit:
        """Of the inputs alone. The session then folds what follows from them."""
        inputs = {entry.name: entry for entry in facts.model.inputs() if entry.proto.type.HasField("tensor_type")}
        given = dict(_ASSIGNMENT.findall(self.shapes))
        if self.shapes.strip() and not given:
            raise UserError("Give each input's name and sizes, as in x=1,3,224,224.")
        if unknown := given.keys() - inputs.keys():
            raise UserError(f'The model has no input "{min(unknown)}"; its inputs are {", ".join(inputs)}.')
        if left := [name for name, e in inputs.items() if name not in given and declared(e.proto.type).static is None]:
            shapes = " and ".join(f"{name} ({shape_text(declared(inputs[name].proto.type).shape)})" for name in left)
            example = _example(inputs[left[0]])
            raise UserError(f"A static model needs the sizes of {shapes}; give them as in {example}.")
        fixed = {inputs[name]: _with_sizes(inputs[name], sizes) for name, sizes in given.items()}
        changed = {old: new for old, new in fixed.items() if old.proto != new.proto}
        return Edit(tuple(changed), tuple(changed.values()))


def _example(entry: Entry) -> str:
    shape = declared(entry.proto.type).shape or (1, 3, 224, 224)
    sizes = (size if isinstance(size, int) else 224 if axis else 1 for axis, size in enumerate(shape))
    return f"{entry.name}={','.join(map(str, sizes))}"


def _with_sizes(entry: Entry, text: str) -> Entry:
    words = [word for word in re.split(r"[\s,×x]+", text.strip(" []()")) if word]
    if not all(re.fullmatch("[1-9][0-9]{0,11}", word) for word in words):
        raise UserError(f"Give a positive whole number for each axis of {entry.name}.")
    fact, sizes = declared(entry.proto.type), tuple(map(int, words))
    if not fact.admits(sizes):
        raise UserError(f"{entry.name} cannot be {shape_text(sizes)}: the model takes {shape_text(fact.shape)}.")
    return replace(entry, proto=declaration(entry.name, replace(fact, shape=sizes), entry.proto.doc_string))
