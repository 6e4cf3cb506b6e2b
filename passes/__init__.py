"""One file per rewrite, and the small kit that rules are written with. The names here are public, for plugins."""

from ..graph.build.draft import Draft
from ..maths.term import symbol
from .kit.rule import Build, rewrite
from .kit.site import Site

__all__ = ["Build", "Draft", "Site", "rewrite", "symbol"]
