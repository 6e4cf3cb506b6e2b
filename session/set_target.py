"""Choosing the target that a session's matches are for."""

from ..passes.catalogue import RULES
from ..targets import load_target
from .repair import rules_for
from .session import Session


def set_target(session: Session, target: str) -> None:
    """By name or path, or "" for none. Plugins stay as they are."""
    if target != session.target:
        ours = {rule.name for rule in RULES}
        plugins = [rule for rule in session.rules if rule.name not in ours]
        rules = rules_for(load_target(target)) if target else RULES
        repairs_first = sorted(rules, key=lambda rule: rule in RULES)
        session.use([*repairs_first, *plugins], target)
