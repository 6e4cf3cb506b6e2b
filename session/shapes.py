"""Sizes that the user gives for the model's inputs. They are for display and checking, and never change the model."""

from collections.abc import Mapping, Sequence

from ..graph.errors import UserError
from ..graph.facts import Facts
from ..graph.parts import Tensor
from ..graph.sizes import Fact, shape_text

Shapes = Mapping[str, Sequence[int]]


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
        fixed = zip(fact.shape or (), shape, strict=False)
        if fact.rank not in (None, len(shape)) or any(isinstance(dim, int) and dim != size for dim, size in fixed):
            raise UserError(
                f"--shape gives {name} as {shape_text(shape)}, but the model takes {shape_text(fact.shape)}."
            )
        given[tensor] = Fact(fact.dtype, tuple(shape))
    return Facts(model, given)
