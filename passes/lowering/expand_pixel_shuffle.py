from ...graph.build import emit_shuffles
from ...graph.build.draft import Draft
from ..kit.rule import Build, Purpose, rewrite
from ..kit.site import Site

DEFINED_SO = "ONNX defines it so: the channels are cut into c × b × b, and each b goes behind its own axis."
IN_THE_SHAPE = "The first Reshape has to name it."


@rewrite("expand-pixel-shuffle", roots={"DepthToSpace"}, purpose=Purpose.LOWERING, on_request=True)
def expand_pixel_shuffle(site: Site) -> Build | None:
    """DepthToSpace in mode CRD  ⇒  Reshape → Transpose → Reshape"""
    node = site.root
    if node.attribute("mode", "DCR") != "CRD":
        return None
    site.involve(node)
    site.because("its mode is CRD, which is the pixel shuffle of PyTorch", DEFINED_SO)
    block, (_, channels, *sizes) = node.attribute("blocksize"), site.operands(node).shape()
    site.need("the number of channels is known", isinstance(channels, int), f"it is {channels}", IN_THE_SHAPE)
    assert isinstance(channels, int)

    def build(draft: Draft) -> None:
        name, data = f"{node.label}_shuffle", node.inputs[0]
        shuffled = emit_shuffles.pixel_shuffle(draft, name, data, channels // block**2, sizes, [block, block], False)
        draft.replace(node.outputs[0], shuffled)

    return build
