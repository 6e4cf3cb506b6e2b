"""Moving mounted widgets to another parent, for which Textual has no public way.

Its `recompose` makes new ones, which forget their cursors, and keys and clicks that come meanwhile find half a screen.
"""

# pyright: reportPrivateUsage=false

from collections.abc import Iterable

from textual.widget import Widget


def reparent(parent: Widget, children: Iterable[Widget]) -> None:
    """They become its last children, in this order."""
    for child in children:
        if old := child.parent:
            old._nodes._remove(child)
        parent._nodes._append(child)
        child._attach(parent)
    parent.update_node_styles(animate=False)
    parent.refresh(layout=True)
