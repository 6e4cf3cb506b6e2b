"""Sizes that the user gives for the model's inputs. They are for display and checking, and never change the model."""

from collections.abc import Mapping, Sequence

from ..graph.analysis.facts import Facts
from ..graph.analysis.sizes import Fact, declared, shape_text
from ..graph.errors import UserError
from ..graph.ir.model import Model
from ..graph.ir.parts import Tensor

Shapes = Mapping[str, Sequence[int]]


class _Shown(Facts):
    def _stated(self, tensor: Tensor) -> Fact | None:
        """A hand edit may since have given the input other sizes, and then those count."""
        if (given := super()._stated(tensor)) and (entry := tensor.scope.entry("input", tensor.name)):
            return given if declared(entry.proto.type).admits(given.static or ()) else None
        return None


def with_shapes(facts: Facts, shapes: Shapes) -> Facts:
    if not shapes:
        return facts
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
    facts = Facts(model)
    known = {entry.name: shown[Tensor(entry.scope, entry.name)].static for entry in shown.model.inputs()}
    inputs = {entry.name: facts[Tensor(model.main, entry.name)] for entry in model.inputs()}
    shapes = {name: shape for name, fact in inputs.items() if (shape := known.get(name)) and fact.static is None}
    return with_shapes(facts, {name: shape for name, shape in shapes.items() if inputs[name].admits(shape)})
