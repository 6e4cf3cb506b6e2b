"""Shapes as algebra: for each op, its result's sizes from those of its operands.

A rule raises `Undecided` where it cannot tell, and ValueError where the node is not valid on its operands.
"""

from . import contrib, tensors, windows
from .rule import Rule

RULES: dict[str, Rule] = tensors.RULES | windows.RULES | contrib.RULES
