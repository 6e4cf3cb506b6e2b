from ...graph.views.affine import ARITHMETIC
from ...graph.views.idioms import Idiom
from ...maths.term import real
from ..kit.rule import Build, Purpose, rewrite
from ..kit.site import Site
from .folding import LAWS, Fold

WHOLE_IDIOM = "A compiler fuses the whole idiom into one op, and would miss it with a node gone."


@rewrite("fold-scale", roots=ARITHMETIC, purpose=Purpose.TIDYING, laws=[*LAWS.values()])
def fold_scale(site: Site) -> Build | None:
    """Conv next to a per-channel Mul, Div, Add or Sub  ⇒  Conv with other weights and bias"""
    if (fold := Fold.at(site)) is None:
        return None
    fold.require_conditions()
    idiom = Idiom.around(site, site.root)
    found = f"the {site.root.op} is part of a {idiom and idiom.name}"
    site.prefer("it is no part of an idiom", idiom is None, found, WHOLE_IDIOM, quiet=True)
    scales, shifts = fold.step.terms(fold.channels)
    alpha, beta = real("α", scales[0]), real("β", shifts[0])
    site.remark("channel 0", "", f"the {site.root.op} is y = α·x + β, with α = {alpha.result} and β = {beta.result}")
    fold.show(alpha, beta)
    return fold.build
