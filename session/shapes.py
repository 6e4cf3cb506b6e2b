"""Sizes that the user gives for the model's inputs. They are for display and checking, and never change the model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..graph.analysis.declared import DeclaredFacts, believing
from ..graph.analysis.facts import Facts
from ..graph.analysis.sizes import Fact, declared, shape_text
from ..graph.errors import UserError
from ..graph.ir.model import Model
from ..graph.ir.parts import Tensor

Shapes = Mapping[str, Sequence[int]]


class _Shown(DeclaredFacts):
    def _stated(self, tensor: Tensor) -> Fact | None:
        """A hand edit may since have given the input other sizes, and then those count."""
        if (given := super()._stated(tensor)) and (entry := tensor.scope.entry("input", tensor.name)):
            return given if declared(entry.proto.type).admits(given.static or ()) else None
        return None


def with_shapes(facts: Facts, shapes: Shapes) -> Facts:
    """The facts to show: with these sizes, and with the file's own claims where inference ends."""
    if not shapes:
        return believing(facts)
    model = facts.model
    names = [entry.name for entry in model.inputs()]
    given: dict[Tensor, Fact] = {}
    for name, shape in shapes.items():
        if name not in names:
            raise UserError(
                f'--shape names "{name}", which is no input of the model; its inputs are {", ".join(names)}.'
            )
        fact = facts[tensor := Tensor(model.main, name)]
        if not fact.admits(shape):
            raise UserError(
                f"--shape gives {name} as {shape_text(shape)}, but the model takes {shape_text(fact.shape)}."
            )
        given[tensor] = Fact(fact.dtype, tuple(shape))
    return _Shown(model, given)


def with_shapes_of(shown: Facts, model: Model) -> Facts:
    """Another version of the model, with the sizes that `shown` has for their inputs."""
    known = {entry.name: shown[Tensor(entry.scope, entry.name)].static for entry in shown.model.inputs()}
    return with_shapes(Facts(model), fitting(model, {name: shape for name, shape in known.items() if shape}))


def fitting(model: Model, shapes: Shapes) -> Shapes:
    """Those that this model takes and lacks. An edit may have changed its inputs, and an excerpt may not have all."""
    inputs = {entry.name: declared(entry.proto.type) for entry in model.inputs()}
    unsized = {name: fact for name, fact in inputs.items() if fact.static is None}
    return {name: shape for name, shape in shapes.items() if name in unsized and unsized[name].admits(shape)}


def at_common_sizes(first: Model, second: Model, given: Shapes) -> Facts:
    """A size that either model fixes holds for both, so a static copy is compared with its original where it runs."""
    facts, other = with_shapes(Facts(first), given), with_shapes(Facts(second), given)
    sized: dict[Tensor, Fact] = {}
    for entry in first.inputs():
        own, theirs = facts[tensor := Tensor(first.main, entry.name)], other[Tensor(second.main, entry.name)]
        shape = theirs.shape if own.shape is None else own.shape
        if shape and theirs.shape and len(shape) == len(theirs.shape):
            shape = tuple(
                b if isinstance(b, int) and not isinstance(a, int) else a
                for a, b in zip(shape, theirs.shape, strict=True)
            )
        sized[tensor] = replace(own, shape=shape)
    return Facts(first, sized)
