"""What all hand edits share."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, ClassVar

import numpy as np
import onnx

from ..analysis.facts import Facts
from ..analysis.size_names import written_name
from ..analysis.sizes import Array, Fact
from ..errors import UserError
from ..ir.edit import Edit
from ..ir.model import Model
from ..ir.parts import Entry, Field, Node, Order, Scope, Tensor


class Effect(StrEnum):
    NONE = "keeps the behaviour"
    INTERFACE = "changes the inputs or outputs"
    BEHAVIOUR = "changes the behaviour"


def asking(prompt: str, default: str | None = None) -> Any:
    """A field of an edit, with what a form says beside it."""
    metadata = {"prompt": prompt}
    return field(metadata=metadata) if default is None else field(default=default, metadata=metadata)


@dataclass(frozen=True)
class HandEdit(ABC):
    """The first line of an edit's docstring is its entry in the menu."""

    kind: ClassVar[str]
    effect: ClassVar[Effect] = Effect.BEHAVIOUR
    sweeps_data: ClassVar[bool] = False
    """Whether nodes that compute on data go when it leaves them unused. Constants always do."""
    drops_dead_branches: ClassVar[bool] = False
    """Whether each If whose condition it settles then becomes its branch, so that the other need not be valid."""
    reads_a_file: ClassVar[bool] = False

    inside: str = field(default="", kw_only=True)
    """The body or function, as the breadcrumb names it. Empty for the main graph."""

    @abstractmethod
    def edit(self, facts: Facts) -> Edit:
        """Raises `UserError` if it does not fit the model. `vetted` looks at the consequences."""

    def widened(self, facts: Facts, is_valid: Callable[[Edit], bool]) -> Edit | None:
        """A larger edit that does what is wished for, where `edit` alone would make a node invalid."""
        return None

    def also(self, edit: Edit) -> str:
        """What the edit does beyond what was wished for, as a clause."""
        return ""

    @property
    def subject(self) -> str:
        return next((value for key, value in vars(self).items() if key != "inside" and value), "")

    def scopes(self, model: Model) -> list[Scope]:
        if not (found := [scope for scope in model.scopes() if scope_name(scope) == self.inside]):
            raise UserError(f'There is no body or function "{self.inside}".')
        return found

    def find_node(self, model: Model, name: str) -> Node:
        scopes = self.scopes(model)
        found = [node for scope in scopes for node in scope.nodes if node.proto.name == name and name]
        if len(found) != 1 and (writers := [scope.producers[name] for scope in scopes if name in scope.producers]):
            found = writers
        if not found:
            raise UserError(f'There is no node "{name}".')
        if len(found) > 1:
            raise UserError(f'{len(found)} nodes are called "{name}"; give the name of its output.')
        return found[0]

    def find_tensor(self, model: Model, name: str) -> Tensor:
        tensors = (scope.find(name) for scope in self.scopes(model))
        if (found := next((tensor for tensor in tensors if tensor.scope.defines(name)), None)) is None:
            raise UserError(f'There is no tensor "{name}".')
        return found


def scope_name(scope: Scope) -> str:
    return " › ".join(scope.inside)


def unique_name(node: Node) -> str:
    """A name by which `find_node` gets this node back."""
    namesakes = sum(other.proto.name == node.proto.name for other in node.scope.nodes)
    return node.proto.name if node.proto.name and namesakes == 1 else next(filter(None, node.outputs), "")


def renaming(node: Node, inputs: Mapping[str, str], outputs: Mapping[str, str] | None = None) -> Node:
    proto = copy.deepcopy(node.proto)
    proto.input[:] = [inputs.get(name, name) for name in node.inputs]
    proto.output[:] = [(outputs or {}).get(name, name) for name in node.outputs]
    return node.successor(proto)


def readers_of(tensor: Tensor) -> list[Node]:
    return sorted(tensor.scope.readers.get(tensor.name, ()))


def after_all(scope: Scope, kind: Field, index: int = 0) -> Order:
    """A place at the end of a list. It has two parts, which marks it as new."""
    entries = scope.entries(kind)
    return (entries[-1].order[0] + 1 if entries else 0, index)


def declaration(name: str, fact: Fact, doc: str = "") -> onnx.ValueInfoProto:
    shape = None if fact.shape is None else [dim if isinstance(dim, int) else written_name(dim) for dim in fact.shape]
    return onnx.helper.make_tensor_value_info(name, fact.dtype, shape, doc)


def stored_shapes(scope: Scope, names: Iterable[str]) -> list[Entry]:
    return [entry for name in names for entry in scope.named("value_info", name)]


def listed(text: str) -> list[str]:
    return [word.strip() for word in text.split(",") if word.strip()]


def converted(values: Array, wanted: np.dtype[Any]) -> Array | None:
    """None where that type cannot hold them. A float may be rounded, but may not overflow."""
    if values.dtype.kind not in "biuf":
        return None
    with np.errstate(all="ignore"):
        result = values.astype(wanted)
    if "float" in wanted.name:
        return result if np.array_equal(np.isfinite(result), np.isfinite(values)) else None
    return result if np.array_equal(result, values) else None
