"""The passes that can be applied to a box of the overview, or to all its copies."""

from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from ...draw.graph.cards import name_of, title_of
from ...graph.blocks.block import Block
from ...graph.errors import UserError
from ...graph.ir.parts import Node
from ...passes.catalogue import TIDY
from ...session.index import Progress
from .editor_state import EditorState


class Offer(NamedTuple):
    """Some blocks, with the number of matches that each pass has in them."""

    title: str
    blocks: list[Block]
    counts: dict[str, int]


def passes_for_block(state: EditorState, cursor: Hashable, all_copies: bool, progress: Progress) -> Offer:
    """With those that wait to be asked for, since here they are."""
    session, block = state.session, state.navigation.blocks.around(cursor)
    overview = state.navigation.blocks.overview
    blocks = overview.hierarchy.copies_of(block) if all_copies and block.parent else [block]
    if len(blocks) > 1:
        title = f"all {sum(each.copies for each in blocks):,} × {block.title}"
    else:
        title = f"{title_of(overview, block)} {name_of(block)}".strip() if block.parent else "the whole model"
    by_op: dict[str, list[Node]] = defaultdict(list)
    for node in state.within(blocks).nodes():
        by_op[node.op].append(node)
    counts: dict[str, int] = {}
    for rule in sorted(session.rules, key=lambda rule: rule.on_request):
        progress(len(counts), len(session.rules))
        found = (session.match_rooted_at(rule, root) for op in by_op if op in rule.roots for root in by_op[op])
        counts[rule.name] = sum(not match.failed for match in found if match)
    counts["tidy"] = sum(counts.get(rule.name, 0) for rule in TIDY)
    if not any(counts.values()):
        raise UserError(f"No pass matches in {title}.")
    return Offer(title, blocks, {name: count for name, count in counts.items() if count})
