"""Edits of one tensor."""

import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

import numpy as np
import onnx

from ..analysis.facts import Facts
from ..analysis.sizes import Array, Fact, numpy_type
from ..errors import UserError
from ..ir.edit import Edit
from ..ir.model import ENTRY_FIELDS
from ..ir.parts import Entry, Part
from .base import Effect, HandEdit, after_all, asking, converted, declaration, readers_of, renaming


@dataclass(frozen=True)
class RenameTensor(HandEdit):
    """Rename a tensor"""

    kind: ClassVar[str] = "rename-tensor"
    effect: ClassVar[Effect] = Effect.NONE
    tensor: str = asking("tensor")
    to: str = asking("new name")

    def edit(self, facts: Facts) -> Edit:
        scope, name = tensor = self.find_tensor(facts.model, self.tensor)
        if not self.to or any(other.defines(self.to) for other in facts.model.scopes() if other.top is scope.top):
            raise UserError(f'A tensor is already called "{self.to}".' if self.to else "A tensor needs a name.")
        entries = [entry for kind in ENTRY_FIELDS for entry in scope.named(kind, name)]
        if scope.entry("sparse_initializer", name) or (
            scope.is_function and (scope.entry("input", name) or scope.is_output(name))
        ):
            raise UserError("Sparse weights and a function's own inputs and outputs cannot be renamed.")
        nodes = list(dict.fromkeys([*filter(None, [scope.producers.get(name)]), *readers_of(tensor)]))
        added: list[Part] = [renaming(node, {name: self.to}, {name: self.to}) for node in nodes]
        for entry in entries:
            proto = copy.deepcopy(entry.proto)
            proto.name = self.to
            order = after_all(scope, "initializer") if entry.field == "initializer" else entry.order
            added.append(replace(entry, name=self.to, proto=proto, order=order))
        return Edit((*nodes, *entries), tuple(added))


@dataclass(frozen=True)
class ReplaceWeight(HandEdit):
    """Replace a weight from a .npy file"""

    kind: ClassVar[str] = "replace-weight"
    reads_a_file: ClassVar[bool] = True
    weight: str = asking("weight")
    file: str = asking(".npy file")

    def edit(self, facts: Facts) -> Edit:
        scope, name = tensor = self.find_tensor(facts.model, self.weight)
        stored, node = scope.entry("initializer", name), scope.producers.get(name)
        if stored is None and not (node and node.op == "Constant"):
            raise UserError(f"{name} is not stored in the file: it is {'computed' if node else 'an input'}.")
        if (dtype := facts[tensor].dtype) in (onnx.TensorProto.UNDEFINED, onnx.TensorProto.STRING):
            raise UserError(f"{name} is sparse or holds strings, so an array of numbers cannot replace it.")
        proto = onnx.numpy_helper.from_array(self._values(dtype), name)
        if node:
            constant = onnx.helper.make_node("Constant", [], [name], node.proto.name, value=proto)
            return Edit((node,), (node.successor(constant),))
        inputs = scope.named("input", name)
        fact = Fact(dtype, tuple(proto.dims))
        redeclared = (replace(entry, proto=declaration(name, fact, entry.proto.doc_string)) for entry in inputs)
        weight = Entry(scope, "initializer", after_all(scope, "initializer"), name, proto)
        return Edit((*scope.named("initializer", name), *inputs), (weight, *redeclared))

    def _values(self, dtype: int) -> Array:
        """In the weight's own type: numpy saves float64 and int64 unless told otherwise."""
        try:
            with Path(self.file).expanduser().open("rb") as stream:
                values: Array = np.lib.format.read_array(stream)
        except OSError as error:
            raise UserError(f"Cannot read {self.file or 'the file'}: {error.strerror}.") from None
        except (ValueError, MemoryError):
            raise UserError(f"{self.file} is not an array of numbers as numpy.save writes it.") from None
        wanted = numpy_type(dtype)
        if (result := converted(values, wanted)) is None:
            raise UserError(f"{self.file} holds {values.dtype} values that the weight's type, {wanted}, cannot.")
        return result
