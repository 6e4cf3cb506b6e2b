"""Edits of what the model takes and gives."""

import re
from dataclasses import dataclass, replace
from typing import ClassVar

import onnx

from ..analysis.facts import Facts
from ..errors import UserError
from ..ir.edit import Edit
from ..ir.model import with_bodies
from ..ir.parts import Entry, Field, Node, Part, Tensor
from .base import Effect, HandEdit, after_all, asking, declaration, listed, stored_shapes


@dataclass(frozen=True)
class InterfaceEdit(HandEdit):
    effect: ClassVar[Effect] = Effect.INTERFACE

    def declared(self, facts: Facts, kind: Field, names: list[str]) -> list[Entry]:
        main = facts.model.main
        entries: list[Entry] = []
        for index, name in enumerate(dict.fromkeys(names)):
            if not main.defines(name):
                raise UserError(f'The main graph has no tensor "{name}".')
            if not (fact := facts[Tensor(main, name)]).dtype or fact.shape is None:
                raise UserError(f"The type and rank of {name} are not known, and an {kind} has to state them.")
            entries.append(Entry(main, kind, after_all(main, kind, index), name, declaration(name, fact)))
        return entries


@dataclass(frozen=True)
class AddOutput(InterfaceEdit):
    """Make a tensor an output of the model"""

    kind: ClassVar[str] = "add-output"
    tensor: str = asking("tensor")

    def edit(self, facts: Facts) -> Edit:
        if facts.model.main.is_output(self.tensor):
            raise UserError(f"{self.tensor} is an output already.")
        return Edit((), tuple(self.declared(facts, "output", [self.tensor])))


@dataclass(frozen=True)
class RemoveOutput(InterfaceEdit):
    """Remove an output, and what only it needs"""

    kind: ClassVar[str] = "remove-output"
    sweeps_data: ClassVar[bool] = True
    output: str = asking("output")

    def edit(self, facts: Facts) -> Edit:
        main = facts.model.main
        if not (entries := main.named("output", self.output)):
            raise UserError(f'The model has no output "{self.output}".')
        if len(entries) == len(main.entries("output")):
            raise UserError(f"{self.output} is the only output; add another first.")
        return Edit(tuple(entries), ())


@dataclass(frozen=True)
class CutDown(InterfaceEdit):
    """Cut the model down to the part between tensors"""

    kind: ClassVar[str] = "cut"
    outputs: str = asking("to these tensors, or nothing for the outputs", "")
    inputs: str = asking("from these tensors, or nothing for the inputs", "")

    def edit(self, facts: Facts) -> Edit:
        main = facts.model.main
        starts, ends = listed(self.inputs), listed(self.outputs) or [entry.name for entry in main.entries("output")]
        new_inputs = self.declared(facts, "input", [name for name in starts if not main.entry("input", name)])
        new_outputs = self.declared(facts, "output", ends) if self.outputs.strip() else []
        kept: set[Node] = set()
        needed, waiting = set(ends), list(ends)
        while waiting:
            if (name := waiting.pop()) not in starts and (node := main.producers.get(name)) and node not in kept:
                kept.add(node)
                reads = {n for part in with_bodies([node]) if isinstance(part, Node) for n in part.inputs}
                waiting += reads - needed
                needed |= reads
        for name in starts:
            if name not in needed:
                raise UserError(f"The part cannot start at {name}: the outputs do not depend on it.")
            if main.producers.get(name) in kept:
                raise UserError(f"The part cannot start at {name}: another output of its node is needed.")
        gone = sorted(main.nodes - kept)
        removed: list[Part] = [*with_bodies(gone), *(main.entries("output") if new_outputs else ())]
        unused = [e for kind in ("input", "initializer") for e in main.entries(kind) if e.name not in needed]
        removed += [*unused, *(e for name in starts for e in main.named("initializer", name))]
        removed += stored_shapes(main, {*(name for node in gone for name in node.outputs), *(e.name for e in unused)})
        return Edit(tuple(dict.fromkeys(removed)), (*new_inputs, *new_outputs))


@dataclass(frozen=True)
class SetInputShape(InterfaceEdit):
    """Set an input's sizes, or make them symbolic"""

    kind: ClassVar[str] = "set-input"
    input: str = asking("input")
    shape: str = asking("sizes or names, such as batch, 3, 224, 224")

    def edit(self, facts: Facts) -> Edit:
        main = facts.model.main
        if (entry := main.entry("input", self.input)) is None or not entry.proto.type.HasField("tensor_type"):
            raise UserError(f'The model has no tensor input "{self.input}".')
        words = [word for word in re.split(r"[\s,×]+|(?<=\d)x(?=\d)", self.shape.strip(" []()")) if word]
        if not words or not all(re.fullmatch(r"[1-9][0-9]{0,17}|-1|\?|[^\W\d]\S*", word) for word in words):
            raise UserError("Give a positive whole number or a name for each axis.")
        dims = [int(word) if word.isdecimal() else None if word in ("?", "-1") else word for word in words]
        proto = onnx.helper.make_tensor_value_info(
            entry.name, entry.proto.type.tensor_type.elem_type, dims, entry.proto.doc_string
        )
        return Edit((entry,), (replace(entry, proto=proto),))


@dataclass(frozen=True)
class Freeze(InterfaceEdit):
    """Turn overridable initializers into constants"""

    kind: ClassVar[str] = "freeze"
    weights: str = asking("these, or nothing for all", "")

    def edit(self, facts: Facts) -> Edit:
        main = facts.model.main
        if facts.model.proto.ir_version < 4:
            raise UserError("Under IR 3 every weight is listed as an input, and counts as a constant already.")
        overridable = {entry.name: entry for entry in main.entries("input") if main.entry("initializer", entry.name)}
        if wrong := [name for name in listed(self.weights) if name not in overridable]:
            raise UserError(f"{wrong[0]} is not an initializer that is also an input.")
        if not overridable:
            raise UserError("The model has no initializer that is also an input.")
        return Edit(tuple(overridable[name] for name in dict.fromkeys(listed(self.weights) or overridable)), ())
