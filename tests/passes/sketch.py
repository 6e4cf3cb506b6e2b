"""Random models. `SEEDS=50 pytest tests/passes` tries 50 times as many."""

import os
import random
from dataclasses import dataclass, field

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from oracle import inputs, random_feed, runner

from graphedit.graph.ir.model import Model
from graphedit.samples.net import Net
from graphedit.session.session import Session

FIRST_OPSET = {"float": 7, "half": 7, "fused": 7, "qdq": 10, "qlinear": 10, "integer": 10, "dynamic": 11}
"""The forms in which a conv comes."""

SCALE, OUTPUT_SCALE = np.float32(0.0313), np.float32(0.0617)
TO_LAST, TO_FIRST = [0, 2, 3, 1], [0, 3, 1, 2]
END = 2**31 - 1


def seeds(count):
    return pytest.mark.parametrize("seed", range(count * int(os.environ.get("SEEDS", "1"))))


def matches(rule, model):
    return Session(Model(model), [rule], verify=False).matches(rule)


def refusal(rule, model):
    """The reason of the model's one near miss."""
    [match] = matches(rule, model)
    assert match.status == "near-miss"
    return match.reason


@dataclass
class Geometry:
    kernel: list[int]
    settings: dict = field(default_factory=dict)
    transposed: bool = False


class Sketch(Net):
    """A model under construction, with dice. Its convs all come in one `form`."""

    def __init__(self, seed=0, form=None, opset=None, least_opset=7):
        self.dice = random.Random(seed)
        self.form = form or self.pick("float", "float", *FIRST_OPSET)
        super().__init__(opset=opset or self.between(max(least_opset, FIRST_OPSET[self.form]), 20), seed=seed)
        self.real = np.float16 if self.form == "half" else np.float32
        self.zero = self.pick(np.uint8(128), np.uint8(117), *[np.int8(-9)] * (self.form in ("qdq", "qlinear")))
        self.sizes = [{}, {}, {}]
        """Numbers for the symbolic sizes, for each run of the oracle."""

    def pick(self, *options):
        return self.dice.choice(options)

    def chance(self, probability):
        return self.dice.random() < probability

    def between(self, least, most):
        return self.dice.randint(least, most)

    def several(self, count, least, most):
        return [self.between(least, most) for _ in range(count)]

    def shuffled(self, items):
        return self.dice.sample(list(items), len(items))

    def add(self, op, *operands, **settings):
        """An operand is a tensor's name or a value. A setting of None is left out."""
        settings = {key: value for key, value in settings.items() if value is not None}
        names = [each if isinstance(each, str) else self.value(each) for each in operands]
        return self.op(op, f"{op.rpartition(':')[2].lower()}{len(self.graph.node)}", *names, **settings)

    def value(self, array):
        return self.constant(f"constant{len(self.graph.initializer)}", np.asarray(array))

    def noise(self, *shape):
        return self.random.normal(size=shape).astype(self.real)

    def symbolic(self, name, least):
        for sizes, more in zip(self.sizes, (0, 1, self.between(2, 5)), strict=True):
            sizes[name] = least + more
        return name

    def data(self, shape, name="x"):
        """An input, in the form that the convs read."""
        return self.quantized(self.input(name, shape, helper.np_dtype_to_tensor_dtype(np.dtype(self.real))))

    # Quantization

    @property
    def holds_integers(self):
        return self.form in ("qlinear", "integer")

    @property
    def step(self):
        """How far a rounding tie moves a cell."""
        return {"qdq": OUTPUT_SCALE, "qlinear": 1}.get(self.form, 0)

    def quantized(self, x, scale=SCALE):
        if self.form == "qdq" or self.holds_integers:
            x = self.add("QuantizeLinear", x, scale, self.zero)
        return self.add("DequantizeLinear", x, scale, self.zero) if self.form == "qdq" else x

    def padded(self, x, pads, mode="constant", **settings):
        """With the conv's zero. Quantizers put a Q and a DQ behind every op."""
        if self.holds_integers and mode == "constant":
            settings["constant_value"] = self.zero
        if isinstance(pads, str):
            x = self.add("Pad", x, pads, mode=mode, **settings)
        else:
            x = self.add("Pad", x, pads=pads, mode=mode, **settings)
        return self.quantized(x) if self.form == "qdq" else x

    # Convs

    def geometry(self, rank, kernel=None, transposed=False, same_at_strides=True):
        """Any that onnxruntime runs as the spec says, on sizes from 7."""
        kernel = kernel or self.several(rank, 1, 4)
        settings = {"strides": self.several(rank, 1, 3)}
        mode = self.pick("SAME_UPPER", "SAME_LOWER", "VALID", *["NOTSET"] * 5)
        if mode.startswith("SAME"):
            settings = {"strides": [self.between(1, k if same_at_strides else 1) for k in kernel]}
        else:
            settings["dilations"] = self.several(rank, 1, 2)
        settings |= {"pads": self.several(2 * rank, 0, 2)} if mode == "NOTSET" else {"auto_pad": mode}
        if transposed and mode == "NOTSET":
            settings["output_padding"] = [self.between(0, stride - 1) for stride in settings["strides"]]
        return Geometry(kernel, settings | ({"kernel_shape": kernel} if self.chance(0.5) else {}), transposed)

    def stored(self, weight):
        """As it is, or as something that the weight is computed from."""
        way = self.pick("plain", "plain", "plain", "transposed", "cast", "flat", *["rounded"] * (self.opset >= 13))
        if way == "transposed":
            perm = self.shuffled(range(weight.ndim))
            return self.add("Transpose", weight.transpose(np.argsort(perm)), perm=perm)
        if way == "cast":
            return self.add("Cast", weight.astype(np.float64), to=helper.np_dtype_to_tensor_dtype(weight.dtype))
        if way == "flat":
            return self.add("Reshape", weight.ravel(), weight.shape)
        if way == "rounded" and self.form != "half":  # as quantization-aware training leaves it
            axis = self.between(0, 1)
            grid = (
                np.linspace(0.01, 0.02, weight.shape[axis], dtype=np.float32),
                np.zeros(weight.shape[axis], np.int8),
            )
            return self.add("DequantizeLinear", self.add("QuantizeLinear", weight, *grid, axis=axis), *grid, axis=axis)
        return weight

    def may_transpose(self):
        return self.form in ("float", "half", "qdq") and self.chance(0.3)

    def convolve(self, x, channels, outputs, geometry, groups=1):
        rows, columns = (channels, outputs) if geometry.transposed else (outputs, channels)
        shape = (rows, columns // groups, *geometry.kernel)
        settings = geometry.settings | {"group": groups}
        op = "ConvTranspose" if geometry.transposed else "Conv"
        biased = self.chance(0.7)
        if self.form in ("float", "half", "fused"):
            if self.form == "fused":
                op = "com.microsoft:FusedConv"
                activation, numbers = self.pick(("Tanh", []), ("LeakyRelu", [0.2]), ("Clip", [-1.0, 2.0]))
                settings |= {"activation": activation, "activation_params": numbers or None}
            return self.add(op, x, self.stored(self.noise(*shape) / 2), *[self.noise(outputs)] * biased, **settings)

        # Weights of seven bits, or onnxruntime's uint8 × int8 kernels saturate on AVX2.
        weight = (self.random.integers(5, 60, shape) * self.random.choice([-1, 1], shape)).astype(np.int8)
        axis = int(geometry.transposed)
        per_channel = self.chance(0.5) and (self.form == "qlinear" or (self.form == "qdq" and self.opset >= 13))
        scale = self.random.uniform(0.002, 0.008, shape[axis] if per_channel else ()).astype(np.float32)
        zero = np.zeros(scale.shape, np.int8)
        if self.zero.dtype == np.uint8 and self.chance(0.5):
            weight, zero = (weight.astype(int) + 100).astype(np.uint8), np.full(scale.shape, 100, np.uint8)
        bias = self.random.integers(-3000, 3000, outputs).astype(np.int32)
        if self.form == "qdq":
            operands = [self.add("DequantizeLinear", weight, scale, zero, axis=axis if per_channel else None)]
            if biased and scale.size in (1, outputs):
                operands.append(self.add("DequantizeLinear", bias, scale * SCALE, axis=0 if per_channel else None))
            return self.quantized(self.add(op, x, *operands, **settings), OUTPUT_SCALE)
        if self.form == "qlinear":
            operands = [SCALE, self.zero, weight, scale, zero, OUTPUT_SCALE, self.zero, *[bias] * biased]
            return self.add("QLinearConv", x, *operands, **settings)
        if self.form == "integer":
            return self.add("ConvInteger", x, weight, self.zero, zero, **settings)
        cells, x_scale, x_zero = (f"{part}{len(self.graph.node)}" for part in ("cells", "scale", "zero"))
        self.add("DynamicQuantizeLinear", x, outputs=[cells, x_scale, x_zero])
        total = self.add("ConvInteger", cells, weight, x_zero, zero, **settings)
        return self.add("Mul", self.add("Cast", total, to=TensorProto.FLOAT), self.add("Mul", x_scale, scale))

    # Shape arithmetic. A size is a number, or the name of a tensor that holds one.

    def size(self, x, axis):
        return self.add("Gather", self.add("Shape", x), [axis])

    def compute(self, op, left, right):
        if isinstance(left, int) and isinstance(right, int):
            return int(_ARITHMETIC[op](left, right))
        return self.add(op, *(each if isinstance(each, str) else [each] for each in (left, right)))

    def vector(self, sizes):
        if all(isinstance(size, int) for size in sizes):
            return list(sizes)
        return self.add("Concat", *(size if isinstance(size, str) else [size] for size in sizes), axis=0)

    # Finishing

    def finish(self, *outputs):
        """With the outputs' types as a run shows them: onnx cannot infer through onnxruntime's own ops."""
        model = self.model(*outputs)
        results = runner(model)(random_feed(model, self.sizes[0]))
        for info, result in zip(model.graph.output, results, strict=True):
            shape = [None] * result.ndim if self.sizes[0] else result.shape
            info.CopyFrom(
                helper.make_tensor_value_info(info.name, helper.np_dtype_to_tensor_dtype(result.dtype), shape)
            )
        return model

    def packaged(self, *outputs):
        """Finished, in one of the ways that files hold a graph."""
        ways = [as_it_is, as_it_is, in_ir_3, in_if, in_loop]
        if self.opset >= 9:  # before that, a Constant holds no integers
            ways += [with_constant_nodes, in_function]
        model = self.finish(*outputs)
        self.pick(*ways)(model)
        return model

    def runs(self):
        """What the oracle needs to know."""
        return {"sizes": self.sizes if self.sizes[0] else [{}], "step": self.step}


_ARITHMETIC = {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "Div": np.floor_divide, "Mod": np.mod}


def onnx_pads(spatial):
    """(begin, end) for each spatial axis of channels-first data, as a Pad lists them."""
    return [0, 0, *(begin for begin, _ in spatial), 0, 0, *(end for _, end in spatial)]


def as_it_is(model):
    pass


def in_ir_3(model):
    model.ir_version = 3
    weights = model.graph.initializer
    model.graph.input.extend(helper.make_tensor_value_info(w.name, w.data_type, w.dims) for w in weights)


def with_constant_nodes(model):
    constants = [helper.make_node("Constant", [], [weight.name], value=weight) for weight in model.graph.initializer]
    _set_nodes(model, [*constants, *model.graph.node])
    model.graph.ClearField("initializer")


def in_function(model):
    with_constant_nodes(model)
    reads, writes = [info.name for info in inputs(model)], [info.name for info in model.graph.output]
    model.functions.append(helper.make_function("local", "Block", reads, writes, model.graph.node, model.opset_import))
    model.opset_import.append(helper.make_opsetid("local", 1))
    _set_nodes(model, [helper.make_node("Block", reads, writes, domain="local")])


def in_if(model):
    """Both branches hold the graph, under the same names."""
    body = helper.make_graph(model.graph.node, "branch", [], model.graph.output)
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.array(True), "yes"))
    _set_nodes(model, [helper.make_node("If", ["yes"], _renamed_outputs(model), then_branch=body, else_branch=body)])


def with_last_node_in_if(model):
    """So that a body reads what the main graph computes."""
    outer = [onnx.NodeProto.FromString(node.SerializeToString()) for node in model.graph.node[:-1]]
    del model.graph.node[:-1]
    in_if(model)
    _set_nodes(model, [*outer, *model.graph.node])


def with_last_nodes_in_loop(count=1, namesake=False):
    """One body, where an If has two. With a `namesake`, a later constant outside is named as the last node's result."""

    def package(model):
        outer = [onnx.NodeProto.FromString(node.SerializeToString()) for node in model.graph.node[:-count]]
        zero = onnx.numpy_helper.from_array(np.float32([0]))
        later = [helper.make_node("Constant", [], model.graph.node[-1].output, value=zero)] * namesake
        del model.graph.node[:-count]
        in_loop(model)
        _set_nodes(model, [*outer, *model.graph.node, *later])

    return package


def in_loop(model):
    """Two turns, whose results are stacked."""
    turn = helper.make_tensor_value_info("turn", TensorProto.INT64, [])
    going, still = (helper.make_tensor_value_info(name, TensorProto.BOOL, []) for name in ("going", "still"))
    nodes = [*model.graph.node, helper.make_node("Identity", ["going"], ["still"])]
    carried = [helper.make_tensor_value_info(name, TensorProto.FLOAT, []) for name in ("state", "next")]
    nodes.append(helper.make_node("Neg", ["state"], ["next"]))
    body = helper.make_graph(nodes, "turn", [turn, going, carried[0]], [still, carried[1], *model.graph.output])
    for name, value in {"turns": 2, "yes": True, "start": np.float32(1)}.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.array(value), name))
    for info in model.graph.output:
        info.type.tensor_type.shape.dim.insert(0, onnx.TensorShapeProto.Dimension())
    _set_nodes(
        model, [helper.make_node("Loop", ["turns", "yes", "start"], ["last", *_renamed_outputs(model)], body=body)]
    )


def _renamed_outputs(model):
    for info in model.graph.output:
        info.name += "_result"
    return [info.name for info in model.graph.output]


def _set_nodes(model, nodes):
    copies = [onnx.NodeProto.FromString(node.SerializeToString()) for node in nodes]
    model.graph.ClearField("node")
    model.graph.node.extend(copies)
