"""Rules to begin with on the screen. Each is nearly right, and a counterexample shows what it lacks."""

from ..passes.toml_rules.syntax import RuleText

FIRST = RuleText(
    "pad-into-conv",
    "conv(pad(x, begin=p), w, stride=s, begin=q)",
    "conv(x, w, stride=s, begin=q + p)",
)

TO_MEND = {
    FIRST: "which condition does it lack?",
    RuleText(
        "slice-into-stride",
        "slice(conv(x, w, stride=s), step=t)",
        "conv(x, w, stride=s + t)",
    ): "what is the new stride?",
    RuleText(
        "pad-into-max-pool",
        "max_pool(pad(x, begin=p, fill=v), kernel=k)",
        "max_pool(x, kernel=k, begin=p)",
        ("0 <= p < k", "v == 0"),
    ): "which fill never wins?",
    RuleText(
        "merge-max-pools",
        "max_pool(max_pool(x, kernel=k), kernel=m)",
        "max_pool(x, kernel=k * m)",
    ): "how far do two windows reach?",
    RuleText(
        "crop-before-conv",
        "slice(conv(x, w, stride=s), begin=c)",
        "conv(slice(x, begin=c), w, stride=s)",
    ): "how many cells is one output?",
    RuleText(
        "pad-into-deconv",
        "conv_transpose(pad(x, begin=p), w, stride=s, begin=q)",
        "conv_transpose(x, w, stride=s, begin=q + p)",
        ("p >= 0",),
    ): "its pads crop",
}
"""Each with a hint."""
