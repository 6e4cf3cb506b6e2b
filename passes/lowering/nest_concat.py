import math

from ...graph.build.draft import Draft
from ..kit.rule import Build, Purpose, rewrite
from ..kit.site import Site

ASSOCIATIVE = "Joining neighbours first, and then the results, leaves every cell in the same place."
FEWEST_INPUTS = 4


@rewrite("nest-concat", roots={"Concat"}, purpose=Purpose.LOWERING, on_request=True)
def nest_concat(site: Site) -> Build | None:
    """Concat of n tensors  ⇒  Concat of √n Concats"""
    node = site.root
    if (count := len(node.inputs)) < FEWEST_INPUTS:
        return None
    site.involve(node)
    site.because(f"the Concat has {count} inputs", ASSOCIATIVE)
    axis, width = node.attribute("axis"), math.isqrt(count - 1) + 1
    runs = [node.inputs[start : start + width] for start in range(0, count, width)]
    site.remark("inputs", "runs", f"{len(runs)} of at most ⌈√{count}⌉ = {width}")

    def build(draft: Draft) -> None:
        parts = [draft.add("Concat", f"{node.label}_part", run, axis=axis) if run[1:] else run[0] for run in runs]
        draft.replace(node.outputs[0], draft.add("Concat", f"{node.label}_parts", parts, axis=axis))

    return build
