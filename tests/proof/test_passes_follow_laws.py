"""A proof is about a law. These show that the real pass does what its law says.

The law's `before` is built at seeded random numbers, and the pass is applied. The conv that it writes must have the
window and the weights of the law's `after`, and must read and write the same cells.
"""

import itertools
import math

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from oracle import attribute, nodes, runner

from graphedit.graph.ir.assemble import assemble
from graphedit.graph.ir.model import Model
from graphedit.maths import rows
from graphedit.maths.cells import bias_of, cells_of, taps_of
from graphedit.maths.proof.claim import Claim
from graphedit.maths.proof.search import Search
from graphedit.maths.term import term
from graphedit.maths.window import Window
from graphedit.passes.catalogue import RULES
from graphedit.session.proof.replay import agree, model_of
from graphedit.session.session import Session

LAWS = {f"{rule.name}: {law.name}": (rule, law) for rule in RULES for law in rule.laws}
MODELS = 6


def chosen_by_the_pass(name, values):
    """A law holds for every value of a name that `before` lacks. The pass picks one."""
    if name == "split-stride":
        return values | {"t": next((n for n in range(2, values["s"] + 1) if values["s"] % n == 0), 1)}
    return values | {"p₀": 0} if name == "extend-kernel" and "p₀" in values else values


def spelled(name, law, values, arrays):
    """`before`, as an exporter would write it."""
    conv = law.old
    if isinstance(conv, rows.AutoPadded):
        model = model_of(rows.Conv(conv.x, conv.window, conv.w), values, arrays)
        [node] = nodes(model, "Conv", "ConvTranspose")
        node.attribute.remove(next(each for each in node.attribute if each.name == "pads"))
        node.attribute.append(helper.make_attribute("auto_pad", law.name.split()[-1]))
        if "output_shape" in law.name:
            node.attribute.append(helper.make_attribute("output_shape", [values["o"]]))
        return model
    model = model_of(law.before, values, arrays)
    if isinstance(law.after, rows.AutoPadded):
        compute_the_pads(model, law, values)
    elif name == "crop-to-slice":
        model = model_of(rows.Pad(law.before.x, 1, 1, law.before.fill), values, arrays)
        pads = np.array([0, 0, values["p₀"], 0, 0, values["p₁"]])
        model.graph.initializer[0].CopyFrom(numpy_helper.from_array(pads, model.graph.initializer[0].name))
    elif name == "fold-batchnorm":
        use_a_batchnorm(model, values, len(arrays["w"]))
    elif name == "fold-scale":  # one step at a time, so that there is one conv to compare
        drop(model, "Mul" if values["β"] else "Add")
    return model


def drop(model, op):
    [node] = nodes(model, op)
    node.op_type = "Identity"
    del node.input[1:]
    for other in model.graph.node:
        other.input[:] = [node.input[0] if each == node.output[0] else each for each in other.input]
    model.graph.node.remove(node)


def use_a_batchnorm(model, values, channels):
    drop(model, "Mul")
    [node] = nodes(model, "Add")
    operands = {"scale": 2 * values["α"], "shift": values["β"] + values["α"], "mean": 1, "variance": 3}
    model.graph.initializer.extend(numpy_helper.from_array(np.full(channels, n, "f"), k) for k, n in operands.items())
    node.CopyFrom(helper.make_node("BatchNormalization", [node.input[0], *operands], node.output, epsilon=1.0))


def compute_the_pads(model, law, values):
    """From the size of the input, which becomes a run-time one."""
    made = []

    def add(op, *inputs, **settings):
        made.append(helper.make_node(op, inputs, [f"size{len(made)}"], **settings))
        return made[-1].output[0]

    def leaf(each):
        if each.name == "i":
            return add("Shape", "x", start=2)
        return add("Constant", value=numpy_helper.from_array(np.array([each.evaluate(values)])))

    operations = {op: lambda a, b, op=name: add(op, a, b) for op, name in {"+": "Add", "-": "Sub", "*": "Mul"}.items()}
    operations |= {"//": lambda a, b: add("Div", a, b), "max": lambda a, b: add("Max", a, b)}
    operations["ceil"] = lambda a, b: add("Div", add("Sub", add("Add", a, b), leaf(term(1))), b)
    zero, (begin, end) = leaf(term(0)), (each.fold(leaf, operations) for each in law.old_pads)
    nodes(model, "Pad")[0].input[1] = add("Concat", zero, zero, begin, zero, zero, end, axis=0)
    others = [onnx.NodeProto.FromString(node.SerializeToString()) for node in model.graph.node]
    del model.graph.node[:]
    model.graph.node.extend([*made, *others])
    model.graph.input[0].type.tensor_type.shape.dim[2].dim_param = "length"


def rewritten(name, rule, law):
    """For each case in which the pass rests on this law: its numbers, its arrays, and the pass's result."""
    search, random = Search(Claim(law, biased=True)), np.random.default_rng(0)
    lanes = 1 if search._lanes == 1 or name == "depthwise-to-mul" else 2
    small = (values for values in search.large if max(map(abs, values.values())) <= 12)
    for values in itertools.islice(small, 400):
        values = chosen_by_the_pass(name, values)
        if "single row" in law.name:  # which chance would seldom give
            values |= {"i": 1, "d": 1, "q₁": values["q₀"], "k": 2 * values["q₀"] + 1}
        if name == "fold-scale" and values["β"]:
            values["α"] = 1
        if not search.claim.applies(values) or values.get("α") == 0 or values.get("b") == 1:
            continue
        if values.get("a", 0) >= values.get("s", math.inf):
            continue  # onnxruntime refuses such a ConvTranspose
        arrays = search._arrays(values, lanes, lambda shape: random.integers(-9, 10, shape).astype(float))
        session = Session(Model(spelled(name, law, values, arrays)), [rule], verify=False)
        if match := next((match for match in session.matches(rule) if match.laws == [law]), None):
            session.apply(match)
            yield values, arrays, assemble(session.model)


@pytest.mark.parametrize("key", LAWS)
def test_the_pass_writes_the_laws_after(key):
    rule, law = LAWS[key]
    results = [*itertools.islice(rewritten(rule.name, rule, law), MODELS)]
    assert len(results) == MODELS
    for values, arrays, model in results:
        expected = {"y": law.after}
        if rule.name == "depthwise-to-mul":
            expected[nodes(model, "Mul")[0].input[0]] = law.spelled.x
        elif conv := law.spelled:
            [node] = nodes(model, "Conv", "ConvTranspose")
            assert_same_conv(model, node, conv, values, arrays)
            expected |= {node.input[0]: conv.x, node.output[0]: conv}
        if row := expected.pop("x", None):  # onnxruntime 1.23 does not hand an input through
            assert agree(arrays["x"], cells_of(row, values, arrays)), values
        del model.graph.output[:]
        model.graph.output.extend(map(helper.make_empty_tensor_value_info, expected))
        for got, row in zip(runner(model)({"x": arrays["x"].astype("f")}), expected.values(), strict=True):
            assert agree(got, cells_of(row, values, arrays)), values


def assert_same_conv(model, node, conv, values, arrays):
    window = conv.window.at(values)
    stored = {each.name: numpy_helper.to_array(each) for each in model.graph.initializer}
    taps = stored[node.input[1]].swapaxes(0, 1) if window.transposed else stored[node.input[1]]
    np.testing.assert_allclose(taps, taps_of(conv.w, values, arrays))
    np.testing.assert_allclose(stored[node.input[2]], bias_of(conv.w, values, arrays), atol=1e-3)
    [stride], [dilation] = attribute(node, "strides", [1]), attribute(node, "dilations", [1])
    [extra] = attribute(node, "output_padding", [0])
    pads = (window.begin, window.end) if isinstance(conv, rows.AutoPadded) else attribute(node, "pads", [0, 0])
    assert Window(taps.shape[-1], stride, dilation, *pads, extra, node.op_type == "ConvTranspose") == window, values
