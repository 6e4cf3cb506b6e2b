"""The open compiler, for real. `make test-tosa` installs it."""

import json

import numpy as np
import pytest
from shelf import saved

from graphedit.samples.net import Net
from graphedit.targets.compilers.backend import BACKENDS

pytestmark = pytest.mark.skipif(not BACKENDS["tosa"].is_installed, reason="`make test-tosa` installs the compiler")


def test_a_refusal_and_a_wrong_result_are_found_and_repaired(cli, tmp_path):
    net = Net(opset=17)
    x = net.op("Relu", "relu", net.conv("fine", net.input("x", [1, 4, 8, 8]), 4, 4, strides=[2, 2], group=2))
    x = net.deconv("up", x, 4, 4, (3, 3), strides=[2, 2], auto_pad="SAME_UPPER")
    path = saved(net.model(net.op("DepthToSpace", "shuffle", x, blocksize=2, mode="CRD")), tmp_path)

    found = json.loads(cli("lint", path, "--target", "tosa", "--compile", "--json")[1])
    assert [(each["at"], each["measure"]) for each in found] == [("up", "refused"), ("shuffle", "wrong")]
    out = tmp_path / "out.onnx"
    for options in (["--compile"], []):
        assert cli("fix", path, "--target", "tosa", "-o", out, *options)[0] == 0
        code, said, _ = cli("lint", out, "--target", "tosa", "--compile")
        assert code == 0 and "off the CPU's by 0.00%" in said


def test_a_result_that_the_specification_leaves_open_is_a_fault(cli, tmp_path):
    net = Net(opset=17)
    x = net.op("Pow", "square", net.op("Tanh", "tanh", net.input("x", [8, 64])), net.constant("two", np.float32(2)))
    [found] = json.loads(cli("lint", saved(net.model(x), tmp_path), "--target", "tosa", "--compile", "--json")[1])
    assert (found["at"], found["found"]) == (
        "square",
        "its result is unpredictable on this input (OpPow: x is less than 0)",
    )


def test_the_limits_agree_with_it_on_random_convs(cli):
    code, said, _ = cli("sweep", "--target", "tosa", "--count", 25)
    assert code == 0, said
