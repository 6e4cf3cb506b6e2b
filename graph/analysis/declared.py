"""Facts that take the file's word where inference ends. They are for showing, and no rewrite may stand on them."""

from ..ir.parts import Node, Part, Tensor
from .facts import Facts
from .sizes import Fact


class DeclaredFacts(Facts):
    """Declared shapes are often stale, so even here they count only where we have nothing better to go on."""

    def _completed(self, tensor: Tensor, fact: Fact, part: Part | None) -> Fact:
        opaque = _is_opaque(part) if isinstance(part, Node) else tensor.scope.parent is not None
        if fact.shape is None and opaque and (claim := self._declared(tensor)).dtype:
            fact = claim
        return super()._completed(tensor, fact, part)


def believing(facts: Facts) -> Facts:
    """The same object for a model that inference reaches all through, so that nothing is worked out twice."""
    model = facts.model
    kinds = {node.op: node for scope in model.scopes() for node in scope.nodes}
    return DeclaredFacts(model) if any(map(_is_opaque, kinds.values())) else facts


def _is_opaque(node: Node) -> bool:
    """Inference may end here: at a body, at a value that is no tensor, or at an op that onnx does not define."""
    return bool(node.bodies) or "Sequence" in node.op or node.op.startswith("Optional") or node.schema is None
