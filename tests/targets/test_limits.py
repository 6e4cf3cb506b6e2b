import pytest

from graphedit.graph.analysis.facts import Facts
from graphedit.graph.analysis.tracked_graph import TrackedGraph
from graphedit.graph.errors import UserError
from graphedit.graph.ir.model import Model
from graphedit.targets import load_target, shipped_targets
from tests.passes.lowered import plain

HEAD = 'version = 1\n[[limit]]\nops = ["Conv"]\nsource = "the data sheet"\n'


def breaches(target, model):
    """Of the last node."""
    indexed = Model(model)
    found = load_target(target).breaches(TrackedGraph(Facts(indexed), indexed.main), max(indexed.main.nodes))
    return {str(limit): value for limit, value in found.items()}


def test_each_shipped_limit_cites_a_document():
    assert shipped_targets() == ["qnn-htp", "tensorrt-dla", "ti-tidl", "tosa", "tosa-spec"]
    for name in shipped_targets():
        target = load_target(name)
        assert target.name == name
        assert all(" " in limit.source for limit in filter(None, (*target.limits, target.listed)))  # not a mistyped key


@pytest.mark.parametrize(
    ("target", "sizes", "kernel", "settings", "wanted"),
    [
        ("tosa-spec", (7, 7), (3, 3), {"strides": [2, 2]}, {}),
        ("tosa-spec", (8, 7), (3, 3), {"strides": [2, 2]}, {"exact stride": "1×0 cells left over"}),
        ("tosa-spec", (7, 7), (3, 3), {"group": 4}, {}),
        ("tosa-spec", (7, 7), (3, 3), {"group": 2}, {"groups 1 when not depthwise": "2"}),
        ("tosa-spec", (7, 7, 7), (3, 3, 3), {"group": 4}, {"rank 2 when depthwise": "3"}),
        ("tensorrt-dla", (40, 40), (32, 32), {"strides": [8, 8]}, {}),
        (
            "tensorrt-dla",
            (40, 40),
            (33, 1),
            {"strides": [1, 9]},
            {"kernel at most 32": "33×1", "stride at most 8": "1×9"},
        ),
        ("tensorrt-dla", (7,), (3,), {"pads": [0, 3]}, {"rank 2": "1", "padding below kernel": "L 0+3 with kernel 3"}),
        ("tensorrt-dla", ("h", 7), (3, 3), {"auto_pad": "SAME_UPPER", "strides": [2, 2]}, {"static": "1×4×h×7"}),
        ("ti-tidl", (12, 12), (11, 11), {"strides": [4, 4]}, {}),
        ("ti-tidl", (12, 12), (9, 9), {"strides": [2, 2]}, {"kernel at most 7 when stride 2": "9×9"}),
        ("ti-tidl", (7, 7), (3, 3), {"strides": [2, 1]}, {"equal strides": "2×1"}),
    ],
)
def test_a_conv_against_the_shipped_limits(target, sizes, kernel, settings, wanted):
    net, x = plain(sizes=sizes)
    assert breaches(target, net.model(net.conv("conv", x, 4, 4, kernel, **settings))) == wanted


def test_what_cannot_be_known_is_not_let_through():
    net, x = plain(sizes=("h", 7))
    assert "--shape" in breaches("tosa-spec", net.model(net.conv("conv", x, 4, 4, strides=[2, 2])))["exact stride"]


@pytest.mark.parametrize(
    ("kernel", "stride", "wanted"), [(1, 2, {}), (2, 2, {}), (3, 1, {}), (2, 1, {"stride 2 when kernel 2": "1×1"})]
)
def test_the_pools_that_ti_has_validated(kernel, stride, wanted):
    net, x = plain()
    assert (
        breaches("ti-tidl", net.model(net.add("MaxPool", x, kernel_shape=[kernel] * 2, strides=[stride] * 2))) == wanted
    )


def test_a_limit_on_the_rank_holds_for_the_input_and_the_output(tmp_path):
    (path := tmp_path / "npu.toml").write_text(HEAD.replace("Conv", "Reshape") + "tensor_rank = 4")
    net, x = plain()
    assert breaches(str(path), net.model(net.add("Reshape", x, [4, 36]))) == {"tensor rank 4": "4 → 2"}


def test_an_unknown_rank_is_not_let_through():
    net, _ = plain()
    model = net.model(net.add("Reshape", net.input("any", None), [4, 36]))
    assert breaches("tosa-spec", model) == {"tensor rank at most 6": "not known, since the rank of any is not known"}


def test_a_slice_of_data_is_judged_and_one_of_a_shape_is_not():
    for of_shape, wanted in ((False, {"step 1": "2"}), (True, {})):
        net, x = plain()
        y = net.add("Slice", net.add("Shape", x) if of_shape else x, starts=[0], ends=[4], axes=[-1], steps=[2])
        assert breaches("ti-tidl", net.model(y)) == wanted


def test_a_users_file_is_named_for_itself(tmp_path):
    (path := tmp_path / "npu.toml").write_text(f"\ufeff{HEAD}kernel = [1, 5]\nstride = {{ min = 2, max = 4 }}", "utf-8")
    net, x = plain()
    assert load_target(str(path)).name == "npu"
    assert breaches(str(path), net.model(net.conv("conv", x, 4, 4))) == {"kernel 1 or 5": "3×3", "stride 2 to 4": "1×1"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "version is missing"),
        ("version = 2", "version is 2, and this graphedit reads version 1"),
        ("version = 1", "limit is missing"),
        ("version = 1\nlimit = [3]", "limit[1] is 3, and has to be a table"),
        ("version = 1\nlimits = []", "limits is not a known key; the closest is limit"),
        ("version = ", "is not TOML"),
        (HEAD, "limit[1] limits nothing"),
        (HEAD + "kernal = 3", "limit[1].kernal is not a known key; the closest is kernel"),
        (HEAD + "kernel = true", "limit[1].kernel is True, and has to be a whole number"),
        (HEAD.replace("Conv", "Conv\u00a0") + "rank = 2", "U+00A0, no-break space"),
        (HEAD + "kernel = []", "limit[1].kernel is an empty list"),
        (HEAD + "kernel = { most = 3 }", "limit[1].kernel.most is not a known key"),
        (HEAD + "kernel = { min = 3, max = 1 }", "the min may not be above the max"),
        (HEAD + "static = 1", "limit[1].static is 1, and has to be true or false"),
        (HEAD + "step = 1", "limit[1].step is not something that a Conv has"),
        (HEAD + "rank = 2\nwhen = { wide = true }", "limit[1].when.wide is not a known key"),
        (HEAD.replace("Conv", "Conv2D") + "rank = 2", 'limit[1].ops names "Conv2D"'),
        (HEAD.replace("source", "rank = 2 #"), "limit[1].source is missing"),
        (HEAD + 'rank = 2\n[added]\nops = ["Padd"]', 'added.ops names "Padd"'),
    ],
)
def test_a_mistake_gets_its_key_and_cause(text, message, tmp_path):
    (path := tmp_path / "npu.toml").write_text(text, "utf-8")
    with pytest.raises(UserError) as raised:
        load_target(str(path))
    assert message in str(raised.value) and str(path) in str(raised.value)


def test_what_is_no_target_file(tmp_path):
    (tmp_path / "model.onnx").write_bytes(b"\x08\xff\xfe")
    for name, message in (
        ("dla", "name one of qnn-htp, tensorrt-dla"),
        (tmp_path, "Cannot read"),
        (tmp_path / "model.onnx", "UTF-8"),
    ):
        with pytest.raises(UserError, match=message):
            load_target(str(name))


@pytest.mark.parametrize(
    ("target", "op", "shape", "settings", "wanted"),
    [
        ("tensorrt-dla", "Relu", ["n", 1, 4, 9000], {}, ["static", "size at most 8192"]),
        ("tensorrt-dla", "Concat", [1, 4, 4, 4], {"axis": 1}, []),
        ("tensorrt-dla", "Concat", [1, 4, 4, 4], {"axis": 2}, ["axis from end 3"]),
        ("ti-tidl", "MaxPool", [1, 2, 6, 6], {"kernel_shape": [1, 3]}, ["square kernel"]),
        ("ti-tidl", "Reshape", [1, 2, 6, 6], {"shape": [2, 36], "allowzero": 1}, ["allowzero 0"]),
        ("ti-tidl", "GlobalAveragePool", [1, 2, 32, 33], {}, ["plane at most 1024"]),
        ("tosa", "Pad", [4, 4], {"pads": [0, -1, 0, 0]}, ["not crops"]),
        ("tosa", "DepthToSpace", [1, 4, 2, 2], {"blocksize": 2}, []),
        ("tosa", "DepthToSpace", [1, 4, 2, 2], {"blocksize": 2, "mode": "CRD"}, ["mode DCR"]),
        ("tosa", "Resize", [1, 1, 2, 2], {"sizes": [1, 1, 4, 4]}, ["mode linear"]),
        ("qnn-htp", "Relu", [1, 1, 2, 2, 2, 2], {}, ["tensor rank at most 5"]),
    ],
)
def test_other_ops_against_the_shipped_limits(target, op, shape, settings, wanted):
    net, _ = plain()
    assert list(breaches(target, net.model(net.op(op, "node", net.input("any", shape), **settings)))) == wanted


@pytest.mark.parametrize(
    ("sizes", "kernel", "settings", "wanted"),
    [
        ((5,), (3,), {"strides": [2], "pads": [1, 1], "output_padding": [1]}, []),
        ((5,), (3,), {"strides": [2], "pads": [1, 1], "output_padding": [1], "group": 4}, ["output padding 0"]),
        ((5,), (3,), {"strides": [2], "output_padding": [1]}, []),
        ((5,), (3,), {"strides": [3], "output_padding": [1]}, ["overhang 0"]),
        ((3, 3, 3), (3, 3, 3), {"strides": [2] * 3, "pads": [1] * 6, "output_padding": [1] * 3}, []),
        ((3, 3, 3), (3, 3, 3), {"strides": [2] * 3, "output_padding": [1] * 3}, ["appended 0"]),
        ((3, 3, 3), (3, 3, 3), {"strides": [3, 2, 2], "pads": [0, 1, 1] * 2}, ["uniform padding"]),
        ((3, 3, 3), (3, 3, 3), {"strides": [2, 2, 1]}, ["square stride"]),
    ],
)
def test_the_deconvs_that_the_htp_miscomputes(sizes, kernel, settings, wanted):
    net, x = plain(sizes=sizes)
    found = breaches("qnn-htp", net.model(net.deconv("up", x, 4, 4, kernel, **settings)))
    assert [limit.partition(" when")[0] for limit in found] == wanted
