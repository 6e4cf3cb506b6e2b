import onnx

from ...graph.analysis.sizes import shape_text
from ...graph.build.draft import Draft
from ...graph.views.weights import float_obstacle
from ..kit.rule import Build, Purpose, rewrite
from ..kit.site import Site

ONE_ROW = "A layer's bias is one number for each column, and is the same for every row."


@rewrite("fuse-gemm", roots={"MatMul"}, purpose=Purpose.TIDYING)
def fuse_gemm(site: Site) -> Build | None:
    """MatMul of two matrices → Add of a bias  ⇒  Gemm"""
    (data, weight), product = site.root.inputs, site.root.outputs[0]
    added = site.only_reader(product, sizes_too=True)
    if added is None or added.op != "Add" or site.opset < 7:
        return None
    bias = added.inputs[added.inputs[0] == product]
    x, w, b = map(site.fact, (data, weight, bias))
    if x.dtype != onnx.TensorProto.FLOAT or len(x.shape or ()) != 2 or w.static is None or len(w.static) != 2:
        return None
    if float_obstacle(site, weight) or float_obstacle(site, bias):
        return None
    site.involve(site.root, added)
    columns = w.static[1]
    found = f"it is {shape_text(b.shape)}, for {columns} columns"
    site.need("the bias is one row", b.static in ((columns,), (1, columns)), found, ONE_ROW)
    site.remark("Gemm", "", "y = x·W + b, which backends take as one fully connected layer")

    def build(draft: Draft) -> None:
        draft.replace(added.outputs[0], draft.add("Gemm", f"{site.root.label}_gemm", [data, weight, bias]))

    return build
