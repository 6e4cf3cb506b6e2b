"""A Pad on its way to a conv, for both passes that fuse one."""

from tests.passes.sketch import onnx_pads


def padded_input(net, channels, spatial, mode="constant", symbolic=False):
    """An input with a border, which reaches channels-first form directly or by a detour."""
    sizes = [net.symbolic(f"s{a}", 7) if symbolic else net.between(7, 9) for a in range(len(spatial))]
    shape = [net.symbolic("n", 1) if net.chance(0.3) else net.between(1, 2), channels, *sizes]
    amounts = [(0, 0), (0, 0), *spatial]
    detour = net.pick("none", "none", "transpose", "unsqueeze", "reshape")
    if detour == "transpose":
        stored = net.shuffled(range(len(shape)))
        x = _pad(net, net.data([shape[axis] for axis in stored]), [amounts[axis] for axis in stored], mode)
        return net.add("Transpose", x, perm=[stored.index(axis) for axis in range(len(shape))])
    if detour == "unsqueeze":
        return net.add("Unsqueeze", _pad(net, net.data(shape[1:]), amounts[1:], mode), axes=[0])
    if detour == "reshape" and not symbolic:
        x = _pad(net, net.data([shape[0], 1, *shape[1:]]), [(0, 0), *amounts], mode)
        return net.add("Reshape", x, shape=[-1, channels, *(s + sum(p) for s, p in zip(sizes, spatial, strict=True))])
    return _pad(net, net.data(shape), amounts, mode)


def _pad(net, x, amounts, mode):
    rank = len(amounts)
    axes, settings = range(rank), {}
    if net.opset >= 18 and net.chance(0.5):
        axes = net.shuffled([axis for axis in axes if any(amounts[axis]) or axis == rank - 1])
        settings["axes"] = [axis - rank * net.between(0, 1) for axis in axes]
    return net.padded(x, [amounts[axis][side] for side in (0, 1) for axis in axes], mode, **settings)


def padded_as_same(net, x, geometry, mode):
    """TensorFlow's SAME, computed from the input's size, as ports to PyTorch write it."""
    spatial = []
    for axis, (kernel, stride) in enumerate(zip(geometry.kernel, geometry.settings["strides"], strict=True), 2):
        span = geometry.settings.get("dilations", [1] * 3)[axis - 2] * (kernel - 1) + 1
        size = net.size(x, axis)
        last = net.compute("Div", net.compute("Sub", size, 1), stride)
        total = net.compute("Sub", net.compute("Add", net.compute("Mul", last, stride), span), size)
        total = net.compute("Max", total, 0)
        half = net.compute("Div", total, 2)
        rest = net.compute("Sub", total, half)
        spatial.append((half, rest) if mode == "SAME_UPPER" else (rest, half))
    return net.padded(x, net.vector(onnx_pads(spatial)))
