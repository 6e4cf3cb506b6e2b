import json

import onnx
import pytest
from oracle import assert_equivalent
from shelf import saved

from graphedit.passes import catalogue
from graphedit.passes.kit.rule import Rule
from graphedit.samples.net import Net
from graphedit.session import session


@pytest.fixture
def model(tmp_path):
    net = Net()
    x = net.conv("[rows]\x1b", net.input("x", [1, 4, 8, "width"]), 4, 4, strides=[2, 1])
    onnx.save(net.model(x), path := tmp_path / "model.onnx")
    return path


def test_lint_names_the_node_the_limit_the_value_and_the_pass(cli, model):
    code, printed, _ = cli("lint", model, "--target", "ti-tidl")
    assert code == 1
    assert "Conv: equal strides" in printed and "[rows]\\x1b  2×1  split-stride" in printed
    assert "No compiler" in printed

    code, printed, _ = cli("lint", model, "--target", "ti-tidl", "--json")
    assert code == 1
    [found] = json.loads(printed)
    assert [found[key] for key in ("at", "limit", "found", "pass")] == [
        "[rows]\x1b",
        "equal strides",
        "2×1",
        "split-stride",
    ]


def test_fix_writes_a_model_that_lint_accepts(cli, model, tmp_path):
    out = tmp_path / "out.onnx"
    code, printed, _ = cli("fix", model, "--target", "ti-tidl", "-o", out, "--shape", "x=1,4,8,6")
    assert code == 0 and "split-stride  1 conv, MACs 1.7 k → 3.5 k  ✓ 1 identical" in printed
    assert_equivalent(onnx.load(model), onnx.load(out), [{"width": 5}, {"width": 9}])
    assert cli("lint", out, "--target", "ti-tidl")[0] == 0


def test_what_cannot_be_repaired_is_listed_and_the_rest_written(cli, model, tmp_path):
    out = tmp_path / "out.onnx"
    code, printed, _ = cli("fix", model, "--target", "tensorrt-dla", "-o", out, "--json")
    assert code == 1 and out.exists()
    assert [(each["limit"], each["pass"]) for each in json.loads(printed)["remaining"]] == [("static", None)]
    code, printed, _ = cli("fix", model, "--target", "tensorrt-dla", "-o", out)
    assert code == 1 and "1×4×8×width  no pass repairs it" in printed


def test_a_step_that_differs_stops_the_fix(cli, model, tmp_path, monkeypatch):
    def careless(site):
        site.involve(site.root)
        return lambda draft: draft.replace(site.root.outputs[0], draft.copy(site.root, {}, strides=[1, 1])[0])

    wrong = Rule("split-stride", {"Conv"}, careless)
    rules = [wrong if rule is catalogue.split_stride else rule for rule in catalogue.RULES]
    monkeypatch.setattr(session.Session, "use", lambda self, *_, use=session.Session.use: use(self, rules))
    out = tmp_path / "out.onnx"
    code, _, complaint = cli("fix", model, "--target", "ti-tidl", "-o", out)
    assert code == 1 and "Nothing was written" in complaint and not out.exists()


def test_run_time_sizes_come_with_the_way_out_which_works(cli, tmp_path):
    net = Net()
    path = saved(net.model(net.conv("conv", net.input("x", ["n", 4, 8, 8]), 4, 4)), tmp_path)
    code, said, _ = cli("lint", path, "--target", "tensorrt-dla")
    assert (code, "--shape NAME=" in said) == (1, True)
    assert cli("lint", path, "--target", "tensorrt-dla", "--shape", "x=1,4,8,8")[0] == 0


def test_lint_only_warns_of_a_risk_and_fix_removes_it(cli, tmp_path):
    net = Net()
    path = saved(net.model(net.deconv("up", net.input("x", [1, 32, 7]), 32, 16, [2], group=4)), tmp_path)
    code, said, _ = cli("lint", path, "--target", "qnn-htp")
    assert code == 0 and "? up  4  " in said and "1 risk" in said
    code, said, warned = cli("lint", path, "--target", "qnn-htp", "--json")
    assert (code, json.loads(said)) == (0, []) and "1 risk" in warned
    assert cli("fix", path, "--target", "qnn-htp", "-o", tmp_path / "out.onnx")[0] == 0
    assert "risk" not in cli("lint", tmp_path / "out.onnx", "--target", "qnn-htp")[1]
