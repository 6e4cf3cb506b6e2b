from collections.abc import Hashable
from itertools import filterfalse

from ...graph.analysis.sizes import Source
from ...graph.build.draft import Draft
from ...graph.ir import ops
from ...graph.ir.parts import Node
from ..kit.rule import EVERY_OP, Build, Purpose, rewrite
from ..kit.site import Site

SAME_RESULT = "An op's result follows from its inputs and attributes alone, so it need be computed only once."
NOT_RANDOM = "Each random op draws numbers of its own."

MOST_READERS = 512
"""Each reader of a tensor is compared with all the others, so those of a tensor with more are left alone."""


@rewrite("merge-duplicates", roots=EVERY_OP, purpose=Purpose.TIDYING)
def merge_duplicates(site: Site) -> Build | None:
    """Equal ops on equal inputs  ⇒  one of them"""
    node = site.root
    if len(twins := _twins(site, node)) < 2:
        return None
    # An output of the graph keeps its name, so its node has to stay.
    named = [twin for twin in twins if any(site.is_output(name) for name in twin.outputs if name)]
    repeats = [twin for twin in twins if twin is not node and twin not in named]
    if node is not (named or twins)[0] or not repeats:
        return None
    site.involve(*repeats, node)
    site.because(f"{len(repeats) + 1} such {node.op} nodes read it", SAME_RESULT)
    site.require("the op is not random", node.op not in ops.RANDOM, f"{node.op} is", NOT_RANDOM, quiet=True)

    def build(draft: Draft) -> None:
        for twin in repeats:
            for old, new in zip(twin.outputs, node.outputs, strict=True):
                if old:
                    draft.replace(old, new)

    return build


def _twins(site: Site, node: Node) -> list[Node]:
    """With the node itself, in the order of the file. They are all among the readers of any one of its inputs."""
    if (anchor := next(filterfalse(site.is_constant, filter(None, node.inputs)), None)) is None:
        return []
    if not 1 < site.reader_count(anchor) <= MOST_READERS:
        return []
    alike = [other for other in site.readers(anchor) if other.op == node.op and other.scope is node.scope]
    # A backend wants a quantizer of its own beside each op, and an unknown op may do more than compute.
    if len(alike) < 2 or node.schema is None or node.bodies or node.op in ops.QDQ:
        return []
    inputs = _inputs(site, node)
    return [other for other in alike if other.form == node.form and _inputs(site, other) == inputs]


def _inputs(site: Site, node: Node) -> list[Hashable]:
    """Small constants count by their value, since exporters write a new one for each use."""
    facts = ((name, site.fact(name)) for name in node.inputs)
    return [
        (fact.dtype, fact.shape, fact.cells) if fact.source == Source.CONSTANT and fact.value is not None else name
        for name, fact in facts
    ]
