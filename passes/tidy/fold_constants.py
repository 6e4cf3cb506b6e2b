import itertools

import onnx

from ...graph.analysis.control_flow import taken_branch
from ...graph.analysis.operands import Operands
from ...graph.analysis.runtime_mismatches import DISPUTABLE, dispute
from ...graph.analysis.sizes import Size, Source, numpy_type, shape_text
from ...graph.build.draft import Draft
from ...graph.build.splice import in_place_of
from ...graph.errors import Undecided
from ...graph.ir import ops
from ...graph.ir.assemble import assemble_body
from ...graph.ir.model import whole
from ...graph.ir.parts import Node
from ...graph.views.stored import dequantizes
from ...maths.term import symbol
from ..kit.rule import EVERY_OP, Build, Purpose, rewrite
from ..kit.site import Site
from .no_op import passed_through, round_trip

ANY_CONSTANT_FROM = 9
"""The first opset in which a Constant takes every type."""

SAME_EVERY_RUN = "What depends only on constants and static sizes is the same on every run, so it can be stored."
STAYS_QUANTIZED = "A backend knows a quantized weight by its DequantizeLinear, and floats take four times the room."
NO_LARGER = "A few bytes of ConstantOfShape or Expand can stand for any number of cells."
NOTHING_TO_DO = "Its readers can read its input in its place."
ONLY_FLOATS = "Before opset 9 a Constant holds only floats."
ONE_BRANCH = "The other branch never runs, and this one's nodes compute the same outside the If."
SAME_SHAPE = "In a Reshape's shape, 0 keeps the size of that axis and −1 takes what is left, whatever the sizes are."
DISPUTED = "With that setting stored, onnx would infer one shape and onnxruntime compute another."

NODE_BYTES = 128
"""About what a node takes in the file, with its names."""


@rewrite("fold-constants", roots=EVERY_OP, purpose=Purpose.TIDYING)
def fold_constants(site: Site) -> Build | None:
    """Ops on constants  ⇒  their result; an op that does nothing  ⇒  its input"""
    node = site.root
    if node.op == "Constant" or not (results := [*filter(site.is_read, node.outputs)]):
        return None
    if node.bodies:
        return _take_branch(site)
    if not _is_constant(site, node):
        return _bypass(site) or _store_shape(site)
    if (obstacle := _obstacle(site, node)) is None:
        return _store(site, results)
    if (build := _bypass(site)) is None:
        site.involve(node)
        site.need(*obstacle)
    return build


def _store(site: Site, results: list[str]) -> Build | None:
    """Only at the last node of a computation, which takes the others with it."""
    readers = {reader for name in results for reader in site.readers(name)}
    onward = all(n.scope is site.scope and _is_constant(site, n) and not _obstacle(site, n) for n in readers)
    if onward and not any(map(site.is_output, results)) and all(_evaluates(site, reader) for reader in readers):
        return None
    site.involve(site.root)
    shapes = ", ".join(shape_text(site.constant(name).shape) for name in results)
    site.because(f"its result is a constant, of shape {shapes}", SAME_EVERY_RUN)
    stored, freed = symbol("stored", _result_bytes(site, site.root)), symbol("freed", _freed_bytes(site, site.root))
    site.derive("file", "bytes", "Δ", stored - freed)

    def build(draft: Draft) -> None:
        for name in results:
            value = site.constant(name).astype(numpy_type(site.fact(name).dtype))
            # Most tools want a node to write a graph's output, but before opset 9 a Constant holds only floats.
            if site.is_output(name) and (draft.opset >= ANY_CONSTANT_FROM or value.dtype.kind == "f"):
                draft.replace(name, draft.add("Constant", name, [], value=onnx.numpy_helper.from_array(value)))
            else:
                draft.replace(name, draft.constant(name, value))

    return build


def _take_branch(site: Site) -> Build | None:
    node = site.root
    if (branch := taken_branch(site.operands(node))) is None:
        return None
    site.reads.add(whole(branch))
    if branch.entries("sparse_initializer") or len(branch.entries("output")) != len(node.outputs):
        return None
    site.involve(node)
    site.because(f"its condition is a constant, so it always takes {branch.title}", ONE_BRANCH)
    weights = (site.facts[branch.find(entry.name)] for entry in branch.entries("initializer"))
    can_be_nodes = site.opset >= ANY_CONSTANT_FROM or all(numpy_type(each.dtype).kind == "f" for each in weights)
    site.need("its weights can become Constants", can_be_nodes, f"the opset is {site.opset}", ONLY_FLOATS, quiet=True)
    return lambda draft: draft.substitute(node, in_place_of(node, assemble_body(branch), draft.fresh))


def _store_shape(site: Site) -> Build | None:
    node = site.root
    if node.op != "Reshape" or site.fact(node.input(1)).source != Source.SIZES:
        return None
    if (cells := _constant_shape(site.operands(node))) is None:
        return None
    site.involve(node)
    site.because(f"its shape needs no arithmetic: it can be written {cells}", SAME_SHAPE)
    return lambda draft: draft.replace(node.outputs[0], draft.copy(node, {}, shape=cells)[0])


def _constant_shape(reshape: Operands) -> list[int] | None:
    """A −1 cannot be worked out beside an empty axis, so a new one stands only among plain numbers."""
    data, shape = reshape.facts
    if shape.value is None:
        return None
    kept = () if reshape.node.attribute("allowzero") else data.shape or ()
    cells = [
        0 if isinstance(c, Size) and (c,) == kept[axis : axis + 1] else c for axis, c in enumerate(shape.value.flat)
    ]
    numbers = [cell for cell in cells if isinstance(cell, int)]
    if len(numbers) < len(cells) - (min(numbers, default=1) > 0):
        return None
    return [cell if isinstance(cell, int) else -1 for cell in cells]


def _bypass(site: Site) -> Build | None:
    try:
        nodes, found = [site.root], passed_through(site, site.root)
        if found is None and (nodes := round_trip(site, site.root)):
            found = nodes[0].inputs[0], f"{len(nodes)} reshapes give back the shape that the first one got"
    except Undecided:
        return None
    if found is None:
        return None
    (data, how), result = found, site.root.outputs[0]
    # An output keeps its name, so there the node before has to write it.
    producer = site.producer(data) if site.is_output(result) else None
    if site.is_output(result) and not (producer and _can_write_output(site, producer, nodes)):
        return None
    site.involve(*filter(None, (producer, *nodes)))
    site.because(f"the op does nothing: {how}", NOTHING_TO_DO)

    def build(draft: Draft) -> None:
        draft.replace(result, draft.copy(producer, {})[0] if producer else data)

    return build


def _can_write_output(site: Site, node: Node, bypassed: list[Node]) -> bool:
    plain = node.schema is not None and not node.bodies and node.op not in ops.RANDOM and len(node.outputs) == 1
    links = itertools.pairwise([node, *bypassed])
    return (
        plain
        and node.scope is site.scope
        and all(site.only_reader(a.outputs[0], sizes_too=True) is b for a, b in links)
    )


def _is_constant(site: Site, node: Node) -> bool:
    """Sequences and strings have no place among the weights."""
    for name in filter(None, node.outputs):
        fact = site.fact(name)
        if fact.source != Source.CONSTANT or fact.dtype in (onnx.TensorProto.UNDEFINED, onnx.TensorProto.STRING):
            return False
    return True


def _evaluates(site: Site, node: Node) -> bool:
    try:
        for name in filter(None, node.outputs):
            site.constant(name)
    except Undecided:
        return False
    return True


def _obstacle(site: Site, node: Node) -> tuple[str, bool, str, str] | None:
    """The condition that keeps a constant from being stored."""
    if dequantizes(site, node.outputs[0]):
        return "no weight is dequantized", False, "it would store a quantized weight as floats", STAYS_QUANTIZED
    if disputed := _disputed_reading(site, node):
        return "runtimes agree on what it sets", False, disputed, DISPUTED
    try:
        growth = _result_bytes(site, node) - _freed_bytes(site, node)
    except Undecided as unknown:
        return "its result can be worked out", False, str(unknown), SAME_EVERY_RUN
    return ("the file does not grow", False, f"it would grow by {growth:,} bytes", NO_LARGER) if growth > 0 else None


def _disputed_reading(site: Site, node: Node) -> str:
    """While a setting is computed, onnx's checker does not look at it."""
    settings = (name for name in node.outputs if name and site.fact(name).value is not None)
    readers = (reader for name in settings for reader in site.readers(name) if name in reader.inputs[1:])
    return next(filter(None, (dispute(site.operands(n)) for n in readers if n.op in DISPUTABLE)), "")


def _result_bytes(site: Site, node: Node) -> int:
    return sum(_bytes(site, name) for name in node.outputs if name)


def _bytes(site: Site, name: str) -> int:
    fact = site.fact(name)
    return site.constant(name).nbytes if fact.count is None else fact.count * numpy_type(fact.dtype).itemsize


def _freed_bytes(site: Site, last: Node) -> int:
    """Of the node, and of the constants behind it that nothing else reads."""
    total, waiting = 0, [last]
    for node in waiting:
        total += NODE_BYTES
        for name in set(node.inputs):
            if name and site.is_constant(name) and site.only_reader(name, sizes_too=True) is node:
                producer = site.producer(name)
                if producer is None or producer.op == "Constant":
                    total += _bytes(site, name)
                elif len(producer.outputs) == 1:
                    waiting.append(producer)
    return total
