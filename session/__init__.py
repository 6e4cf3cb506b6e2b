"""An open model with its history, live matches and checks. The names here are the public Python API."""

from ..graph.errors import UserError
from .api import Applied, Condition, Document, Explanation, Match, open
from .session import Rejected

__all__ = ["Applied", "Condition", "Document", "Explanation", "Match", "Rejected", "UserError", "open"]
