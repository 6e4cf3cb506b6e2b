"""Edits of what the model takes and gives."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import ClassVar

import onnx

from ..analysis.declared import believing
from ..analysis.facts import Facts
from ..analysis.sizes import declared, shape_text
from ..build.unused import left_unused
from ..errors import UserError
from ..ir.edit import Edit
from ..ir.model import with_bodies
from ..ir.parts import IN_FILE_ORDER, Entry, Field, Node, Tensor
from .base import Effect, HandEdit, after_all, asking, declaration, listed, stored_shapes
from .dead_branches import without_invalid_branches
from .partners import Sizes, partner_sizes, written_sizes


@dataclass(frozen=True)
class InterfaceEdit(HandEdit):
    effect: ClassVar[Effect] = Effect.INTERFACE

    def declared(self, facts: Facts, kind: Field, names: list[str]) -> list[Entry]:
        """A declaration is only a claim, so it may repeat one that the file makes."""
        main, facts = facts.model.main, believing(facts)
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
        old_outputs = main.entries("output") if new_outputs else []
        writers = {main.producers[name] for name in starts if name in main.producers}
        used = {*main.readers, *ends}
        dead = {node for node in main.nodes if used.isdisjoint(node.outputs)}
        leaving = [*with_bodies(sorted(writers | dead)), *old_outputs]
        gone = left_unused(facts.model, leaving, new_outputs, may_go=lambda _: True)

        def is_needed(name: str) -> bool:
            return name in ends or any(node not in gone for node in main.readers.get(name, ()))

        for name in starts:
            if not is_needed(name):
                raise UserError(f"The part cannot start at {name}: the outputs do not depend on it.")
            if (node := main.producers.get(name)) and any(is_needed(n) for n in node.outputs if n not in starts):
                raise UserError(f"The part cannot start at {name}: another output of its node is needed.")
        unused = [e for kind in ("input", "initializer") for e in main.entries(kind) if not is_needed(e.name)]
        # A model removes parts from the last one on, so in this order it takes them off its end, and appends them.
        nodes = sorted((part for part in gone if isinstance(part, Node)), key=IN_FILE_ORDER)
        removed = [*nodes, *(part for part in gone if isinstance(part, Entry)), *unused]
        removed += [entry for name in starts for entry in main.named("initializer", name)]
        removed += stored_shapes(main, [entry.name for entry in unused])
        return Edit(tuple(dict.fromkeys(removed)), (*new_inputs, *new_outputs))


@dataclass(frozen=True)
class SetInputShape(InterfaceEdit):
    """Set an input's sizes, or make them symbolic"""

    kind: ClassVar[str] = "set-input"
    input: str = asking("input")
    shape: str = asking("sizes or names, such as batch, 3, 224, 224")

    def edit(self, facts: Facts) -> Edit:
        return resized({self._entry(facts): self._sizes()})

    def widened(self, facts: Facts, is_valid: Callable[[Edit], bool]) -> Edit | None:
        wished = {(entry := self._entry(facts)): self._sizes()}
        others = {other: written_sizes(other) for other in facts.model.inputs() if other is not entry}

        def along_with(partners: Mapping[Entry, Sizes]) -> Edit:
            return without_invalid_branches(facts, resized({**wished, **partners}))

        if (alone := along_with({})).old_nodes and is_valid(alone):
            return alone
        found = partner_sizes(written_sizes(entry), wished[entry], others, lambda each: is_valid(along_with(each)))
        return along_with(found) if found else None

    def also(self, edit: Edit) -> str:
        inputs = (part for part in edit.added if isinstance(part, Entry) and part.field == "input")
        partners = [entry for entry in inputs if entry.scope.parent is None and entry.name != self.input]
        clauses = [f"{e.name} follows as {shape_text(declared(e.proto.type).shape)}" for e in partners]
        clauses += [f"the If {node.label} becomes the branch that it takes" for node in edit.old_nodes if node.bodies]
        return ", ".join(clauses)

    def _entry(self, facts: Facts) -> Entry:
        entry = facts.model.main.entry("input", self.input)
        if entry is None or not entry.proto.type.HasField("tensor_type"):
            raise UserError(f'The model has no tensor input "{self.input}".')
        return entry

    def _sizes(self) -> Sizes:
        words = [word for word in re.split(r"[\s,×]+|(?<=\d)x(?=\d)", self.shape.strip(" []()")) if word]
        if not words or not all(re.fullmatch(r"[1-9][0-9]{0,17}|-1|\?|[^\W\d]\S*", word) for word in words):
            raise UserError("Give a positive whole number or a name for each axis.")
        return tuple(int(word) if word.isdecimal() else None if word in ("?", "-1") else word for word in words)


def resized(inputs: Mapping[Entry, Sizes]) -> Edit:
    """The edit that gives inputs other sizes, all at once."""

    def restated(entry: Entry) -> Entry:
        dtype, doc = entry.proto.type.tensor_type.elem_type, entry.proto.doc_string
        return replace(entry, proto=onnx.helper.make_tensor_value_info(entry.name, dtype, inputs[entry], doc))

    return Edit(tuple(inputs), tuple(map(restated, inputs)))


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
