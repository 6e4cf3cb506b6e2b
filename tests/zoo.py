"""Well-known architectures at their real sizes, with nodes named as PyTorch's exporter names them."""

import onnx

from graphedit.samples.net import Net


class Builder(Net):
    """It keeps track of channels. Unless `filled`, weights are ConstantOfShape, which takes no room."""

    def __init__(self, shape=(1, 3, 224, 224), filled=False):
        super().__init__(opset=17)
        self.filled, self.channels = filled, {"input": shape[1]}
        self.input("input", list(shape))

    def weight(self, name, *shape):
        return super().weight(name, *shape) if self.filled else super().op("ConstantOfShape", name, input=list(shape))

    def then(self, op, scope, *inputs, channels=None, **settings):
        name = f"{scope}/{op}"
        while name in self.channels:
            name += "_1"
        joined = sum(self.channels[each] for each in inputs) if op == "Concat" else self.channels[inputs[0]]
        self.channels[name] = channels or joined
        return self.op(op, name, *inputs, **settings, **({"axis": 1} if op == "Concat" else {}))

    def layer(self, scope, x, channels, k=3, s=1, act="Relu", group=1):
        name, settings = f"{scope}/Conv", {"pads": [(k - 1) // 2] * 4, "strides": [s, s], "group": group}
        self.channels[name] = channels
        x = self.conv(name, x, self.channels[x], channels, (k, k), **settings)
        if act == "SiLU":
            return self.then("Mul", f"{scope}/act", x, self.then("Sigmoid", f"{scope}/act", x))
        return self.then(act, scope.rpartition("/")[0] + "/relu", x) if act else x

    def pool(self, scope, x, k, s, op="MaxPool"):
        return self.then(op, scope, x, kernel_shape=[k, k], strides=[s, s], pads=[(k - 1) // 2] * 4)

    def norm(self, scope, x):
        weights = [self.weight(f"{scope}.{part}", self.channels[x]) for part in ("scale", "bias", "mean", "var")]
        return self.then("Relu", scope, self.then("BatchNormalization", scope, x, *weights))

    def double(self, scope, x):
        return self.then("Resize", scope, x, scales=onnx.numpy_helper.to_array(_TWICE), mode="nearest")

    def classifier(self, x):
        x = self.then("Flatten", "", self.then("GlobalAveragePool", "/avgpool", x))
        weights = self.weight("fc.weight", 1000, self.channels[x]), self.weight("fc.bias", 1000)
        return self.model(self.then("Gemm", "/fc", x, *weights, transB=1, outputs=["logits"]) and "logits")


_TWICE = onnx.helper.make_tensor("", onnx.TensorProto.FLOAT, [4], [1, 1, 2, 2])


def resnet50(**options):
    net = Builder(**options)
    x = net.pool("/maxpool", net.layer("/conv1", "input", 64, 7, 2), 3, 2)
    for stage, (width, blocks) in enumerate([(64, 3), (128, 4), (256, 6), (512, 3)], 1):
        for block in range(blocks):
            at, stride = f"/layer{stage}/layer{stage}.{block}", 2 if stage > 1 and not block else 1
            y = net.layer(f"{at}/conv2", net.layer(f"{at}/conv1", x, width, 1), width, 3, stride)
            y = net.layer(f"{at}/conv3", y, 4 * width, 1, act="")
            x = x if block else net.layer(f"{at}/downsample/downsample.0", x, 4 * width, 1, stride, act="")
            x = net.then("Relu", f"{at}/relu", net.then("Add", at, y, x))
    return net.classifier(x)


def mobilenet_v2(**options):
    net, number = Builder(**options), 0
    x = net.layer("/features/features.0/conv", "input", 32, 3, 2)
    for width, blocks, stride in [(16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]:
        for block in range(blocks):
            at = f"/features/features.{(number := number + 1)}"
            y = x if number == 1 else net.layer(f"{at}/conv/conv.0/conv", x, 6 * net.channels[x], 1)
            y = net.layer(
                f"{at}/conv/conv.1/conv", y, net.channels[y], 3, 1 if block else stride, group=net.channels[y]
            )
            y = net.layer(f"{at}/conv/conv.2", y, width, 1, act="")
            x = net.then("Add", at, x, y) if block else y
    return net.classifier(net.layer("/features/features.18/conv", x, 1280, 1))


def unet(**options):
    def twice(at, x, width):
        return net.layer(f"{at}/conv.3", net.layer(f"{at}/conv.0", x, width), width)

    net = Builder(**options)
    skips = [twice("/inc", "input", 64)]
    for level in range(1, 5):
        skips.append(twice(f"/down{level}", net.pool(f"/down{level}/pool", skips[-1], 2, 2), 64 << level))
    x = skips.pop()
    for level in range(1, 5):
        name, width = f"/up{level}/up/ConvTranspose", net.channels[x] // 2
        net.channels[net.deconv(name, x, 2 * width, width, (2, 2), strides=[2, 2])] = width
        x = twice(f"/up{level}", net.then("Concat", f"/up{level}", skips.pop(), name), width)
    return net.model(net.layer("/outc/conv", x, 2, 1, act=""))


def densenet121(**options):
    net = Builder(**options)
    x = net.pool("/features/pool0", net.layer("/features/conv0", "input", 64, 7, 2), 3, 2)
    for stage, layers in enumerate([6, 12, 24, 16], 1):
        features = [x]
        for layer in range(1, layers + 1):
            at = f"/features/denseblock{stage}/denselayer{layer}"
            y = net.layer(f"{at}/conv1", net.norm(f"{at}/norm1", net.then("Concat", at, *features)), 128, 1)
            features.append(net.layer(f"{at}/conv2", y, 32, act=""))
        at = f"/features/transition{stage}" if stage < 4 else "/features"
        x = net.norm(f"{at}/norm", net.then("Concat", f"/features/denseblock{stage}", *features))
        if stage < 4:
            x = net.pool(f"{at}/pool", net.layer(f"{at}/conv", x, net.channels[x] // 2, 1, act=""), 2, 2, "AveragePool")
    return net.classifier(x)


def inception(**options):
    net = Builder(**options)
    x = net.pool("/maxpool1", net.layer("/conv1/conv", "input", 64, 7, 2), 3, 2)
    x = net.layer("/conv3/conv", net.layer("/conv2/conv", x, 64, 1), 192)
    for stage, widths in enumerate([(64, 128), (128, 128, 128, 144, 208), (208, 256)], 3):
        x = net.pool(f"/maxpool{stage - 1}", x, 3, 2)
        for letter, width in zip("abcde", widths, strict=False):
            at = f"/inception{stage}{letter}"
            branches = [net.layer(f"{at}/branch1/conv", x, width, 1)]
            for n, k in ((2, 3), (3, 5)):
                branches.append(
                    net.layer(f"{at}/branch{n}/1", net.layer(f"{at}/branch{n}/0", x, width // 2, 1), width, k)
                )
            branches.append(net.layer(f"{at}/branch4/1", net.pool(f"{at}/branch4/0", x, 3, 1), width, 1))
            x = net.then("Concat", at, *branches)
    return net.classifier(x)


def yolo(**options):
    """YOLOv5s, without the decoding of its boxes."""

    def conv(at, x, width, k=1, s=1):
        return net.layer(f"/model.{at}/conv", x, width, k, s, "SiLU")

    def csp(at, x, width, depth, shortcut=True):
        y = conv(f"{at}/cv1", x, width // 2)
        for n in range(depth):
            z = conv(f"{at}/m/m.{n}/cv2", conv(f"{at}/m/m.{n}/cv1", y, width // 2), width // 2, 3)
            y = net.then("Add", f"/model.{at}/m/m.{n}", y, z) if shortcut else z
        return conv(f"{at}/cv3", net.then("Concat", f"/model.{at}", y, conv(f"{at}/cv2", x, width // 2)), width)

    net = Builder(**{"shape": (1, 3, 640, 640), **options})
    levels = [conv(0, "input", 32, 6, 2)]
    for n, depth in enumerate([1, 2, 3, 1]):
        levels.append(csp(2 * n + 2, conv(2 * n + 1, levels[-1], 64 << n, 3, 2), 64 << n, depth))
    pooled = [conv("9/cv1", levels.pop(), 256)]
    for _ in range(3):
        pooled.append(net.pool("/model.9/m", pooled[-1], 5, 1))
    x, tops = conv("9/cv2", net.then("Concat", "/model.9", *pooled), 512), []
    for at, width in ((10, 256), (14, 128)):
        tops.append(conv(at, x, width))
        x = net.then("Concat", f"/model.{at + 2}", net.double(f"/model.{at + 1}", tops[-1]), levels.pop())
        x = csp(at + 3, x, width, 1, False)
    results = [x]
    for at, width in ((18, 128), (21, 256)):
        x = net.then("Concat", f"/model.{at + 1}", conv(at, results[-1], width, 3, 2), tops.pop())
        results.append(csp(at + 2, x, 2 * width, 1, False))
    return net.model(*(net.layer(f"/model.24/m.{n}", x, 255, 1, act="") for n, x in enumerate(results)))


ARCHITECTURES = (resnet50, mobilenet_v2, unet, densenet121, inception, yolo)


def nameless(model):
    """No node has a name, and every tensor has a number."""
    numbers = {"": ""}

    def numbered(name):
        return numbers.setdefault(name, f"t{len(numbers)}")

    def strip(graph):
        for entry in (*graph.input, *graph.initializer, *graph.output, *graph.value_info):
            entry.name = numbered(entry.name)
        for node in graph.node:
            node.name, node.input[:], node.output[:] = "", [*map(numbered, node.input)], [*map(numbered, node.output)]
            for attribute in node.attribute:
                if attribute.HasField("g"):
                    strip(attribute.g)

    strip(model.graph)
    return model


def llama(layers=6, width=64):
    """A decoder with rotary positions, whose every layer takes and gives its own cache of keys and values."""
    net = Net(opset=17)
    tokens = net.input("tokens", [1, 4], onnx.TensorProto.INT64)
    mask, cos, sin = net.input("mask", [1, 4, 12]), net.input("cos", [4, width]), net.input("sin", [4, width])

    def linear(name, x, rows=width, columns=width):
        return net.op("MatMul", f"{name}/MatMul", x, net.weight(f"{name}.weight", rows, columns))

    def norm(at, x):
        mean = net.op("ReduceMean", f"{at}/ReduceMean", net.op("Mul", f"{at}/Square", x, x), axes=[-1])
        unit = net.op("Div", f"{at}/Div", x, net.op("Sqrt", f"{at}/Sqrt", mean))
        return net.op("Mul", f"{at}/Mul", unit, net.weight(f"{at}.weight", width))

    def rotated(at, x):
        low = net.op("Slice", f"{at}_low", x, starts=[0], ends=[width // 2], axes=[2])
        high = net.op("Slice", f"{at}_high", x, starts=[width // 2], ends=[width], axes=[2])
        turned = net.op("Concat", f"{at}_turned", net.op("Neg", f"{at}_neg", high), low, axis=2)
        return net.op("Add", at, net.op("Mul", f"{at}_cos", x, cos), net.op("Mul", f"{at}_sin", turned, sin))

    x, caches = net.op("Gather", "/embed/Gather", net.weight("table", 100, width), tokens), []
    for n in range(layers):
        at = f"/layers.{n}/attn"
        y = norm(f"/layers.{n}/norm1", x)
        query = rotated(f"{at}/query", linear(f"{at}/q", y))
        for kind, new in (("key", rotated(f"{at}/key", linear(f"{at}/k", y))), ("value", linear(f"{at}/v", y))):
            caches.append(net.op("Concat", f"{at}/{kind}s", net.input(f"past.{n}.{kind}", [1, 8, width]), new, axis=1))
        scores = net.op("MatMul", f"{at}/scores", query, net.op("Transpose", f"{at}/T", caches[-2], perm=[0, 2, 1]))
        shares = net.op("Softmax", f"{at}/Softmax", net.op("Add", f"{at}/masked", scores, mask))
        x = net.op("Add", f"/layers.{n}/Add", x, linear(f"{at}/o", net.op("MatMul", f"{at}/mix", shares, caches[-1])))
        at = f"/layers.{n}/mlp"
        y = norm(f"/layers.{n}/norm2", x)
        gate = linear(f"{at}/gate", y)
        gate = net.op("Mul", f"{at}/act/Mul", gate, net.op("Sigmoid", f"{at}/act/Sigmoid", gate))
        y = linear(f"{at}/down", net.op("Mul", f"{at}/Mul", gate, linear(f"{at}/up", y)))
        x = net.op("Add", f"/layers.{n}/Add_1", x, y)
    return net.model(linear("/head", norm("/norm", x), columns=100), *caches)
