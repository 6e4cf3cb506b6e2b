"""Targets: what a backend takes, by its documents or by its compiler."""

from .file import load_target, shipped_targets
from .target import Limit, Target

__all__ = ["Limit", "Target", "load_target", "shipped_targets"]
