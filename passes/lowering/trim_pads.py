from dataclasses import replace

from ...graph.analysis.geometry import Window
from ...graph.build import emit
from ...graph.build.draft import Draft
from ...graph.ir.ops import CONVS
from ...maths.term import symbol
from ..kit.lowering import involve_unit
from ..kit.maths import derive_size
from ..kit.notes import Strip
from ..kit.rule import Build, Purpose, rewrite
from ..kit.site import Site

UNREAD = "ONNX rounds the output size down, so the cells behind the last window are never read. TOSA allows none."
SOME_INPUT = "If the windows end within the first pad, no input would be left."


@rewrite("trim-pads", roots=CONVS - {"ConvTranspose"}, purpose=Purpose.LOWERING, on_request=True)
def trim_pads(site: Site) -> Build | None:
    """Strided Conv that leaves cells over  ⇒  Conv whose windows end where its input does"""
    conv = site.conv()
    sizes = [size for size in conv.sizes if isinstance(size, int)]
    if len(sizes) < conv.rank or not any(w.left_over(size) for w, size in zip(conv.windows, sizes, strict=True)):
        return None
    unit = involve_unit(site, conv)
    site.require("cells are left over", True, "the stride does not divide what the window moves over", UNREAD)
    windows: list[Window] = []
    crops: list[tuple[int, int]] = []
    for axis, window, size in zip(conv.axes, conv.windows, sizes, strict=True):
        q, o = symbol("q₁", window.end), window.output(size)
        read = symbol("s", window.stride) * (symbol("o", o) - 1) + symbol("e", window.span)
        rest = site.derive(axis, "unread", "r", symbol("i", size) + symbol("q₀", window.begin) + q - read)
        end = int(site.derive(axis, "end", "q₁′", q - rest, "a Slice before it" if int(rest) > window.end else ""))
        trimmed, crop = replace(window, end=max(end, 0)), max(-end, 0)
        windows.append(trimmed)
        crops.append((0, crop))
        if crop >= size:
            site.need("the windows reach the input", False, f"on {axis} they read only padding", SOME_INPUT)
        derive_size(site, axis, trimmed, size - crop, o, new="q")
        site.notes.append(Strip(axis, "after", size, trimmed, (0, -crop)))

    def build(draft: Draft) -> None:
        data = emit.crop(draft, f"{conv.node.label}_trim", unit.data, crops)
        draft.replace(unit.output, unit.rebuilt(draft, data, **conv.settings(windows)))

    return build
