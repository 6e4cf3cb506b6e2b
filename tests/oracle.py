"""A judge of whole models that shares no code with the product: onnx's checker, and onnxruntime unoptimised."""

from collections import Counter

import numpy as np
import onnx
import onnxruntime


def graphs(model):
    """The main graph, the functions, and every body inside them."""
    found = [model.graph, *model.functions]
    for graph in found:
        found += [attribute.g for node in graph.node for attribute in node.attribute if attribute.HasField("g")]
    return found


def nodes(model, *op_types):
    """Those of the given types, or all. What graphedit's own functions hold does not count."""
    theirs = [graph for graph in graphs(model) if getattr(graph, "domain", "") != "graphedit"]
    return [node for graph in theirs for node in graph.node if not op_types or node.op_type in op_types]


def census(model):
    return Counter(node.op_type for node in nodes(model))


def attribute(node, name, default=None):
    return next((onnx.helper.get_attribute_value(each) for each in node.attribute if each.name == name), default)


def unused(model):
    """The nodes and weights that nothing reads."""
    read = {name for graph in graphs(model) for node in graph.node for name in node.input}
    read |= {getattr(output, "name", output) for graph in graphs(model) for output in graph.output}
    weights = {weight.name for graph in graphs(model) for weight in getattr(graph, "initializer", ())}
    return (weights - read) | {node.output[0] for node in nodes(model) if read.isdisjoint(node.output)}


def inputs(model):
    weights = {weight.name for weight in model.graph.initializer}
    return [info for info in model.graph.input if info.name not in weights]


def random_feed(model, sizes):
    """`sizes` has a number for each named dimension, or a whole shape under an input's name."""
    random, feed = np.random.default_rng(1), {}
    for info in inputs(model):
        tensor = info.type.tensor_type
        shape = sizes.get(info.name) or [dim.dim_value or sizes[dim.dim_param] for dim in tensor.shape.dim]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        values = random.normal(size=shape) if dtype.kind == "f" else random.integers(1, 100, shape)
        feed[info.name] = np.asarray(values).astype(dtype)
    return feed


def runner(model):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    return lambda feed: session.run(None, feed)


def assert_equivalent(before, after, sizes=({},), step=0.0):
    """`after` is valid, has nothing left over, and computes the same. A rounding tie may move a cell by `step`."""
    onnx.checker.check_model(after, full_check=True)
    assert inputs(after) == inputs(before)
    assert after.graph.output == before.graph.output
    assert unused(after) <= unused(before)
    half = any(weight.data_type == onnx.TensorProto.FLOAT16 for weight in before.graph.initializer)
    old, new = runner(before), runner(after)
    for each in sizes:
        feed = random_feed(before, each)
        for wanted, got in zip(old(feed), new(feed), strict=True):
            assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
            errors = np.abs(got.astype(float) - wanted)
            relative = 1e-2 if half or wanted.dtype == np.float16 else 1e-4 * (wanted.dtype.kind == "f")
            moved = errors[~(errors <= relative * np.abs(wanted.astype(float)).max(initial=0.1))]
            assert moved.max(initial=0) <= 1.01 * step
            assert moved.size <= max(2, wanted.size // 50)


def direct_conv(x, weight, groups=1, strides=None, dilations=None):
    """An unpadded convolution, tap by tap, for what onnxruntime cannot run."""
    ones = [1] * (x.ndim - 2)
    axes = list(zip(x.shape[2:], weight.shape[2:], strides or ones, dilations or ones, strict=True))
    total = 0
    for tap in np.ndindex(weight.shape[2:]):
        window = [slice(t * d, i - (k - 1 - t) * d, s) for t, (i, k, s, d) in zip(tap, axes, strict=True)]
        cells, taps = np.split(x[:, :, *window], groups, 1), np.split(weight[:, :, *tap], groups)
        total += np.concatenate([np.einsum("nc...,mc->nm...", *pair) for pair in zip(cells, taps, strict=True)], 1)
    return total
