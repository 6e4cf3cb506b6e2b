"""Space-to-batch and batch-to-space, in the three spellings that exporters use."""

from dataclasses import dataclass
from functools import reduce

from tests.passes.sketch import END, Sketch, onnx_pads


@dataclass
class Pair:
    """Both ends take and give channels-first data. Sizes may be numbers or tensors."""

    net: Sketch
    blocks: list[int]
    spelling: str = "torch"
    """Or "tensorflow", which regroups channels last, or "depth", which uses SpaceToDepth in CNHW."""
    order: list[int] | None = None
    """The digits of the new batch: 0 is the old batch, and 1… are the phases of the spatial axes."""

    def to_batch(self, x, channels, sizes, pads):
        """Returns the blocked tensor and its sizes."""
        net, rank = self.net, len(sizes)
        if any(amount != 0 for pair in pads for amount in pair):
            x = net.padded(x, net.vector(onnx_pads(pads)))
        padded = [net.compute("Add", size, net.compute("Add", *pair)) for size, pair in zip(sizes, pads, strict=True)]
        inner = [net.compute("Div", size, block) for size, block in zip(padded, self.blocks, strict=True)]
        if self.spelling == "depth":
            x = net.add("SpaceToDepth", net.add("Transpose", x, perm=[1, 0, 2, 3]), blocksize=self.blocks[0])
            return net.add("Transpose", x, perm=[1, 0, 2, 3]), inner
        size = {"n": -1, "c": channels} | self._digits(inner)
        high = [f"high{axis}" for axis in range(rank)]
        if self.spelling == "torch":
            x = self._regroup(x, size, ["n", "c", *self._space], [*self._batch, "c", *high], [-1, channels, *inner])
            return x, inner
        x = net.add("Transpose", x, perm=[0, *range(2, rank + 2), 1])
        x = self._regroup(x, size, ["n", *self._space, "c"], [*self._batch, *high, "c"], [-1, *inner, channels])
        return net.add("Transpose", x, perm=[0, rank + 1, *range(1, rank + 1)]), inner

    def to_space(self, x, channels, inner, crops):
        net, rank = self.net, len(inner)
        sizes = [net.compute("Mul", size, block) for size, block in zip(inner, self.blocks, strict=True)]
        size = {"n": -1, "c": channels} | self._digits(inner)
        high = [f"high{axis}" for axis in range(rank)]
        if self.spelling == "depth":
            x = net.add("DepthToSpace", net.add("Transpose", x, perm=[1, 0, 2, 3]), blocksize=self.blocks[0])
            return net.add("Transpose", self._crop(x, 2, sizes, crops), perm=[1, 0, 2, 3])
        if self.spelling == "torch":
            x = self._regroup(x, size, [*self._batch, "c", *high], ["n", "c", *self._space], [-1, channels, *sizes])
            return self._crop(x, 2, sizes, crops)
        x = net.add("Transpose", x, perm=[0, *range(2, rank + 2), 1])
        x = self._regroup(x, size, [*self._batch, *high, "c"], ["n", *self._space, "c"], [-1, *sizes, channels])
        return net.add("Transpose", self._crop(x, 1, sizes, crops), perm=[0, rank + 1, *range(1, rank + 1)])

    @property
    def _batch(self):
        return [f"phase{digit - 1}" if digit else "n" for digit in self.order or [*range(1, len(self.blocks) + 1), 0]]

    @property
    def _space(self):
        return [f"{digit}{axis}" for axis in range(len(self.blocks)) for digit in ("high", "phase")]

    def _digits(self, inner):
        return dict(zip(self._space, (n for pair in zip(inner, self.blocks, strict=True) for n in pair), strict=True))

    def _regroup(self, x, size, before, after, shape):
        x = self._reshape(x, [size[digit] for digit in before])
        return self._reshape(self.net.add("Transpose", x, perm=[before.index(digit) for digit in after]), shape)

    def _reshape(self, x, shape):
        return self.net.add("Reshape", x, self.net.vector(shape))

    def _crop(self, x, first_axis, sizes, crops):
        """With one Slice, or one for each axis."""
        net = self.net
        bounds = [
            (begin, -end or END, axis) if isinstance(end, int) else (begin, net.compute("Sub", size, end), axis)
            for axis, (size, (begin, end)) in enumerate(zip(sizes, crops, strict=True), first_axis)
            if (begin, end) != (0, 0)
        ]

        def cut(x, bounds):
            starts, ends, axes = map(net.vector, zip(*bounds, strict=True))
            if net.opset < 10:
                return net.add("Slice", x, starts=starts, ends=ends, axes=axes)
            return net.add("Slice", x, starts, ends, axes)

        return reduce(cut, [bounds] if bounds and net.chance(0.5) else [[each] for each in bounds], x)
