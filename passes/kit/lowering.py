"""What the rewrites that rebuild a conv ask of it."""

from collections.abc import Iterable

from ...graph.build.emit import INTEGER_PAD_FROM
from ...graph.errors import Undecided
from ...graph.views.conv import Conv
from ...graph.views.qdq_conv import QdqConv
from ...graph.views.weights import Weights
from .site import Site

IN_THE_FILE = "The kernel is rearranged once, in the file. Integers stay integers, and each scale keeps to its channel."
INTEGER_PAD = "The border holds the zero point, and a Pad takes integers only from opset 11."
SUMMAND = "A FusedConv adds that tensor cell by cell, and the new conv's cells are laid out differently."


def involve_unit(site: Site, conv: Conv) -> QdqConv:
    unit = QdqConv.around(conv)
    site.involve(*unit.nodes)
    return unit


def need_weights(site: Site, conv: Conv) -> Weights:
    weights, name = Weights.of(conv), conv.operand("weight")
    if weights:
        found = f"they are stored as {weights.stored.leaf}"
    else:
        found = f"the scales of {name} cannot follow" if site.is_constant(name) else f"{name} is only known at run time"
    site.need("the weights can be rearranged in the file", weights is not None, found, IN_THE_FILE)
    assert weights
    return weights


def need_opset(site: Site, claim: str, least: int, why: str, unblock: str = "") -> None:
    site.need(claim, site.opset >= least, f"the opset is {site.opset}", why, unblock)


def need_integer_pad(site: Site, conv: Conv) -> None:
    if conv.integer:
        need_opset(site, "this opset can pad integers", INTEGER_PAD_FROM, INTEGER_PAD)


def need_no_summand(site: Site, conv: Conv) -> None:
    summand = conv.operand("summand")
    site.need("the conv adds no other tensor", not summand, f"it adds {summand}", SUMMAND, quiet=True)


def channel_counts(conv: Conv) -> tuple[int, int]:
    """C and M, over all groups."""
    inputs, outputs = conv.channels
    if not isinstance(inputs, int) or not isinstance(outputs, int):
        raise Undecided("the number of channels is not known")
    return inputs * conv.groups, outputs * conv.groups


def by_axis(values: Iterable[int]) -> str:
    return "×".join(map(str, values))
