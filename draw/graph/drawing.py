"""A picture that follows edits. Only the segments that they touch are drawn again, so nothing else moves."""

from collections.abc import Iterable, Mapping

from ...graph.analysis.data_nodes import is_folded
from ...graph.analysis.facts import Facts
from ...graph.blocks.overview import FAR_REACHING
from ...graph.ir import ops
from ...graph.ir.edit import Edit
from ...graph.ir.parts import IN_FILE_ORDER, Key, Node, Part, Scope, Tensor, nodes_at
from .box import Box
from .kept import Kept
from .outline import WIDE_FAN, Contents, View, ends_of, outline, outline_scope, unfolded
from .picture import Picture
from .segments import Border, segmented_within

MARGINS = (0, 1, 4)
"""Segments to take in on each side, tried in turn until the new part fits the rest."""
NEARBY = 80
"""Rows on each side of an edit."""


class Drawing:
    """A rewrite keeps the meaning of every name, so a layout that was named stays so. After other edits, `doubt` it."""

    def __init__(self, scope: Scope, facts: Facts, view: View) -> None:
        self._scope, self._facts, self._view = scope, facts, view
        self._letters: dict[str, str] = {}
        self._touched: set[Node] = set()
        self._edited: set[Node | str] = set()
        """The nodes that edits have swapped, and the inputs that read differently. Other nodes only have new facts."""
        self._swapped: set[Part] = set()
        self._changed: set[Key] = set()
        """With the former, what `follow` has been told and has not yet been taken in."""
        self._kept = Kept(facts)
        self._unfolded = unfolded(view, facts)
        self._picture, self._ends = self._whole(), ends_of(scope)

    def follow(self, edit: Edit, changed: Iterable[Key]) -> None:
        """`changed` has the tensors whose facts are new."""
        self._swapped.update(edit.removed, edit.added)
        self._changed.update(changed)

    def doubt(self) -> None:
        """Name the layouts anew, and draw again where they differ."""
        scope, window = self._scope, self._view.window
        self._take_in()
        if self._is_mostly_new:
            self._catch_up({})
            return
        drawn = {key for cutting in self._picture.cuttings for box in cutting.boxes for key in box.keys}
        drawn = (drawn - self._touched) | set(filter(self._has_box, self._touched))
        nodes = filter(drawn.__contains__, window.nodes(scope) if window else scope.in_file_order())
        letters = self._kept.letters(nodes, {})
        renamed = {name for name, _ in letters.items() ^ self._letters.items()}
        self._letters = letters
        self._touch_around([*map(scope.own, renamed)])
        self._catch_up(letters)

    @property
    def is_far_behind(self) -> bool:
        self._take_in()
        return len(self._touched - self._edited) > FAR_REACHING

    def near_the_edits(self) -> Picture | None:
        """To show until `picture` is made: labels further off are as they were. None where that cannot be done."""
        self._take_in()
        old, letters = self._picture, dict(self._letters)
        if (edits := old.bounds(self._edited)) is None:
            return None
        nearby = self._touched.intersection(old.keys_between(edits.y - NEARBY, edits.y + edits.height + NEARBY))
        picture = self._patched(nearby | (self._touched & self._edited), {})
        self._letters = letters
        return picture

    @property
    def picture(self) -> Picture:
        self._catch_up({})
        return self._picture

    @property
    def _is_mostly_new(self) -> bool:
        """Then drawing all of it is quicker than finding what stays."""
        return len(self._edited) > max(len(self._scope.nodes) // 4, FAR_REACHING)

    def _catch_up(self, settled: Mapping[str, str]) -> None:
        """`settled` has the layouts that are not to be worked out again."""
        self._take_in()
        if self._touched or self._edited or self._ends != ends_of(self._scope):
            before, self._unfolded = self._unfolded, unfolded(self._view, self._facts)
            touched = self._touched | (before ^ self._unfolded)
            self._picture = (None if self._is_mostly_new else self._patched(touched, settled)) or self._whole()
            self._touched, self._edited, self._ends = set(), set(), ends_of(self._scope)

    def _take_in(self) -> None:
        self._edited |= self._touch({part for part in self._swapped if isinstance(part, Node)})
        self._touch_around([key for key in self._changed if type(key) is Tensor])
        self._swapped, self._changed = set(), set()

    def _touch(self, nodes: set[Node]) -> set[Node]:
        """Gives those of this scope that are these nodes, or hold them."""
        scope = self._scope
        holders = (scope.beside(node) for node in nodes if node.scope is not scope)
        own = {node for node in (*nodes, *holders) if node.scope is scope}
        self._touched |= own
        self._kept.drop(own)
        return own

    def _touch_around(self, tensors: list[Tensor]) -> None:
        self._touch(nodes_at(tensors))
        self._edited.update(filter(self._picture.__contains__, [name for _, name in tensors]))

    def _whole(self) -> Picture:
        self._letters = {}
        return Picture(outline_scope(self._scope, self._facts, self._view, self._letters, self._kept))

    def _patched(self, touched: set[Node], settled: Mapping[str, str]) -> Picture | None:
        scope, old = self._scope, self._picture
        (inputs, outputs), (old_inputs, old_outputs) = ends_of(scope), self._ends
        arriving = Contents(
            [name for name in inputs if name not in old_inputs],
            [node for node in touched if node not in old and self._has_box(node)],
            [name for name in outputs if name not in old_outputs],
        )
        results = {*outputs} ^ {*old_outputs}
        if self._view.window and (results or inputs != old_inputs):
            return None
        read = {name for node in touched if node in scope.nodes for name in node.inputs}
        was_read = {name for node in touched if node in old for name in node.inputs}
        # A tensor that gains or loses a reader may gain or lose a wire or a stub, and a quantizer may pair up.
        paired = {node.input(0) for node in touched if node.op in ops.DEQUANTIZE}
        rewired = (scope.producers.get(name, name) for name in (read ^ was_read) | paired | results)
        keys = [*touched, *self._edited, *rewired, *(("output", name) for name in results)]
        keys += [user for key in keys if isinstance(key, Node) and key.op in ops.QUANTIZE for user in scope.users(key)]
        numbers = [number for key in keys if (number := old.segment_of(key)) is not None]
        if not numbers:
            return None if any(arriving) else old
        for margin in MARGINS:
            span = range(max(min(numbers) - margin, 0), min(max(numbers) + margin + 1, len(old.cuttings)))
            if len(span) == len(old.cuttings):
                break
            if picture := self._redrawn(span, arriving, settled):
                return picture
        return None

    def _has_box(self, node: Node) -> bool:
        if node not in self._scope.nodes or (self._view.window and node not in self._view.window):
            return False
        is_result = any(map(self._scope.is_output, node.outputs))
        return is_result or node in self._unfolded or not is_folded(node, self._facts)

    def _redrawn(self, span: range, arriving: Contents, settled: Mapping[str, str]) -> Picture | None:
        """None unless the new boxes take from the rest of the picture, and give to it, just what the old ones did."""
        cuttings = self._picture.cuttings
        old = [box for cutting in cuttings[span.start : span.stop] for box in cutting.boxes]
        border = Border(
            cuttings[span.start - 1].leaving if span.start else None,
            cuttings[span.stop - 1].leaving,
            {name for cutting in cuttings[span.stop :] for box in cutting.boxes for name in box.stubs},
        )
        written, taken = _ends(old)
        given = {name for name in written if name in border.named_later or name == border.exit}
        letters = {name: self._letters[name] for name in taken | given if name in self._letters} | dict(settled)
        contents = self._contents(old, arriving, given)
        outlined = outline(self._scope, self._facts, self._view, contents, letters, self._kept)
        new = [box for box in outlined if box.keys[0] not in taken]
        now_written, now_taken = _ends(new)
        if now_taken != taken or not given <= now_written or not _inputs(new) <= {*_inputs(old), *arriving.inputs}:
            return None
        fanned = {key for box in old if len(box.keys) > WIDE_FAN for key in box.keys}
        if any(box.keys[0] in fanned for box in new if len(box.keys) <= WIDE_FAN):  # a fan may end outside the span
            return None
        if any(letters.get(name) != self._letters.get(name) for name in taken | given):
            return None
        if (fresh := segmented_within(new, border)) is None:
            return None
        if _stubs(box for cutting in fresh for box in cutting.boxes) & taken != _stubs(old) & taken:
            return None
        for name in written:
            self._letters.pop(name, None)
        self._letters |= letters
        return self._picture.spliced(span, fresh)

    def _contents(self, old: list[Box], arriving: Contents, given: set[str]) -> Contents:
        scope, keys = self._scope, [key for box in old for key in box.keys]
        inputs = [key for key in keys if isinstance(key, str) and (key in given or scope.entry("input", key))]
        nodes = [key for key in keys if isinstance(key, Node) and key in scope.nodes]
        outputs = [box.inputs[0] for box in old if isinstance(box.keys[0], tuple) and scope.is_output(box.inputs[0])]
        return Contents(
            [*inputs, *arriving.inputs],
            scope.sorted_nodes(sorted({*nodes, *arriving.nodes}, key=IN_FILE_ORDER)),
            [*outputs, *arriving.outputs],
        )


def _ends(boxes: list[Box]) -> tuple[set[str], set[str]]:
    """What they write, and what they take from other boxes."""
    written = {name for box in boxes for name in box.outputs}
    return written, {name for box in boxes for name in box.inputs} - written


def _inputs(boxes: Iterable[Box]) -> set[str]:
    """The tensors that have a box of their own."""
    return {key for box in boxes for key in box.keys if isinstance(key, str)}


def _stubs(boxes: Iterable[Box]) -> set[str]:
    return {name for box in boxes for name in box.stubs}
