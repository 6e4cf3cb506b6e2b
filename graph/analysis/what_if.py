"""The facts as they would be at other sizes or after an edit. They take from the real ones all that stays."""

from ..ir.edit import Edit
from ..ir.parts import Entry, Key, Node, Part, Tensor
from .facts import Facts
from .sizes import Assignment, Fact, Source


class Probe(Facts):
    """The facts at one choice of run-time sizes. It redoes only what those sizes leave open."""

    REACH = 2000
    """Tensors. Beyond this, a size is taken to depend on something else."""

    def __init__(self, base: Facts, sizes: Assignment, reads: set[Key] | None = None) -> None:
        super().__init__(base.model)
        self._base, self._sizes = base, sizes
        self._reads: set[Key] = set() if reads is None else reads
        self._opened: set[Tensor] = set()

    def definition(self, tensor: Tensor) -> Part | None:
        return self._base.definition(tensor)

    def _stated(self, tensor: Tensor) -> Fact | None:
        if tensor in self._opened:
            return None
        self._reads.add(tensor)
        fact, writer = (general := self._base[tensor]).at(self._sizes), self.definition(tensor)
        if len(self._opened) > self.REACH or not isinstance(writer, Node):
            return fact
        # A formula gives a number even where a block does not divide the size, and only the op's rule can tell.
        may_fail = general.static is None and writer.op in ("Reshape", "SpaceToDepth")
        if fact.static is not None and fact.source != Source.SIZES and not may_fail:
            return fact
        self._opened.add(tensor)
        return None


class FactsAfterEdit(Facts):
    """The facts as they would be after an edit that is not applied."""

    def __init__(self, base: Facts, edit: Edit, afresh: bool = False) -> None:
        """`afresh` is for an edit that may change the value behind a name."""
        super().__init__(base.model)
        self._base, self._afresh = base, afresh
        self._new: dict[Tensor, Part] = {Tensor(n.scope, name): n for n in edit.new_nodes for name in n.outputs}
        for part in edit.added:
            if isinstance(part, Entry) and part.field == "initializer":
                self._new[Tensor(part.scope, part.name)] = part

    def definition(self, tensor: Tensor) -> Part | None:
        return self._new.get(tensor) or self._base.definition(tensor)

    def _stated(self, tensor: Tensor) -> Fact | None:
        part = self._new.get(tensor)
        # A name that is on both sides keeps its value, and a new function is not in the model yet.
        kept = part is None or (
            isinstance(part, Node) and self._base.definition(tensor) and not (self._afresh and part.schema)
        )
        return self._base[tensor] if kept else None
