"""Targets: what a backend's documents say a conv may be."""

from .file import load_target, shipped_targets
from .target import Limit, Target

__all__ = ["Limit", "Target", "load_target", "shipped_targets"]
