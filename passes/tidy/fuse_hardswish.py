import onnx

from ...graph.analysis.sizes import numpy_type
from ...graph.views.idioms import HARD_SWISH, PRODUCTS, Idiom
from ..kit.lowering import need_opset
from ..kit.rule import Build, Purpose, rewrite
from ..kit.site import Site

HARD_SWISH_FROM = 14
HAS_THE_OP = "A model can use only the ops of its opset. Until then the idiom stays whole, for a compiler to find."
HAS_A_KERNEL = "onnxruntime has no HardSwish for other types."


@rewrite("fuse-hardswish", roots=PRODUCTS, purpose=Purpose.TIDYING)
def fuse_hardswish(site: Site) -> Build | None:
    """x · Clip(x + 3, 0, 6) / 6  ⇒  HardSwish(x)"""
    idiom = Idiom.ending_at(site, site.root)
    if idiom is None or idiom.name != HARD_SWISH:
        return None
    site.involve(*idiom.nodes)
    site.remark("HardSwish", "", "x · max(0, min(1, x/6 + 1/2)) = x · max(0, min(6, x + 3)) / 6")
    unblock = f"convert it first, with --opset {HARD_SWISH_FROM}"
    need_opset(site, "the opset has HardSwish", HARD_SWISH_FROM, HAS_THE_OP, unblock)
    dtype = site.fact(idiom.data).dtype
    has_kernel = dtype in (onnx.TensorProto.FLOAT, onnx.TensorProto.FLOAT16)
    found = f"it is {numpy_type(dtype)}" if dtype else "its type is not known"
    site.need("the data is float32 or float16", has_kernel, found, HAS_A_KERNEL, quiet=True)
    result = site.root.outputs[0]
    return lambda draft: draft.replace(result, draft.add("HardSwish", f"{site.root.label}_hardswish", [idiom.data]))
