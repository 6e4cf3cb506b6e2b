"""Making an overview, and reading it back."""

from wires import traced

from graphedit.draw.graph.cards import Findings, title_of
from graphedit.draw.graph.outline import View
from graphedit.draw.graph.overview import picture_of_block
from graphedit.graph.analysis.data_nodes import data_read, is_folded
from graphedit.graph.blocks.block import Block
from graphedit.graph.blocks.overview import Overview
from graphedit.graph.ir.model import Model
from graphedit.session.index import no_progress
from graphedit.session.session import Session


def overview_of(model):
    return followed(Session(model if isinstance(model, Model) else Model(model)))


def titles(overview, block=None):
    return [title_of(overview, part) for part in (block or overview.hierarchy.root).parts]


def drawn(overview, block=None):
    return picture_of_block(overview, block or overview.hierarchy.root, lambda _: Findings(), View())


def followed(session):
    session.followers.append((overview := Overview(session.shown, no_progress)).follow)
    overview.choose_sizes(no_progress)
    return overview


def assert_true_to_the_model(overview):
    """At every level, the lines are followed by eye and compared with the edges between the nodes in the boxes."""
    hierarchy, scope, facts = overview.hierarchy, overview.scope, overview.facts
    assert sorted(hierarchy.nodes_of(hierarchy.root)) == sorted(scope.nodes)
    waiting = [hierarchy.root]
    for block in waiting:
        picture = drawn(overview, block)
        if not block.parts:
            assert all(picture.find(node) for node in block.nodes if not is_folded(node, facts))
            continue
        waiting += block.parts
        box_of = {node: part for part in block.parts for node in hierarchy.nodes_of(part) if not is_folded(node, facts)}
        edges = {
            (box_of.get(scope.producers.get(name)), box_of[node]) for node in box_of for name in data_read(node, facts)
        }
        wires = {(a if isinstance(a, Block) else None, b) for a, b in traced(picture) if isinstance(b, Block)}
        assert wires == {(a, b) for a, b in edges if a is not b}
