"""An open model with its history, live matches and checks. The names here are the public Python API."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..graph.errors import UserError
    from .api import Applied, Condition, Document, Explanation, Match, Saved, open
    from .rejected import Rejected

__all__ = ["Applied", "Condition", "Document", "Explanation", "Match", "Rejected", "Saved", "UserError", "open"]


def __getattr__(name: str) -> Any:
    """The API is imported on first use: it brings in every pass, which the check's process has no need of."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(".rejected" if name == "Rejected" else ".api", __name__), name)


def __dir__() -> list[str]:
    return __all__
