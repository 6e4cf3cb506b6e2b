"""New names for nodes and tensors."""

from ..ir.model import Model


class Names:
    """Gives names that the model does not have, each only once."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._taken: set[str] = set()

    def fresh(self, name: str) -> str:
        found, number, used = name, 1, self._model.names
        while found in self._taken or used.get(found, 0) > 0:
            number += 1
            found = f"{name}_{number}"
        self._taken.add(found)
        return found
