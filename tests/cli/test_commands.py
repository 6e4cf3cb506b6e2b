import json
import re
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest
from markdown_it import MarkdownIt
from oracle import assert_equivalent
from shelf import HOSTILE, SHUFFLENET, TOUR, hostile, saved

from graphedit.graph.analysis.facts import Facts
from graphedit.graph.ir.model import Model
from graphedit.graph.views.trial_sizes import NETWORK_SIZE, network_needs
from graphedit.samples.catalogue import FOLDER
from graphedit.samples.net import Net


def test_help_and_version_import_nothing_heavy():
    script = "import sys; from graphedit.cli.main import run; run(['--help']); run(['--version']); print(*sys.modules)"
    words = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "explain" in words
    assert not {"onnx", "numpy", "textual"} & set(words)


def test_the_first_picture_waits_for_no_pass_and_no_parser():
    script = "import sys, graphedit.cli.screen; print(*sys.modules)"
    words = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "graphedit.tui.screens.editor" in words
    assert not {"graphedit.passes", "onnxruntime", "cyclopts", "markdown_it"} & set(words)


def test_a_model_alone_prints_as_show_does_into_a_pipe(cli):
    assert cli(TOUR) == (shown := cli("show", TOUR))
    assert shown[1].startswith("tour.onnx · opset 18 · 46 nodes")


def test_the_overview_counts_every_match_and_violation_once(cli):
    code, out, _ = cli("show", SHUFFLENET, "--overview", "--target", "tosa-spec")
    *boxes, matches, violations = out.splitlines()
    in_boxes = {sign: sum(map(int, re.findall(rf"{sign} (\d+)", " ".join(boxes)))) for sign in "●!"}
    assert (code, "7 × inverted residual" in out, len(boxes) < 98) == (0, True, True)
    assert in_boxes["●"] == sum(map(int, re.findall(r"\b\d+\b", matches))) > 0
    assert violations == f"! {in_boxes['!']} violations of tosa-spec"
    assert cli("show", SHUFFLENET, "--target", "tosa-spec")[1].count("!╮") == in_boxes["!"] > 0


def test_passes_and_matches_as_json(cli):
    assert json.loads(cli("passes", "--json")[1])[0] == {
        "name": "fuse-pad",
        "summary": "Pad(0) → Conv  ⇒  Conv with larger pads",
    }
    assert json.loads(cli("matches", FOLDER / "fuse-pad.onnx", "-p", "fuse-pad", "--json")[1]) == [
        {"pass": "fuse-pad", "at": "stem/conv", "status": "match", "reason": ""},
        {"pass": "fuse-pad", "at": "head/conv", "status": "near-miss", "reason": "the fill is 0.5, not 0"},
    ]


def test_explain_has_this_nodes_numbers(cli):
    _, out, _ = cli("explain", FOLDER / "fuse-pad.onnx", "-p", "fuse-pad", "--at", "stem/pad")
    for part in (
        "q₁′ = q₁ + p₁ = 1 + 2 = 3",
        "= 5, as before",
        "◆ ○ ■ □ ■",
        "nodes 2 → 1",
        "activations −1.5 kB",
        "✓ identical",
    ):
        assert part in out


@pytest.mark.parametrize(("crop", "cells"), [(1, "after  ◆ ■ • □ · □ · \n"), (3, "after  × • ■ • × × \n")])
def test_explain_draws_the_zeros_between_the_cells(cli, tmp_path, crop, cells):
    net = Net("up")
    x = net.input("x", [1, 1, 3])
    y = net.op("ConvTranspose", "up", x, net.weight("w", 1, 1, 3), strides=[2], pads=[crop, crop])
    assert cells in cli("explain", saved(net.model(y), tmp_path), "-p", "deconv-to-conv")[1]


def test_explain_says_where_the_kernel_does_not_fit(cli, tmp_path):
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 13]> g (float[1,1,2] x, float[1,1,6] w)
        => (float[1,1,?] y) <int64[6] p = {0, 0, 1, 0, 0, 1}> { padded = Pad(x, p) y = Conv(padded, w) }""")
    assert "= −1, so there is no output" in cli("explain", saved(model, tmp_path), "-p", "fuse-pad")[1]


def test_explain_force_shows_a_near_miss_failing(cli):
    code, out, _ = cli("explain", TOUR, "-p", "fuse-pad", "--at", "head/conv", "--force")
    assert (code, "[1 2 0*]" in out, "1 of 3 cells differs" in out) == (0, True, True)


def test_given_sizes_show_but_are_not_saved(cli, tmp_path):
    path = FOLDER / "keras-atrous.onnx"
    assert "2×40×50×4" in cli("show", path, "--shape", "x=2,40,50,4")[1]
    assert (
        cli("apply", path, "-p", "flatten-atrous", "--shape", "x=2,40,50,4", "--strict", "-o", tmp_path / "out.onnx")[0]
        == 0
    )
    assert onnx.load(tmp_path / "out.onnx").graph.input == onnx.load(path).graph.input


def test_apply_verify_and_diff(cli, tmp_path):
    out = tmp_path / "out.onnx"
    code, report, _ = cli("apply", TOUR, "-p", "fuse-pad, flatten-atrous", "-o", out, "--json")
    assert (code, [step["at"] for step in json.loads(report)["steps"]]) == (
        0,
        ["stem/conv", "block1/conv", "aspp/rate2/conv", "aspp/rate3/conv"],
    )
    assert_equivalent(onnx.load(TOUR), onnx.load(out))
    assert [cli("verify", TOUR, out)[0], cli("diff", TOUR, out)[0], cli("diff", TOUR, TOUR)[0]] == [0, 1, 0]
    assert {"change": "removed", "kind": "node", "name": "stem/pad", "detail": "Pad"} in json.loads(
        cli("diff", TOUR, out, "--json")[1]
    )
    assert "╌−╮" in cli("diff", TOUR, out, "--graph")[1]

    model = onnx.load(TOUR)
    model.graph.node[2].op_type = "Tanh"
    code, said, _ = cli("verify", TOUR, saved(model, tmp_path))
    assert (code, said.startswith("✗ differs")) == (1, True)


def test_verify_tells_a_difference_from_rounding_that_the_model_blows_up(cli, tmp_path):
    def verified(gain, *factors):
        """sin(3x · gain), against the same with other factors for the 3."""
        paths = []
        for name, each in (("first", [3]), ("second", factors)):
            net = Net()
            x = net.input("x", [10, 10])
            for index, factor in enumerate([*each, gain]):
                x = net.op("Mul", f"times{index}", x, net.constant(f"factor{index}", np.float32(factor)))
            onnx.save(net.model(net.op("Sin", "y", x)), path := tmp_path / f"{name}.onnx")
            paths.append(path)
        code, *said = cli("verify", *paths)
        return code, " ".join(said)

    code, said = verified(400, 0.3, 10)
    assert (code, "more, rounding alone moves the original as far" in said) == (0, True)
    code, said = verified(1e7, 0.3, 10)
    assert (code, "Cannot compare" in said) == (2, True)
    assert verified(400, 0.3, 10.001)[0] == 1


def test_apply_writes_even_if_nothing_matched_but_not_on_a_refusal(cli, tmp_path):
    out, path = tmp_path / "out.onnx", FOLDER / "split-grouped.onnx"
    assert (cli("apply", TOUR, "-p", "fuse-pad", "--at", "head/conv", "-o", out)[0], out.exists()) == (1, False)
    assert (cli("apply", path, "-p", "fuse-pad", "-o", out)[0], out.read_bytes()) == (0, path.read_bytes())
    assert "1 step" in cli("apply", path, "-p", "split-grouped", "--at", "depthwise", "-o", out)[1]


def test_strict_fails_on_an_unchecked_step(cli, tmp_path):
    model = onnx.load(FOLDER / "split-grouped.onnx")
    for dim in model.graph.input[0].type.tensor_type.shape.dim[2:]:
        dim.dim_value = 1 << 20
    arguments = ("apply", saved(model, tmp_path), "-p", "split-grouped", "-o", tmp_path / "out.onnx")
    assert (cli(*arguments, "--strict")[0], (tmp_path / "out.onnx").exists()) == (1, False)
    assert "1 not checked" in cli(*arguments)[1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["show", "missing.onnx"], "missing.onnx does not exist"),
        (["show", FOLDER], "is a folder"),
        (["show", __file__], "not an ONNX model"),
        (["matches", TOUR, "-p", "fusepad"], "did you mean fuse-pad?"),
        (["explain", TOUR, "-p", "fuse-pad", "--at", "nowhere"], 'no match or near miss at "nowhere"'),
        (["explain", TOUR, "-p", "fuse-pad", "-o", "out.pdf"], ".md, .svg or .html"),
        (["show", TOUR, "--shape", "image"], "NAME=1,3,224,224"),
        (["show", TOUR, "--shape", "img=1,3,32,32"], "its inputs are image"),
        (["show", TOUR, "--shape", "image=1,3,9,9"], "the model takes 1×3×32×32"),
        (["apply", TOUR, "-p", "fuse-pad"], "--output"),
        (["apply", TOUR, "-o", "out.onnx"], "-p PASSES"),
        (["apply", TOUR, "-p", "fuse-pad", "--no-verify", "-o", "no/such/folder.onnx"], "Cannot save"),
        (["learn", "nothing"], "--list"),
    ],
)
def test_bad_input_gets_one_sentence_and_exit_2(arguments, cause, cli):
    code, out, error = cli(*arguments)
    assert (code, out, error.count("\n"), cause in error) == (2, "", 1, True)


def test_names_stay_text_on_the_terminal(cli, tmp_path):
    path = saved(hostile(), tmp_path)
    for arguments in (["show", path], ["matches", path], ["explain", path, "-p", "fuse-pad"], ["diff", TOUR, path]):
        out = cli(*arguments)[1]
        assert ("[/x]" in out, "\x1b" in out, "\x07" in out) == (True, False, False)


class Tags(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, _):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("ending", [".md", ".HTML", ".svg"])
def test_names_stay_text_in_a_handout(ending, cli, tmp_path):
    out = tmp_path / f"handout{ending}"
    assert cli("explain", saved(hostile(), tmp_path), "-p", "fuse-pad", "-o", out)[0] == 0
    content = out.read_text("utf-8")
    if ending == ".svg":
        ElementTree.fromstring(content)
    page = Tags(MarkdownIt().render(content) if ending == ".md" else content)
    assert page.tags.count("script") == (ending == ".HTML")  # a page has its own
    assert all(name in page.text for name in (HOSTILE[0], HOSTILE[2], HOSTILE[3], "p₀"))
    assert "\x1b" not in content
    assert "https:" not in content


def test_a_layout_preview_names_layouts_permutations_and_weight_axes(cli):
    _, out, _ = cli("explain", FOLDER / "infer-layout.onnx", "-p", "infer-layout")
    for part in ("1×6×12×4 NHWC", "[0,3,1,2] ∘ [0,2,3,1] = identity", "HWOI → IOHW", "s·(i − 1) + a + e"):
        assert part in out


def test_verify_gives_no_tick_for_outputs_that_never_vary(cli):
    code, said, _ = cli("verify", SHUFFLENET, SHUFFLENET)
    assert (code, said.startswith("? not checked: the outputs agree")) == (0, True)


@pytest.mark.parametrize("fault", ["1 / 0", "sys.exit()"])
def test_a_plugin_that_raises_spoils_only_its_own_pass(fault, cli, tmp_path):
    (plugin := tmp_path / "faulty.py").write_text(
        f"import sys; from graphedit.passes import rewrite\nf = rewrite('f', {{'Softmax'}})(lambda _: {fault})"
    )
    *others, own = json.loads(cli("matches", TOUR, "--plugin", plugin, "--json")[1])
    assert others == json.loads(cli("matches", TOUR, "--json")[1])
    assert (own["status"], "failed at line 2" in own["reason"]) == ("near-miss", True)
    code, _, error = cli("apply", TOUR, "--plugin", plugin, "-p", "f", "-o", tmp_path / "out.onnx")
    assert (code, "failed at line 2" in error) == (2, True)


def test_explain_at_a_node_finds_the_one_of_tidys_passes_that_matches_there(cli):
    model = FOLDER / "fold-scale.onnx"
    code, out, _ = cli("explain", model, "-p", "tidy,fold-scale", "--at", "gain")
    assert code == 0 and out.count("fold-scale at gain") == 1
    assert cli("explain", model, "-p", "fuse-pad,fold-scale", "--at", "gain")[0] == 2


def test_into_a_pipe_the_target_is_marked_as_show_does(cli):
    code, out, _ = cli(TOUR, "--target", "ti-tidl")
    assert "of ti-tidl" in out and (code, out) == cli("show", TOUR, "--target", "ti-tidl")[:2]


def test_a_function_may_be_called_main(cli, tmp_path):
    text = """<ir_version: 8, opset_import: ["": 17, "own": 1]> g (float[2] x) => (float[2] y) { y = own.main(x) }
    <domain: "own", opset_import: ["": 17]> main (a) => (c) { b = Identity(a) c = Relu(b) }"""
    onnx.save(onnx.parser.parse_model(text), path := tmp_path / "model.onnx")
    assert "(in main)" in cli("matches", path, "-p", "tidy")[1]


def test_a_line_of_text_is_not_tried_at_great_heights():
    net = Net()
    x = net.op("AveragePool", "pool", net.input("x", [1, 1, "H", "W"]), kernel_shape=[48, 2], strides=[48, 2])
    facts = Facts(Model(net.model(x)))
    assert network_needs(facts, facts.model.main.in_file_order())[0] == NETWORK_SIZE


def test_a_model_that_needs_hundreds_of_samples_is_run_on_enough(cli, tmp_path):
    net = Net()
    x = net.input("x", ["batch", 1, "samples"])
    for layer in range(4):
        x = net.conv(f"conv{layer}", x, 1, 1, [10], strides=[5])
    onnx.save(net.model(x), path := tmp_path / "sound.onnx")
    assert cli("verify", path, path)[:1] == cli("profile", path)[:1] == (0,)
    assert "MACs at x = 1×1×16000" in cli("show", "--overview", path)[1]
