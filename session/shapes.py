"""Sizes that the user gives for the model's inputs. They are for display and checking, and never change the model."""

from collections.abc import Mapping, Sequence

from ..graph.analysis.facts import Facts
from ..graph.analysis.sizes import Fact, declared, shape_text
from ..graph.errors import UserError
from ..graph.ir.parts import Tensor

Shapes = Mapping[str, Sequence[int]]


class _Shown(Facts):
    def _stated(self, tensor: Tensor) -> Fact | None:
        """A hand edit may since have given the input other sizes, and then those count."""
        if (given := super()._stated(tensor)) and (entry := tensor.scope.entry("input", tensor.name)):
            return given if _takes(declared(entry.proto.type), given.static or ()) else None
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
        if not _takes(fact, shape):
            raise UserError(
                f"--shape gives {name} as {shape_text(shape)}, but the model takes {shape_text(fact.shape)}."
            )
        given[tensor] = Fact(fact.dtype, tuple(shape))
    return _Shown(model, given)


def _takes(fact: Fact, shape: Sequence[int]) -> bool:
    sizes = zip(fact.shape or (), shape, strict=False)
    return fact.rank in (None, len(shape)) and all(dim == size for dim, size in sizes if isinstance(dim, int))
