from graphedit.passes import Build, Draft, Site, rewrite


@rewrite("trim-relu", roots={"Relu"})
def trim_relu(site: Site) -> Build | None:
    """Clip(min ≥ 0) → Relu  ⇒  Clip"""
    relu = site.root
    clip = site.producer(relu.inputs[0])
    if clip is None or clip.op != "Clip":
        return None  # not a candidate, so not a near miss either
    site.involve(clip, relu)
    [low] = site.operands(clip).cells("min", [float("-inf")])
    known = isinstance(low, float)
    site.require(
        "the Clip lets nothing negative through",
        known and low >= 0,
        found=f"its minimum is {low:g}" if known else "its minimum is only known at run time",
        why="Only then has the Relu nothing left to do.",
    )

    def build(draft: Draft) -> None:
        draft.replace(relu.outputs[0], clip.outputs[0])

    return build
