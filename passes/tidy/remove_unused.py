from ...graph.build.draft import Draft
from ...graph.ir.parts import Entry
from ..kit.rule import EVERY_OP, Build, Purpose, rewrite
from ..kit.site import Site

NO_EFFECT = "An op does nothing but write its outputs, so one that nobody reads cannot be missed."
HOLDS_GRAPHS = "A body may hold an op that logs or asserts. Ask for it at this node."
MAY_ACT = "A custom op may log or assert as well as compute. Ask for it at this node."
SHOWN = 3


@rewrite("remove-unused", roots=EVERY_OP, purpose=Purpose.TIDYING)
def remove_unused(site: Site) -> Build | None:
    """Nodes and weights that nothing reads  ⇒  nothing"""
    node = site.root
    if any(map(site.is_read, node.outputs)):
        return _unused_weights(site)
    site.involve(node)
    site.because("nothing reads its results, and what only it needed goes with it", NO_EFFECT)
    is_known = node.schema is not None or site.facts.model.callee(node) is not None
    site.prefer("it is a known op", is_known, f"{node.op} is not one", MAY_ACT, quiet=True)
    site.prefer("it holds no graph", not node.bodies, f"this {node.op} has bodies", HOLDS_GRAPHS, quiet=True)
    return lambda draft: draft.discard(node)


def _unused_weights(site: Site) -> Build | None:
    """A weight is no node, so those of a graph are listed at the node that writes its first output."""
    scope = site.scope
    if not any(map(scope.is_output, site.root.outputs)):
        return None
    writers = (site.producer(entry.name) for entry in scope.entries("output"))
    if next(filter(None, writers)) is not site.root:
        return None
    unused: list[Entry] = []
    for weight in site.unread_weights():
        # From IR 4, a weight that is also an input is part of the model's interface.
        if site.is_constant(weight.name):
            unused += [weight, *scope.named("input", weight.name), *scope.named("value_info", weight.name)]
    if not unused:
        return None
    site.involve(site.root)
    names = list(dict.fromkeys(entry.name for entry in unused))
    more = f" and {len(names) - SHOWN} more" if len(names) > SHOWN else ""
    site.because(f"nothing reads {', '.join(names[:SHOWN])}{more}", NO_EFFECT)

    def build(draft: Draft) -> None:
        draft.discard(*unused)

    return build
