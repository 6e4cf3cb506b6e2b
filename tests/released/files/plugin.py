"""Rules that use every name in docs/python.md."""

import numpy as np

from graphedit.passes import Build, Draft, Site, rewrite, symbol


@rewrite("scale-into-conv", roots={"Mul"})
def scale_into_conv(site: Site) -> Build | None:
    """Conv → Mul by a number  ⇒  Conv"""
    mul = site.root
    conv = site.producer(mul.inputs[0])
    if conv is None or conv.op != "Conv":
        return None
    site.involve(conv, mul)
    [result], weight, factor = conv.outputs, conv.inputs[1], mul.inputs[1]
    site.need("the factor is a constant", site.is_constant(factor), f"{factor} is an input", "It goes into the file.")
    private = site.only_reader(result) is mul and not site.is_output(result)
    readers = ", ".join(sorted(node.label for node in site.readers(result)))
    site.require("only the Mul reads the conv", private, found=f"{readers} read it", why="The conv would run twice.")

    fact = site.fact(conv.inputs[0])
    sizes = " ".join(str(size) if isinstance(size, int) else "run-time" for size in fact.shape)
    site.require("the data is a float image", fact.dtype == 1 and fact.rank == 4, sizes, "Others are not handled.")
    k, s = symbol("k", site.fact(weight).shape[2]), symbol("s", conv.attribute("strides", [1, 1])[0])
    [dilation, _] = site.operands(conv).cells("dilations", [1, 1])
    span = site.derive("H", "span", "e", symbol("d", dilation) * (k - 1) + 1)
    for axis, size in zip("HW", fact.shape[2:], strict=True):
        site.derive(axis, "size", "o", (symbol("i", size) - span) // s + 1)
    site.require("the window is small", int(span) < 9, f"it spans {int(span)}", "For the sake of the example.")
    scaled = site.constant(weight) * site.constant(factor)

    def build(draft: Draft) -> None:
        [new] = draft.copy(conv, {1: draft.constant("scaled", scaled)}, dilations=[dilation] * 2)
        draft.replace(mul.outputs[0], new)

    return build


@rewrite("clip-to-min", roots={"Clip"})
def clip_to_min(site: Site) -> Build | None:
    """Clip(low, high)  ⇒  Clip(low) → Min(high)"""
    clip = site.root
    [low], [high] = (site.operands(clip).cells(name, [None]) for name in ("min", "max"))
    if high is None:
        return None
    site.involve(clip)

    def build(draft: Draft) -> None:
        raised = draft.add("Clip", "raised", [clip.inputs[0]], min=np.float32(low))
        draft.replace(clip.outputs[0], draft.add("Min", "capped", [raised, draft.constant("high", np.float32(high))]))

    return build


@rewrite("wrong", roots={"Clip"})
def wrong(site: Site) -> Build | None:
    """Clip  ⇒  Neg, which is wrong"""
    clip = site.root
    site.involve(clip)
    return lambda draft: draft.replace(clip.outputs[0], draft.add("Neg", "negated", [clip.inputs[0]]))
