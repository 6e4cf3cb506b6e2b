"""z3, which has no type annotations."""

from importlib import import_module
from typing import Any

z3: Any = import_module("z3")

Expr = Any
