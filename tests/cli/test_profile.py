import json
import subprocess
import sys

import onnx
import onnx.parser
import pytest

HEADER = '<ir_version: 8, opset_import: ["": 17, "my": 1]>'
SQUARE = '<domain: "my", opset_import: ["": 17]> Square (p) => (z) { t = MatMul (p, p)  z = HardSwish (t) }'


@pytest.fixture
def profiled(cli, tmp_path):
    """The rows of `profile --json`, of a model in ONNX's text form."""

    def profiled(graph, *flags):
        onnx.save(onnx.parser.parse_model(f"{HEADER} {graph} {SQUARE}"), path := tmp_path / "in.onnx")
        code, printed, error = cli("profile", path, "--json", *flags)
        assert code == 0, error
        return json.loads(printed)

    return profiled


@pytest.mark.parametrize("name", ["", "[same]"])
@pytest.mark.parametrize("op", ["MatMul ({0}, {0})", "my.Square ({0})"])
def test_the_time_goes_to_the_right_node_whatever_the_names(name, op, profiled):
    small, large, last = profiled(
        f"""g (float[2,2] a, float[n,n] b) => (float[2,2] y, float[n,n] z)
        {{ {name} s = {op.format("a")}  {name} z = {op.format("b")}  {name} y = {op.format("s")} }}""",
        "--shape=b=400,400",
    )
    assert [row["macs"] for row in (small, large, last)] == [8, 400**3, 8]
    assert large["seconds"] > 5 * max(small["seconds"], last["seconds"])


@pytest.mark.parametrize("dtype", ["float", "float16"])
def test_an_op_that_onnxruntime_expands_keeps_its_time(dtype, profiled):
    swish, shape = profiled(f"g ({dtype}[1000,1000] x) => (int64[2] y) {{ h = HardSwish (x)  y = Shape (h) }}")
    assert (swish["op"], swish["runs"]) == ("HardSwish", 1)
    assert swish["seconds"] > 5 * shape["seconds"]


def test_bodies_have_rows_of_their_own_and_count_once(profiled):
    rows = profiled(
        """g (float[200,200] x) => (float[200,200] y) <int64 n = {3}, bool yes = {1}> {
        [loop] t = Loop (n, "", x) <body = b (int64 i, bool c, float[200,200] v) => (bool d, float[200,200] w) {
            d = Identity (c)  w = MatMul (v, x) }>
        [branch] y = If (yes) <
            then_branch = p () => (float[200,200] r) { r = Neg (t) },
            else_branch = q () => (float[200,200] r) { r = Exp (t) }> }"""
    )
    by_op = {row["op"]: row for row in rows}
    assert {op: row["runs"] for op, row in by_op.items()} == {
        "Loop": 1,
        "Identity": 3,
        "MatMul": 3,
        "If": 1,
        "Neg": 1,
        "Exp": 0,
    }
    assert (by_op["MatMul"]["inside"], by_op["MatMul"]["macs"], by_op["Exp"]["seconds"]) == ("loop.body", 200**3, 0)
    assert by_op["Loop"]["seconds"] < by_op["MatMul"]["seconds"]


def test_a_constant_takes_no_time_and_its_reader_has_the_weights(profiled):
    rows = profiled(
        """g (float[1,2] x) => (float[1,1] y) <float[3,1] v = {1,2,3}> {
        w = Constant <value = float[2,3] {1,2,3,4,5,6}> ()  h = MatMul (x, w)  y = MatMul (h, v) }"""
    )
    assert [(row["weights"], row["macs"], row["runs"]) for row in rows] == [(0, 0, 0), (6, 6, 1), (3, 3, 1)]
    assert rows[0]["seconds"] == 0


def test_macs_follow_sizes_that_only_the_run_shows(profiled):
    rows = profiled("g (bool[7] x) => (float[1,n] y) { i = NonZero (x)  f = Cast <to = 1> (i)  y = Mul (f, f) }")
    assert rows[-1]["macs"] == 7


def test_the_table_and_a_model_that_cannot_run(cli, tmp_path):
    for op, code in (("Relu", 0), ("my.Unknown", 2)):
        model = onnx.parser.parse_model(f"{HEADER} g (float[n,4] x) => (float[n,4] y) {{ y = {op} (x) }}")
        model.graph.node[0].name = "[red]\x1b"
        onnx.save(model, path := tmp_path / "in.onnx")
        ended, printed, error = cli("profile", path)
        assert ended == code
        assert "cannot run it" in error if code else "[red]\\x1b" in printed and "x 1×4; --shape" in printed


def test_onnxruntime_stays_out_of_our_process():
    program = "import sys, graphedit.cli.profile; sys.exit('onnxruntime' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
