"""A rule from a TOML file as a pass, and the mistakes that such a file can have."""

import json
from pathlib import Path

import onnx
import pytest
from oracle import assert_equivalent, attribute, census, nodes
from shelf import bytes_of, printed, saved

from graphedit.draw.preview import explanation
from graphedit.graph.errors import UserError
from graphedit.graph.ir.assemble import assemble
from graphedit.graph.ir.model import Model
from graphedit.maths import rows
from graphedit.maths.calls import amounts_of
from graphedit.maths.proof.claim import Claim
from graphedit.maths.proof.search import Search
from graphedit.maths.term import term
from graphedit.passes.toml_rules.file import read_laws
from graphedit.passes.toml_rules.matcher import op_type
from graphedit.passes.toml_rules.rule import rule_of
from graphedit.passes.toml_rules.syntax import RuleText, parse_law
from graphedit.samples.net import Net
from graphedit.session.plugins import with_plugins
from graphedit.session.session import Session

HERE = Path(__file__).parent
RULES = HERE / "rules"
TRUE = [
    *(law for path in sorted(RULES.glob("*.toml")) if "# proved" in path.read_text() for law in read_laws(path)),
    *(law for law in read_laws(HERE / "more_rules.toml") if not law.name.startswith("refuted")),
]
CHANNELS = 2


def rule(before, after, *conditions):
    return rule_of(parse_law(RuleText("mine", before, after, conditions)))


def image_model(law, axes, opset=18):
    """`before` on two axes, each with numbers of its own."""
    net = Net(opset=opset)
    y = net.input("x", [1, CHANNELS, *(axis["size(x)"] for axis in axes)])
    for index, op in enumerate(rows.ops_of(law.before)):
        name = f"{op_type(op)}{index}"
        by = {key: [term(each).evaluate(axis) for axis in axes] for key, each in amounts_of(op).items()}
        pairs = list(zip(by.get("begin", ()), by.get("end", ()), strict=True))
        window = {"strides": by.get("stride"), "pads": [*by.get("begin", ()), *by.get("end", ())]}
        if isinstance(op, rows.Pad):
            y = net.pad(name, y, pairs, by["fill"][0])
        elif isinstance(op, rows.Slice):
            ends = [-end or 2**31 - 1 for end in by["end"]]
            y = net.op("Slice", name, y, starts=by["begin"], ends=ends, axes=[2, 3], steps=by["step"])
        elif isinstance(op, rows.Conv):
            if not any(each.name == op.w.name for each in net.graph.initializer):
                net.weight(op.w.name, CHANNELS, CHANNELS, *by["kernel"])
            extra = {"output_padding": by["output_padding"]} if op.window.transposed else {}
            y = net.op(op_type(op), name, y, op.w.name, dilations=by["dilation"], **window, **extra)
        elif isinstance(op, rows.Pool):
            own = {"dilations": by["dilation"]} if isinstance(op, rows.MaxPool) else {}
            y = net.op(op_type(op), name, y, kernel_shape=by["kernel"], **window, **own)
        else:
            y = net.op("Relu", name, y)
    return net.model(y)


def runs_in_onnxruntime(law, values):
    """It refuses a large output_padding, and a Pad that crops more than there is."""
    for op in rows.ops_of(law.before):
        by = {key: term(each).evaluate(values) for key, each in amounts_of(op).items()}
        if by.get("output_padding", 0) >= by.get("stride", 1) or min(by.get("begin", 0), by.get("end", 0)) < 0:
            return False
    return True


@pytest.mark.parametrize("law", TRUE, ids=lambda law: law.name)
def test_a_true_rule_is_a_pass_on_images(law):
    search, applied = Search(Claim(law)), 0
    cases = [each for each in [*search.large[:40], *search.telling[:20]] if runs_in_onnxruntime(law, each)]
    for height, width in zip(cases[:4], cases[4:8], strict=True):
        width |= {name: height[name] for name in search.claim.reals}
        model = image_model(law, [height, width])
        session = Session(Model(model), [mine := rule_of(law)], verify=False)
        before = bytes_of(session)
        for match in session.matches(mine)[-1:]:
            assert not match.failed, match.reason
            session.apply(match)
            assert_equivalent(model, assemble(session.model))
            session.history.jump(0)
            assert bytes_of(session) == before
            applied += 1
    assert applied


def padded_conv(pads=((1, 2), (0, 1)), shape=(1, 2, 8, "w"), opset=18, kernel=(3, 3), **pad):
    net = Net(opset=opset)
    return net.model(net.conv("conv", net.pad("pad", net.input("x", shape), pads, **pad), 2, 2, kernel))


FUSE = rule(
    "conv(pad(x, begin=p0, end=p1), w, stride=s, begin=q0, end=q1)",
    "conv(x, w, stride=s, begin=q0 + p0, end=q1 + p1)",
    "p0 >= 0",
    "p1 >= 0",
)


def only_match(mine, model):
    session = Session(Model(model), [mine], verify=False)
    [match] = session.matches(mine)
    return session, match


@pytest.mark.parametrize("opset", [9, 18])
def test_it_is_previewed_with_its_numbers_at_run_time_sizes(opset):
    session, match = only_match(FUSE, padded_conv(opset=opset))
    text = printed(explanation(session.preview(match)))
    assert "q1 + p1 = 0 + 2 = 2" in text and "p0 >= 0" in text
    session.apply(match)
    assert attribute(nodes(assemble(session.model), "Conv")[0], "pads") == [1, 0, 2, 1]


def pool_model(**settings):
    net = Net()
    return net.model(net.op("Relu", "y", net.op("MaxPool", "pool", net.input("x", [1, 1, 8, 8]), **settings)))


def channel_pad():
    net = Net()
    x = net.op("Pad", "pad", net.input("x", [1, 1, 8, 8]), pads=[0, 1, 0, 0, 0, 0, 0, 0])
    return net.model(net.conv("conv", x, 2, 2))


SWAP = rule("relu(max_pool(x, kernel=k, stride=s))", "max_pool(relu(x), kernel=k, stride=s)")
PAD_BEHIND = rule("conv(pad(x, begin=a, end=b), w)", "pad(conv(x, w), begin=a, end=b)", "size(w) == 1")


@pytest.mark.parametrize(
    ("mine", "model", "reason"),
    [
        (FUSE, lambda: padded_conv(((-1, 0), (0, 0))), "it needs p0 ≥ 0: p0 = −1 on H"),
        (FUSE, lambda: padded_conv(fill=0.5), "the Pad's fill is 0.5 on H, not 0"),
        (FUSE, lambda: padded_conv(mode="edge"), "its mode is edge"),
        (FUSE, channel_pad, "pad changes the batch or the channels"),
        (SWAP, lambda: pool_model(kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1), "pool has ceil_mode"),
        (SWAP, lambda: pool_model(kernel_shape=[3, 3], pads=[0, 1, 0, 0]), "the MaxPool's begin is 1 on W, not 0"),
        (PAD_BEHIND, lambda: padded_conv(kernel=(1, 1)), "the two sides differ by conv.bias"),
        (rule("conv(pad(x, begin=a, end=b), w)", "conv(x, w, begin=a - 1)"), padded_conv, "a pad would be negative"),
        (rule("conv(x, w)", "conv(x, w, end=size(x))"), padded_conv, "the new Conv's end is only known at run time"),
        (rule("conv(x, w)", "slice(conv(x, w), step=2)"), lambda: padded_conv(opset=9), "the opset is 9, not 10"),
    ],
)
def test_a_near_miss_has_its_reason(mine, model, reason):
    assert reason in only_match(mine, model())[1].reason


def test_a_name_that_stands_only_in_a_formula_is_worked_out():
    halved = rule("conv(x, w, stride=2*h)", "slice(conv(x, w, stride=h), step=2)")
    net = Net()
    model = net.model(net.conv("conv", net.input("x", [1, 2, 20, 20]), 2, 2, strides=[6, 2]))
    session, match = only_match(halved, model)
    session.apply(match)
    assert attribute(nodes(assemble(session.model), "Conv")[0], "strides") == [3, 1]
    assert "the Conv's stride is 3 on H" in session.matches(halved)[0].reason


def test_a_rule_that_would_change_nothing_does_not_match():
    [law] = read_laws(RULES / "subsample-first.toml")
    session = Session(Model(padded_conv()), [mine := rule_of(law)], verify=False)
    assert session.matches(mine) == []


def test_the_commands_take_the_file_and_the_check_stops_a_wrong_rule(cli, tmp_path):
    net = Net()
    x = net.pad("pad", net.input("x", [1, 2, 8, 8]), [(1, 1), (1, 1)])
    path = saved(net.model(net.op("AveragePool", "pool", x, kernel_shape=[3, 3])), tmp_path)
    right, wrong = "pad-into-average-pool-counted", "pad-into-average-pool"
    plugins = ["--plugin", RULES / f"{right}.toml", "--plugin", RULES / f"{wrong}.toml"]
    found = json.loads(cli("matches", path, "-p", right, "--json", *plugins)[1])
    assert found == [{"pass": right, "at": "pool", "status": "match", "reason": ""}]
    assert "∀ proved for all sizes" in cli("explain", path, "-p", right, *plugins)[1]
    assert cli("apply", path, "-p", wrong, "-o", tmp_path / "out.onnx", *plugins)[0] == 1
    assert not (tmp_path / "out.onnx").exists()
    assert cli("apply", path, "-p", right, "-o", tmp_path / "out.onnx", *plugins)[0] == 0
    assert census(onnx.load(tmp_path / "out.onnx")) == {"AveragePool": 1}


GOOD = {"name": '"r"', "before": '"conv(pad(x, begin=p), w)"', "after": '"conv(x, w, begin=p)"', "if": '["p >= 0"]'}
LINES = {"name": 3, "before": 4, "after": 5, "if": 6}


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("before", '"conv(pad(x, begin=p), w"', "before cannot be read: '(' was never closed"),
        ("before", '"Conv(x, w)"', "before has Conv, which is not an op; the closest is conv"),
        ("before", '"conv(x)"', "before gives conv no w"),
        ("before", '"conv(x, w, strides=s)"', "gives conv strides, which it does not take; the closest is stride"),
        ("before", '"conv(x, w, 1, stride=2)"', "gives conv its stride twice"),
        ("before", '"conv(x, x)"', "uses x as weights, and it is data already"),
        ("before", '"pad(x, begin=p, fill=p)"', "uses p as a fill, and it is a whole number already"),
        ("before", '"pad(x, begin=size(v))"', "has size(v), and no conv has those weights"),
        ("before", '""', "before is empty"),
        ("before", "3", "has to be text"),
        ("after", '"conv(x, w, begin=pp)"', "after has pp, which before does not; the closest is p"),
        ("after", '"conv(y, w)"', "after has y, which before does not"),
        ("after", '"conv(x, w, begin=p / 2)"', "write // for a division"),
        ("after", '"conv(x, w, begin=1.5)"', "has 1.5, which is not a whole number"),
        ("after", '"conv(x, w, begin=2 ** p)"', "has 2 ** p, which is not a whole number"),
        ("after", '"conv(x, w, begin=p − 1)"', "U+2212, minus sign"),
        ("after", '"x + x"', "has x + x where data has to stand"),
        ("after", f'"{"relu(" * 13}x{")" * 13}"', "more than 12 ops"),
        ("after", f'"pad(x, begin={"-" * 900}1)"', "nested too deeply"),
        ("if", '["p = 0"]', '"p = 0" cannot be read: write ==, <= or >= to compare'),
        ("if", '["p"]', "has p, which is no comparison"),
        ("if", '["q >= 0"]', "if has q, which before does not"),
        ("if", "[\"__import__('pathlib').Path('ran').touch() == 0\"]", "which is not a number"),
        ("name", '"a,b"', "may have only letters, digits, dashes, dots and spaces"),
    ],
)
def test_a_mistake_gets_its_line_and_cause(key, value, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = ["version = 1", "[[rule]]", *(f"{k} = {v}" for k, v in (GOOD | {key: value}).items())]
    (path := Path("my.toml")).write_text("\n".join(lines), "utf-8")
    with pytest.raises(UserError) as raised:
        with_plugins([path])
    assert str(raised.value).startswith(f"my.toml, line {LINES[key]}: ") and cause in str(raised.value)
    assert [*tmp_path.iterdir()] == [tmp_path / "my.toml"]


def test_a_file_as_an_editor_may_save_it_is_the_same_rule(tmp_path):
    text = (
        (RULES / "pads-add.toml")
        .read_text()
        .replace('before = "', 'before = """\n  ')
        .replace('v)"\nafter', 'v)\n"""\nafter')
    )
    (path := tmp_path / "My.TOML").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    assert with_plugins([path])[-1].laws[0].before == read_laws(RULES / "pads-add.toml")[0].before
