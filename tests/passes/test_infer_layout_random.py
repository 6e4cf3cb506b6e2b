"""infer-layout on regions drawn at random."""

from dataclasses import dataclass

import numpy as np
import pytest
from oracle import census

from graphedit.graph.ir.model import Model
from graphedit.passes.catalogue import infer_layout
from graphedit.session.session import Session
from tests.passes.corners import working
from tests.passes.sketch import END, SCALE, TO_FIRST, TO_LAST, Geometry, Sketch, seeds


@dataclass(frozen=True)
class Value:
    name: str
    shape: tuple
    """A size is a number, or None where it is only known at run time."""

    @property
    def rank(self):
        return len(self.shape)

    def became(self, name, sizes=None):
        """`sizes` holds those of the axes that changed."""
        return Value(name, tuple((sizes or {}).get(axis, size) for axis, size in enumerate(self.shape)))

    def scaled(self, axis, times, plus=0):
        return self.shape[axis] and self.shape[axis] * times + plus


def spelled(net, x, axis):
    return axis - x.rank * (net.opset >= 11 and net.chance(0.4))


def some_axes(net, x):
    return net.shuffled(range(x.rank))[: net.between(1, max(1, x.rank - 1))]


def transposed(net, x, perm):
    reverses = list(perm) == list(range(x.rank))[::-1]
    return Value(net.add("Transpose", x.name, perm=None if reverses else perm), tuple(x.shape[a] for a in perm))


# Ops that work in any layout and keep the rank.


def activation(net, x):
    return x.became(net.add(net.pick("Tanh", "LeakyRelu", "Neg", "Identity"), x.name))


def with_constant(net, x):
    shape = [size if size and net.chance(0.5) else 1 for size in x.shape][net.between(0, x.rank) :]
    return x.became(net.add(net.pick("Add", "Mul", "Sub"), *net.shuffled([x.name, net.noise(*shape)])))


def gated(net, x):
    return x.became(net.add("Mul", x.name, net.add("Sigmoid", x.name)))


def concat(net, x):
    axis = net.between(0, x.rank - 1)
    other = net.noise(*x.shape) if all(x.shape) and net.chance(0.3) else activation(net, x).name
    return x.became(net.add("Concat", x.name, other, axis=spelled(net, x, axis)), {axis: x.scaled(axis, 2)})


def split(net, x):
    axis = net.between(0, x.rank - 1)
    if (x.shape[axis] or 0) < 2:
        return x
    parts = [f"{x.name}_{side}{len(net.graph.node)}" for side in ("head", "tail")]
    net.add("Split", x.name, axis=spelled(net, x, axis), split=[1, x.shape[axis] - 1], outputs=parts)
    return x.became(net.add("Add", *parts), {axis: x.shape[axis] - 1})


def crop(net, x):
    axes = [axis for axis in some_axes(net, x) if (x.shape[axis] or 0) > 1]
    if not axes:
        return x
    listed = None if axes == list(range(len(axes))) else [spelled(net, x, axis) for axis in axes]
    indices = net.pick(np.int32, np.int64) if net.opset >= 10 else list
    starts, ends = indices([1] * len(axes)), indices([END] * len(axes))
    name = net.add("Slice", x.name, starts=starts, ends=ends, axes=listed and indices(listed))
    return x.became(name, {axis: x.shape[axis] - 1 for axis in axes})


def pad(net, x):
    named = net.opset >= 18 and net.chance(0.5)
    axes = some_axes(net, x) if named else range(x.rank)
    begins, ends = net.several(len(axes), 0, 1), net.several(len(axes), 0, 2)
    settings = {"axes": [spelled(net, x, axis) for axis in axes]} if named else {}
    name = net.add("Pad", x.name, pads=begins + ends, mode=net.pick("constant", "edge"), **settings)
    return x.became(name, {a: x.scaled(a, 1, b + e) for a, b, e in zip(axes, begins, ends, strict=True)})


def resize(net, x):
    axis, settings = net.between(0, x.rank - 1), {}
    axes = range(x.rank)
    if net.opset >= 18 and net.chance(0.5):
        axes = settings["axes"] = net.shuffled({axis, *some_axes(net, x)})
    scales = [2.0 if each == axis else 1.0 for each in axes]
    if net.opset < 10:
        name = net.add("Upsample", x.name, scales=scales if net.opset < 9 else np.float32(scales))
    elif net.opset >= 13 and all(x.shape) and net.chance(0.5):
        name = net.add("Resize", x.name, sizes=[x.scaled(each, 1 + (each == axis)) for each in axes], **settings)
    else:
        settings |= {"roi": np.float32([])} if net.opset in (11, 12) else {}
        name = net.add("Resize", x.name, scales=np.float32(scales), **settings)
    return x.became(name, {axis: x.scaled(axis, 2)})


def with_reduction(net, x):
    """Plus a reduction, which may drop its axes for an Unsqueeze to put them back."""
    axes, keeps = [spelled(net, x, axis) for axis in some_axes(net, x)], net.between(0, 1)
    name = net.add(net.pick("ReduceMean", "ReduceMax", "ReduceSum"), x.name, axes=axes, keepdims=keeps)
    return x.became(net.add("Add", x.name, name if keeps else net.add("Unsqueeze", name, axes=axes)))


def softmax(net, x):
    axis = net.between(0, x.rank - 1)
    name, size = x.name, x.shape[axis]
    if size == 1:
        return x
    if size:  # the cells may be copies of one, whose Softmax is the same for every input and so cannot be checked
        gains = np.linspace(1, 2, size, dtype=np.float32)
        name = net.add("Mul", name, gains.reshape(-1, *[1] * (x.rank - 1 - axis)))
    return x.became(net.add("Softmax", name, axis=spelled(net, x, axis)))


def softmax_of_one_axis(net, x):
    return softmax(net, x) if net.opset >= 13 else x


def through_a_new_axis(net, x):
    axes = [net.between(0, x.rank)]
    return x.became(net.add("Squeeze", net.add("Tanh", net.add("Unsqueeze", x.name, axes=axes)), axes=axes))


def repeated(net, x):
    axis = net.between(0, x.rank - 1)
    if net.chance(0.5) and (size := x.shape[axis]):
        picks = [*reversed(range(size)), 0]  # all of them, since any one may be padding
        return x.became(net.add("Gather", x.name, picks, axis=spelled(net, x, axis)), {axis: size + 1})
    return x.became(net.add("Tile", x.name, [1 + (a == axis) for a in range(x.rank)]), {axis: x.scaled(axis, 2)})


def requantized(net, x):
    axis = net.between(0, x.rank - 1)
    if net.opset < 10:
        return x
    operands, settings = (SCALE, np.uint8(128)), {}
    if net.opset >= 13 and x.shape[axis] and net.chance(0.7):
        operands = (np.linspace(0.02, 0.03, x.shape[axis], dtype=np.float32), np.full(x.shape[axis], 128, np.uint8))
        settings = {"axis": spelled(net, x, axis)}
    name = net.add("QuantizeLinear", x.name, *operands, **settings)
    return x.became(net.add("DequantizeLinear", name, *operands, **settings))


CARRIED = [activation, with_constant, gated, concat, split, crop, pad, resize, with_reduction, softmax_of_one_axis]
CARRIED += [through_a_new_axis, repeated, requantized]

# Ops that fix a layout, change it or change the rank.


def conv(net, x):
    if not 3 <= x.rank <= 5 or not x.shape[1]:
        return x
    geometry = Geometry([3] * (x.rank - 2), {"pads": [1] * 2 * (x.rank - 2)}, net.chance(0.3))
    return x.became(net.convolve(x.name, x.shape[1], 3, geometry), {1: 3})


def any_transpose(net, x):
    return transposed(net, x, net.pick(TO_LAST, TO_FIRST) if x.rank == 4 else net.shuffled(range(x.rank)))


def reduced(net, x):
    axis, keeps = net.between(0, x.rank - 1), x.rank < 3 or net.chance(0.5)
    if net.chance(0.2):
        return x.became(net.add("Add", x.name, net.add("ReduceMax", x.name, keepdims=int(keeps))))
    name = net.add("ReduceMean", x.name, axes=[spelled(net, x, axis)], keepdims=int(keeps))
    return Value(name, (*x.shape[:axis], *[1] * keeps, *x.shape[axis + 1 :]))


def batch_norm(net, x):
    if not (channels := x.shape[1]):
        return x
    return x.became(net.add("BatchNormalization", x.name, *net.noise(3, channels), 1 + net.noise(channels) ** 2))


def units_moved(net, x):
    shape = [size for size in x.shape if size != 1]
    while len(shape) < x.rank:
        shape.insert(net.between(0, len(shape)), 1)
    return (
        Value(net.add("Reshape", x.name, shape=[s or -1 for s in shape]), tuple(shape)) if shape.count(None) < 2 else x
    )


def random_input(net):
    rank = net.pick(3, 4, 4, 4, 5)
    shape = [net.pick(1, 2, "n"), net.between(1, 4), *(net.pick(1, 3, 3, 4, 5, f"s{a}") for a in range(rank - 2))]
    name = net.data([net.symbolic(size, 2) if isinstance(size, str) else size for size in shape])
    return Value(name, tuple(None if isinstance(size, str) else size for size in shape))


@seeds(60)
def test_transposes_cancel_across_any_ops_that_carry_a_layout(seed, rewrite):
    net = Sketch(seed, form="float")
    x = conv(net, random_input(net))
    perm = net.shuffled(range(x.rank))
    x, sizes = transposed(net, x, perm), []
    for _ in range(net.between(0, 4)):
        x = net.pick(*CARRIED)(net, x)
        sizes += [net.add("Shape", x.name)] if net.chance(0.1) else []
    x = conv(net, transposed(net, x, [perm.index(axis) for axis in range(x.rank)]))

    result = rewrite(infer_layout, net.packaged(x.name, *sizes), **net.runs())

    assert census(result.model)["Transpose"] == 0, result.refusals


def any_region(seed):
    net = Sketch(seed, form="float")
    values = [random_input(net)]
    for _ in range(net.between(4, 14)):
        x = net.pick(values[-1], values[-1], net.pick(*values))
        step = net.pick(
            any_transpose, net.pick(*CARRIED), net.pick(conv, conv, softmax, reduced, batch_norm, units_moved)
        )
        partners = [other for other in values if other.shape == x.shape and other != x and all(x.shape)]
        joined = partners and net.chance(0.4)
        values.append(x.became(net.add("Add", x.name, net.pick(*partners).name)) if joined else step(net, x))
    values.append(any_transpose(net, any_transpose(net, activation(net, values[-1]))))  # so that one always can go
    read = {name for node in net.graph.node for name in node.input}
    outputs = dict.fromkeys(x.name for x in values if x.name != "x" and (x.name not in read or net.chance(0.1)))
    sizes = [net.add("Shape", net.pick(*values).name) for _ in range(net.pick(0, 0, 1))]
    return net, net.packaged(*outputs, *sizes)


@seeds(60)
def test_any_region_keeps_its_values_and_gains_no_transpose(seed, rewrite):
    net, model = any_region(seed)

    result = rewrite(infer_layout, model, **net.runs())

    assert census(result.model)["Transpose"] < census(model)["Transpose"]


@pytest.mark.parametrize("seed", [42, 43, 170])
def test_the_search_goes_on_from_a_better_placement(seed, snapshot):
    assert working(Session(Model(any_region(seed)[1]), [infer_layout], verify=False).matches(infer_layout)) == snapshot
