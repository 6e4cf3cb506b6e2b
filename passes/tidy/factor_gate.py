import numpy as np

from ...graph.analysis.sizes import numpy_type, shape_text
from ...graph.build.draft import Draft
from ..kit.rule import Build, Purpose, rewrite
from ..kit.site import Site

PRIVATE = "If the product is needed anyway, this would add a Mul and save nothing."


@rewrite("factor-gate", roots={"Add"}, purpose=Purpose.TIDYING)
def factor_gate(site: Site) -> Build | None:
    """x + x·g, with g smaller than x  ⇒  x·(g + 1)"""
    root = site.root
    for data, gated in (root.inputs, root.inputs[::-1]):
        product = site.producer(gated)
        if product and product.op == "Mul" and product.scope is site.scope and data in product.inputs:
            break
    else:
        return None
    gate = product.inputs[product.inputs[0] == data]
    x, g = site.fact(data), site.fact(gate)
    if x.shape is None or g.shape is None or not x.dtype or numpy_type(x.dtype).kind != "f" or site.opset < 7:
        return None
    aligned = (1,) * (len(x.shape) - len(g.shape)) + g.shape
    if not any(own == 1 and size != 1 for size, own in zip(x.shape[::-1], aligned[::-1], strict=False)):
        return None
    site.involve(product, root)
    is_private = site.only_reader(gated, sizes_too=True) is root
    site.prefer(
        "nothing else reads the product", is_private, "nothing does" if is_private else "something does", PRIVATE
    )
    site.remark("gain", "", f"the Add runs over {shape_text(g.shape)} cells, in place of {shape_text(x.shape)}")

    def build(draft: Draft) -> None:
        one = draft.constant(f"{root.label}_one", np.ones((), numpy_type(x.dtype)))
        raised = draft.add("Add", f"{root.label}_gate", [gate, one])
        draft.replace(root.outputs[0], draft.add("Mul", f"{root.label}_gated", [data, raised]))

    return build
