"""All passes, in the order in which they are listed."""

import difflib
from collections.abc import Sequence

from ..graph.errors import UserError
from .core.depthwise_to_mul import depthwise_to_mul
from .core.flatten_atrous.rule import flatten_atrous
from .core.fuse_pad import fuse_pad
from .core.fuse_pad_mode import fuse_pad_mode
from .core.infer_layout.rule import infer_layout
from .core.split_grouped import split_grouped
from .inverse.dilation_to_batch import dilation_to_batch
from .inverse.hoist_pad import hoist_pad
from .inverse.merge_grouped.rule import merge_grouped
from .kit.rule import Rule
from .lowering.conv1d_to_conv2d import conv1d_to_conv2d
from .lowering.crop_to_slice import crop_to_slice
from .lowering.deconv_to_conv import deconv_to_conv
from .lowering.deconv_to_subpixel import deconv_to_subpixel
from .lowering.dilation_to_kernel import dilation_to_kernel
from .lowering.expand_pixel_shuffle import expand_pixel_shuffle
from .lowering.extend_kernel import extend_kernel
from .lowering.nest_concat import nest_concat
from .lowering.split_stride import split_stride
from .lowering.trim_pads import trim_pads
from .reparam.focus_to_conv.rule import focus_to_conv
from .reparam.merge_branches.rule import merge_branches
from .tidy.explicit_pads import explicit_pads
from .tidy.factor_gate import factor_gate
from .tidy.fold_batchnorm import fold_batchnorm
from .tidy.fold_constants import fold_constants
from .tidy.fold_scale import fold_scale
from .tidy.fuse_gemm import fuse_gemm
from .tidy.fuse_hardswish import fuse_hardswish
from .tidy.merge_duplicates import merge_duplicates
from .tidy.merge_pointwise import merge_pointwise
from .tidy.remove_unused import remove_unused
from .tidy.sink_scale import sink_scale

RULES = (
    *(fuse_pad, fuse_pad_mode, flatten_atrous, split_grouped, depthwise_to_mul, infer_layout),
    *(fold_batchnorm, fold_scale, fold_constants, remove_unused, explicit_pads),
    *(fuse_hardswish, sink_scale, factor_gate, merge_pointwise, fuse_gemm, merge_duplicates),
    *(hoist_pad, merge_grouped, dilation_to_batch),
    *(conv1d_to_conv2d, dilation_to_kernel, split_stride, trim_pads, deconv_to_conv, deconv_to_subpixel),
    *(extend_kernel, nest_concat, crop_to_slice, expand_pixel_shuffle),
    *(merge_branches, focus_to_conv),
)
"""The core rewrites, and then the others by purpose."""

TIDY = (
    *(fuse_pad, remove_unused, flatten_atrous, fold_constants, infer_layout),
    *(fuse_hardswish, fold_batchnorm, fold_scale, sink_scale, factor_gate, merge_pointwise, fuse_gemm),
    *(explicit_pads, merge_duplicates),
)
"""The passes that only simplify. `-p tidy` runs them until none matches.

fuse-pad is first since nothing has to come before it, and what it removes the others need not look at.
"""

REPAIRS = (
    *(explicit_pads, split_stride, trim_pads, hoist_pad, conv1d_to_conv2d, dilation_to_kernel, dilation_to_batch),
    *(deconv_to_subpixel, deconv_to_conv, depthwise_to_mul, split_grouped, extend_kernel),
    *(nest_concat, crop_to_slice, expand_pixel_shuffle),
)
"""The passes that may bring a node within a target's limits. None undoes another. Of equal chains, the first wins."""


def rules_named(names: str, known: Sequence[Rule] = RULES) -> list[Rule]:
    """The rules of a comma-separated list, in its order."""
    by_name = {rule.name: rule for rule in known}
    wanted = [name.strip() for name in names.split(",") if name.strip()]
    for name in wanted or [names]:
        if name not in by_name:
            close = difflib.get_close_matches(name.lower(), by_name, 1)
            way_out = f"did you mean {close[0]}?" if close else "`graphedit passes` lists them."
            raise UserError(f'There is no pass "{name}"; {way_out}')
    return [by_name[name] for name in wanted]
