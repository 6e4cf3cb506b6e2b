"""The passes on files that real exporters, quantizers and optimisers wrote."""

from pathlib import Path

import onnx
import pytest
from oracle import census, inputs

from graphedit.passes.catalogue import flatten_atrous, infer_layout, rules_named, split_grouped
from tests.passes.sketch import matches

ROOT = Path(__file__).parents[2]
FILES = {path.stem: path for path in (*ROOT.glob("tests/models/*.onnx"), ROOT / "samples/keras-atrous.onnx")}

CORE = rules_named("fuse-pad,fuse-pad-mode,flatten-atrous,split-grouped,depthwise-to-mul,infer-layout")
MIXED = {"fuse-pad": 2, "fuse-pad-mode": 1, "split-grouped": 1, "depthwise-to-mul": 2}
STEPS = {
    "keras-atrous": {"flatten-atrous": 2, "infer-layout": 1},
    "ortopt_fusedconv_shufflenet": {"split-grouped": 2},
    "ortquant_dynamic_mixed": MIXED,
    "ortquant_qdq_atrous": {"flatten-atrous": 1},
    "ortquant_qdq_mixed_per_channel": MIXED,
    "ortquant_qop_mixed": MIXED,
    "tf2onnx_atrous_conv1d_same_dynlen": {"flatten-atrous": 1},
    "tf2onnx_atrous_conv_transpose": {"flatten-atrous": 1},
    "tf2onnx_atrous_same_r2_dynhw": {"flatten-atrous": 1, "infer-layout": 1},
    "tf2onnx_atrous_stack_same": {"flatten-atrous": 1},
    "tf2onnx_atrous_trap_stack_ragged": {"infer-layout": 1},
    "tf2onnx_atrous_trap_stride2": {},
    "tf2onnx_atrous_wavenet_causal": {"flatten-atrous": 4, "infer-layout": 3},
    "tf2onnx_layout_se_resize_noopt": {"split-grouped": 1, "infer-layout": 2},
    "tf2onnx_layout_unet_noopt": {"infer-layout": 5},
    "tflite_atrous_aspp_dynbatch": {"flatten-atrous": 3, "infer-layout": 1},
    "tflite_atrous_int8_dynbatch": {"flatten-atrous": 2, "infer-layout": 2},
    "tflite_layout_dcgan_int8_noopt": {"infer-layout": 6},
    "torchdynamo_mixed_fp16": {"fuse-pad-mode": 1, "split-grouped": 1, "depthwise-to-mul": 2},
    "torchdynamo_pad_modes": {"fuse-pad-mode": 5},
    "torchdynamo_resnext_external_data": {"split-grouped": 1},
    "torchjit_if_loop": {"fuse-pad": 1, "fuse-pad-mode": 1, "split-grouped": 1, "depthwise-to-mul": 1},
    "torchjit_local_functions": {"fuse-pad": 1, "split-grouped": 1},
    "torchjit_mixed": MIXED,
    "torchjit_pad_op9": {"fuse-pad": 1, "fuse-pad-mode": 2, "split-grouped": 1},
    "torchjit_pad_same_dynhw": {"fuse-pad": 2},
}
"""How many steps each pass takes when all run in turn."""


def sizes_for(model):
    """Three choices, with another number for each open axis."""
    return [
        {
            info.name: [dim.dim_value or (first + axis if axis else batch) for axis, dim in enumerate(dims)]
            for info in inputs(model)
            if (dims := info.type.tensor_type.shape.dim)
        }
        for batch, first in ((1, 12), (2, 13), (3, 17))
    ]


@pytest.mark.parametrize("name", sorted(FILES))
def test_all_passes_in_turn(name, rewrite):
    model, steps = onnx.load(FILES[name]), {}
    for rule in CORE:
        result = rewrite(rule, model, sizes_for(model))
        model, steps[rule.name] = result.model, result.steps
    assert {rule: count for rule, count in steps.items() if count} == STEPS[name]


@pytest.mark.parametrize("name", [name for name in STEPS if "mixed" in name])
def test_the_grouped_conv_behind_a_reflecting_pad(name, rewrite):
    """Above, fuse-pad-mode gets to it first."""
    assert rewrite(split_grouped, onnx.load(FILES[name])).steps == 1


@pytest.mark.parametrize(
    "name",
    [
        "keras-atrous",
        "tf2onnx_atrous_conv1d_same_dynlen",
        "tf2onnx_atrous_same_r2_dynhw",
        "tf2onnx_atrous_wavenet_causal",
        "tf2onnx_layout_unet_noopt",
        "tflite_atrous_aspp_dynbatch",
        "tflite_atrous_int8_dynbatch",
    ],
)
def test_a_channels_last_network_keeps_one_transpose_at_each_end(name, rewrite):
    model = onnx.load(FILES[name])
    for rule in rules_named("flatten-atrous,infer-layout"):
        model = rewrite(rule, model, sizes_for(model)).model
    left = census(model)
    assert (left["Transpose"], left["Shape"], left["SpaceToDepth"]) == (2, 0, 0)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("tf2onnx_atrous_trap_stack_ragged", "Conv2D_1 has pads and reads cropped cells"),
        ("tf2onnx_atrous_trap_stride2", "the stride is not 1: s = 2 on H"),
    ],
)
def test_a_pair_that_is_no_dilated_conv_is_a_near_miss(name, reason):
    assert [match.reason for match in matches(flatten_atrous, onnx.load(FILES[name]))] == [reason]


@pytest.mark.parametrize(
    ("name", "helps"),
    [
        ("tf2onnx_atrous_stack_same", True),
        ("tflite_atrous_aspp_dynbatch", True),
        ("tf2onnx_atrous_trap_stack_ragged", False),
    ],
)
def test_infer_layout_points_to_flatten_atrous_only_where_that_applies(name, helps, rewrite):
    model = onnx.load(FILES[name])
    reasons = rewrite(infer_layout, model, sizes_for(model)).refusals
    assert {reason.endswith("; flatten-atrous would remove it") for reason in reasons} == {helps}
