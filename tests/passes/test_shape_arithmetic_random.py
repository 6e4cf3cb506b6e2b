"""Random graphs that compute with their own sizes. Our facts, and what tidy makes of them, must agree with a run."""

import random
from contextlib import suppress

import numpy as np
import onnx
import pytest
from oracle import runner
from versions import IS_OLD_RUNTIME

from graphedit.graph.analysis.facts import Facts
from graphedit.graph.analysis.sizes import UNKNOWN, Ratio, Size, assigned
from graphedit.graph.ir.assemble import assemble
from graphedit.graph.ir.model import Model
from graphedit.graph.ir.parts import Tensor
from graphedit.passes.catalogue import TIDY
from graphedit.samples.net import Net
from graphedit.session.session import Session
from tests.passes.sketch import seeds

INT, FLOAT, END = onnx.TensorProto.INT64, onnx.TensorProto.FLOAT, 2**63 - 1
SIZES = [(2, 7), (1, 12), (3, 10)]
MORE_SIZES = [(n, h) for n in (1, 2) for h in (*range(1, 20), 31, 64, 101)]


class Grower:
    """Adds random ops, and keeps those that onnxruntime runs at every size."""

    def __init__(self, seed):
        self.random, self.count = random.Random(seed), 0
        self.net = Net(opset=self.random.choice([11, 13, 18, 21, 22]))
        self.net.input("x", ["n", 4, "h", 10])
        data = np.random.default_rng(seed)
        self.feeds = [{"x": data.normal(size=(n, 4, h, 10)).astype("f")} for n, h in SIZES]
        self.runs = self.feeds
        self.data, self.numbers = ["x"], []

    def model(self, names):
        graph = onnx.GraphProto()
        graph.CopyFrom(self.net.graph)
        graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, names))
        return onnx.helper.make_model(
            graph, opset_imports=[onnx.helper.make_opsetid("", self.net.opset)], ir_version=10
        )

    def runs_at(self, sizes):
        """Those that onnxruntime accepts, and in which no tensor is empty."""
        names = [output for node in self.net.graph.node for output in node.output]
        run = runner(self.model(names))
        for n, h in sizes:
            feed = {"x": np.ones((n, 4, h, 10), "f")}
            with suppress(Exception):
                results = run(feed)
                if all(each.size and np.abs(each.astype(float)).max() < 1e6 for each in results):
                    yield dict(zip(names, results, strict=True)) | feed

    def grow(self):
        before = self.net.graph.SerializeToString()
        pool, add = self.random.choice([(self.data, self.on_data), *[(self.numbers, self.on_numbers)] * 2])
        name = add() if self.numbers else self.op("Shape", "x")
        names = [output for node in self.net.graph.node for output in node.output]
        try:
            run = runner(self.model(names))
            runs = [dict(zip(names, run(feed), strict=True)) | feed for feed in self.feeds]
            keep = all(0 < a.size < 20_000 and np.abs(a.astype(float)).max() < 1e4 for r in runs for a in r.values())
        except Exception:
            keep = False
        if keep:
            self.runs = runs
            (pool if self.numbers else self.numbers).append(name)
        else:
            self.net.graph.ParseFromString(before)

    def op(self, op, *inputs, **settings):
        self.count += 1
        return self.net.op(op, f"{op}{self.count}", *inputs, **settings)

    def constant(self, value, dtype=np.int64):
        self.count += 1
        return self.net.constant(f"constant{self.count}", np.array(value, dtype))

    def recent(self, pool):
        return self.random.choice(pool[-3:] if self.random.random() < 0.6 else pool)

    def cell(self, *usual):
        """One number: a constant, or a cell of an earlier result."""
        if self.random.random() < 0.5:
            return self.constant([self.random.choice(usual)])
        flat = self.op("Reshape", self.op("Cast", self.recent(self.numbers), to=INT), shape=[-1])
        return self.op("Gather", flat, indices=[self.random.randint(-2, 1)])

    def cells(self, count, *usual):
        return self.op("Concat", *(self.cell(*usual) for _ in range(count)), axis=0)

    def on_numbers(self):
        pick, a = self.random.choice, self.recent(self.numbers)
        dtype = self.runs[0][a].dtype
        number = pick([0.7, 0.1, 0.3, 1.5, 1, -2.5] if dtype.kind == "f" else [0, 1, 2, 3, -1, -3, 10])
        pair = [a, pick([self.constant(number, dtype), self.constant([number], dtype), self.recent(self.numbers)])]
        self.random.shuffle(pair)
        return pick(
            [
                lambda: self.op("Shape", self.recent(self.data)),
                lambda: self.op("Shape", self.recent(self.data), start=pick([-2, 1]), end=pick([-1, 9])),
                lambda: self.op("Size", self.recent(self.data)),
                lambda: self.op(pick(["Add", "Sub", "Mul", "Div", "Max", "Min"]), *pair),
                lambda: self.op(pick(["Add", "Sub", "Mul"]), *pair),
                lambda: self.op("Mod", a, self.constant(pick([2, 3, -3]), dtype), fmod=pick([0, 1])),
                lambda: self.op(pick(["Neg", "Floor", "Ceil", "Sqrt", "Abs", "Identity", "ReduceProd", "Squeeze"]), a),
                lambda: self.op("Cast", a, to=pick([INT, FLOAT, FLOAT, onnx.TensorProto.INT32, onnx.TensorProto.BOOL])),
                lambda: self.op("Where", self.op(pick(["Equal", "Equal", "Less"]), *pair), *pair[::-1]),
                lambda: self.op("Concat", *pair, axis=0),
                lambda: self.op("Gather", a, indices=pick([0, -1, [2], [3, 0]])),
                lambda: self.op("Unsqueeze", a, axes=[pick([0, -1])]),
                lambda: self.sliced(a, 0),
                lambda: self.op("Range", *(self.op("Squeeze", self.cell(*c)) for c in ((0, 1), (4, 5), (1, 2)))),
            ]
        )()

    def sliced(self, name, axis):
        step = self.random.choice([1, 1, 1, 2, -1])
        far = (END, 2**31 - 1) if step > 0 else (-END, -(2**31))
        starts, ends = self.cell(0, 0, 1, -1, -3), self.cell(*far, -1, 3, 1000)
        return self.op("Slice", name, starts, ends, self.constant([axis]), self.constant([step]))

    def on_data(self):
        pick, x = self.random.choice, self.recent(self.data)
        rank = self.runs[0][x].ndim
        axis = self.random.randrange(-rank, rank) if rank else 0
        window = {"kernel_shape": [pick([1, 2, 3])] * 2, "strides": [pick([1, 2, 3])] * 2}
        window |= pick(
            [{"pads": [pick([0, 1]) for _ in range(4)]}, {"auto_pad": pick(["SAME_UPPER", "SAME_LOWER", "VALID"])}]
        )
        dilated = {"dilations": [pick([1, 2])] * 2, **window}
        weights = self.constant(np.ones((4, 4, *window["kernel_shape"])) / 9, "f")
        scales = self.constant([1, 1, *[pick([0.7, 0.9, 1 / 3, 1.5, 2, 1])] * rank][:rank], "f")
        policy = {"keep_aspect_ratio_policy": pick(["stretch", "not_larger", "not_smaller"])}
        parts = [f"part{self.count}{letter}" for letter in "abc"]
        return pick(
            [
                lambda: self.sliced(x, axis),
                lambda: self.sliced(x, axis),
                lambda: self.op("Pad", x, self.constant([pick([0, 0, 0, 1, 2, -1]) for _ in range(2 * rank)])),
                lambda: self.op("Pad", x, self.cells(2 * rank, 0, 0, 1)),
                lambda: self.op("Reshape", x, self.cells(pick([2, 3, 4]), 0, 0, -1, 1, 2)),
                lambda: self.op("Reshape", x, self.op("Shape", self.recent(self.data))),
                lambda: self.op(pick(["Expand", "Tile"]), x, self.cells(rank, 1, 1, 2)),
                lambda: self.op("Transpose", x, perm=self.random.sample(range(rank), rank) or None),
                lambda: self.op(pick(["Add", "Mul"]), x, self.recent(self.data)),
                lambda: self.op("Concat", x, self.recent(self.data), axis=axis),
                lambda: self.op("Flatten", x, axis=axis),
                lambda: self.op(pick(["Unsqueeze", "Squeeze", "ReduceMean"]), x, axes=[axis]),
                lambda: self.op("Squeeze", x),
                lambda: self.op("ConstantOfShape", self.cells(2, 1, 3)),
                lambda: self.op(pick(["MaxPool", "AveragePool"]), x, ceil_mode=pick([0, 1]), **window),
                lambda: self.op(pick(["MaxPool", "AveragePool", "LpPool"]), x, **dilated),
                lambda: self.op(pick(["Conv", "ConvTranspose"]), x, weights, **pick([window, dilated])),
                lambda: self.op("Resize", x, "", "", self.cells(2, 3, 7, 25), axes=[2, 3], **policy),
                lambda: self.op(pick(["SpaceToDepth", "DepthToSpace"]), x, blocksize=2),
                lambda: self.op("Split", x, outputs=parts, axis=axis, **pick([{}, {"num_outputs": 3}])) and parts[-1],
                lambda: self.op("Gather", x, self.recent(self.numbers), axis=axis),
                lambda: self.op("MatMul", x, self.recent(self.data)),
                lambda: self.op("Resize", x, self.constant([], "f"), scales),
            ]
        )()


def assert_claims_hold(claimed, real, origins, what):
    """A variable takes the first number that it is seen with. Every formula has to follow from those."""
    for claim, number in zip(claimed, real, strict=True):
        if isinstance(claim, Ratio):
            claim, number = claim.numerator, round(number * claim.denominator)
        if isinstance(claim, Size) and claim.origin is not None:
            origins.setdefault(claim.origin, int(number) - claim.offset)
        if claim is not UNKNOWN:
            assert assigned(claim, origins) == pytest.approx(number, rel=1e-6), f"{what}: {claim}"


@pytest.mark.skipif(IS_OLD_RUNTIME, reason="it crashes on random graphs that a newer one refuses")
@seeds(10)
def test_facts_and_tidy_agree_with_a_run_at_every_size(seed):
    grower = Grower(seed)
    for _ in range(50):
        grower.grow()
    results = [*grower.data[1:], *grower.numbers]
    model = Model(grower.model(results))
    facts = Facts(model)
    for run in [*grower.runs, *grower.runs_at(MORE_SIZES)]:
        origins = {}
        for name, real in sorted(run.items(), key=lambda item: item[0] != "x"):
            fact = facts[Tensor(model.main, name)]
            if "Pool" in name and 0 in (fact.at(origins).shape or [0] * (fact.shape is not None)):
                break  # the window does not fit, which the spec rules out and onnxruntime lets through
            if fact.shape is not None:
                assert len(fact.shape) == real.ndim, name
                assert_claims_hold(fact.shape, real.shape, origins, f"the shape of {name}")
            if fact.value is not None:
                assert_claims_hold(fact.value.ravel().tolist(), real.ravel().tolist(), origins, f"the cells of {name}")

    session = Session(model, verify=False)
    for rule in TIDY:
        session.apply_all(rule)
    tidied = runner(assemble(model))
    for feed, run in zip(grower.feeds, grower.runs, strict=True):
        for name, got in zip(results, tidied(feed), strict=True):
            np.testing.assert_allclose(got, run[name], rtol=1e-4, atol=1e-5, err_msg=name, strict=True)
