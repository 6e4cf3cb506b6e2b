from ...graph.views.affine import BATCH_NORM
from ...maths.term import real, root
from ..kit.rule import Build, Purpose, rewrite
from ..kit.site import Site
from .folding import LAWS, Fold


@rewrite("fold-batchnorm", roots={BATCH_NORM}, purpose=Purpose.TIDYING, laws=[*LAWS.values()])
def fold_batchnorm(site: Site) -> Build | None:
    """Conv → BatchNormalization  ⇒  Conv with scaled weights and a new bias"""
    if (fold := Fold.at(site)) is None:
        return None
    fold.require_conditions()
    names = ("scale", "B", "mean", "var")
    scale, bias, mean, variance = (
        real(name, site.constant(operand).flat[0]) for name, operand in zip(names, fold.step.operands, strict=True)
    )
    site.remark("channel 0", "", "outside training, a BatchNormalization is y = α·x + β")
    alpha = site.derive("channel 0", "scale", "α", scale / root(variance + real("ε", fold.step.epsilon)))
    fold.show(alpha, site.derive("channel 0", "shift", "β", bias - alpha * mean))
    return fold.build
