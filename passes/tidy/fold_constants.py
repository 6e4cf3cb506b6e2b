import onnx

from ...graph.analysis.sizes import Source, numpy_type, shape_text
from ...graph.build.draft import Draft
from ...graph.errors import Undecided
from ...graph.ir import ops
from ...graph.ir.parts import Node
from ...graph.views.stored import dequantizes
from ...maths.term import symbol
from ..kit.rule import EVERY_OP, Build, Purpose, rewrite
from ..kit.site import Site
from .no_op import passed_through

SAME_EVERY_RUN = "What depends only on constants and static sizes is the same on every run, so it can be stored."
STAYS_QUANTIZED = "A backend knows a quantized weight by its DequantizeLinear, and floats take four times the room."
NO_LARGER = "A few bytes of ConstantOfShape or Expand can stand for any number of cells."
NOTHING_TO_DO = "Its readers can read its input in its place."

NODE_BYTES = 128
"""About what a node takes in the file, with its names."""


@rewrite("fold-constants", roots=EVERY_OP, purpose=Purpose.TIDYING)
def fold_constants(site: Site) -> Build | None:
    """Ops on constants  ⇒  their result; an op that does nothing  ⇒  its input"""
    node = site.root
    results = [name for name in node.outputs if name and site.is_read(name)]
    if node.op == "Constant" or not results:
        return None
    if not _is_constant(site, node):
        return _bypass(site)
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
    site.require("its result is a constant", True, f"its shape is {shapes}", SAME_EVERY_RUN)
    stored, freed = symbol("stored", _result_bytes(site, site.root)), symbol("freed", _freed_bytes(site, site.root))
    site.derive("file", "bytes", "Δ", stored - freed)

    def build(draft: Draft) -> None:
        for name in results:
            value = site.constant(name).astype(numpy_type(site.fact(name).dtype))
            if site.is_output(name):  # a graph's output is written by a node
                draft.replace(name, draft.add("Constant", name, [], value=onnx.numpy_helper.from_array(value)))
            else:
                draft.replace(name, draft.constant(name, value))

    return build


def _bypass(site: Site) -> Build | None:
    try:
        if (found := passed_through(site, site.root)) is None:
            return None
    except Undecided:
        return None
    (data, how), result = found, site.root.outputs[0]
    # An output keeps its name, so there the node before has to write it.
    producer = site.producer(data) if site.is_output(result) else None
    if site.is_output(result) and not (producer and _can_write_output(site, producer)):
        return None
    site.involve(*filter(None, (producer, site.root)))
    site.require("the op does nothing", True, how, NOTHING_TO_DO)

    def build(draft: Draft) -> None:
        draft.replace(result, draft.copy(producer, {})[0] if producer else data)

    return build


def _can_write_output(site: Site, node: Node) -> bool:
    plain = node.schema is not None and not node.bodies and node.op not in ops.RANDOM and len(node.outputs) == 1
    return plain and node.scope is site.scope and site.only_reader(node.outputs[0], sizes_too=True) is site.root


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
    try:
        growth = _result_bytes(site, node) - _freed_bytes(site, node)
    except Undecided as unknown:
        return "its result can be worked out", False, str(unknown), SAME_EVERY_RUN
    return ("the file does not grow", False, f"it would grow by {growth:,} bytes", NO_LARGER) if growth > 0 else None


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
