"""Whether a library is older than the one that `make test` installs, as under `make test-lowest`."""

import re
from importlib.metadata import version
from pathlib import Path

from packaging.version import Version

_PINS = dict(re.findall(r"(.+)==(.+)", (Path(__file__).parents[1] / "constraints.txt").read_text("utf-8")))

IS_OLD_ONNX, IS_OLD_RUNTIME = (Version(version(name)) < Version(_PINS[name]) for name in ("onnx", "onnxruntime"))

_ONNX_FAULTS = {
    "its text format loses part of a model, so the save is refused": (
        "test_text_formats_go_by_the_ending[.onnxtxt]",
        "test_text_formats_go_by_the_ending[.ONNXTXT]",
        "test_text_formats[onnxtxt]",
        "test_text_formats[onnxtext]",
    ),
    "it does not know opset 28": ("test_what_an_opset_cannot_say_is_refused[ModelProto-13-no remainder of floats]",),
}
_RUNTIME_FAULTS = {
    "it cannot load the function that version 0.1 wrote": (
        "test_a_recipe_with_every_kind_of_step_gives_the_same_model",
        "test_our_function_is_still_understood[18]",
    ),
    "it runs an invalid model, which a newer one refuses": (
        "test_onnxruntime_refuses_what_is_not_valid",
        "test_a_copied_border_becomes_a_padding_mode[38]",
    ),
    "it refuses a valid model": (
        "test_a_zero_point_for_each_channel_goes_with_its_weight",
        "test_weights_from_one_node_that_is_no_split_are_joined",
        "test_a_kernel_gives_what_onnxruntime_does[ReduceSum1]",
    ),
    "it has no Round for opset 22": ("test_a_subtly_wrong_rule_differs[a quantizer's saturation lost-23]",),
    "its LayerNormalization loses digits": ("test_an_op_computes_the_same_at_another_opset[layer norm",),
    "its Resize differs": (
        "test_an_op_computes_the_same_at_another_opset[resize, which moved its corners]",
        "test_a_size_is_unknown_just_where_onnx_and_onnxruntime_disagree[Resize-",
    ),
}


def known_fault(test):
    """Why a test of this name may fail with the libraries that are installed, or None."""
    faults = (_ONNX_FAULTS if IS_OLD_ONNX else {}) | (_RUNTIME_FAULTS if IS_OLD_RUNTIME else {})
    return next((f"an old library: {why}" for why, tests in faults.items() if test.startswith(tests)), None)
