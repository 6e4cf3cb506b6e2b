"""New names for nodes and tensors."""

import itertools

from ..ir.model import Model


class Names:
    """Gives names that the model does not have, each only once."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._taken: set[str] = set()

    def fresh(self, name: str) -> str:
        names = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(2)))
        self._taken.add(found := next(n for n in names if n not in self._taken and self._model.names[n] <= 0))
        return found
