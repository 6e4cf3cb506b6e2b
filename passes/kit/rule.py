"""A rule is a function of a site. Trying it gives a match, a near miss or nothing, and never changes the model."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from ...graph.analysis.verify_node import any_flaw, first_flaw
from ...graph.build.draft import Draft
from ...graph.errors import Undecided, UnreadableWeight
from ...graph.ir.edit import Edit
from ...graph.ir.parts import Node, Tensor
from ...graph.lazy import cached_property
from ...maths.law import Law
from .notes import Condition
from .site import Site, Unmet

Build = Callable[[Draft], None]
"""Writes the rewrite. It runs only when a preview or a step is wanted."""

_MUST_BE_KNOWN = "A rewrite is made once and has to be right on every run, so it cannot rest on what a run decides."
_VALID = "What cannot run has no result that a rewrite could keep."


class _EveryOp:
    def __contains__(self, _op: object, /) -> bool:
        return True


EVERY_OP = _EveryOp()


class Purpose(StrEnum):
    """In the order in which passes are listed."""

    CORE = "core"
    TIDYING = "tidying"
    WAY_BACK = "way back"
    LOWERING = "lowering"
    REPARAMETERISATION = "re-parameterisation"
    OWN = "your own"


@dataclass(frozen=True, eq=False)
class Rule:
    name: str
    roots: Container[str]
    """The ops at which it is tried."""
    body: Callable[[Site], Build | None]
    purpose: Purpose = Purpose.CORE
    on_request: bool = False
    """It matches nearly every conv, so it stays folded away until it is asked for."""
    laws: Sequence[Law] = ()
    """What it does on one axis, if it is a window rewrite. These are what `prove` judges."""

    @property
    def summary(self) -> str:
        """The identity: the first line of the rule's docstring."""
        return (inspect.getdoc(self.body) or "").partition("\n")[0]

    def roots_in(self, nodes: Sequence[Node]) -> Sequence[Node]:
        roots = self.roots
        return nodes if roots is EVERY_OP else [node for node in nodes if node.op in roots]

    def examine(self, site: Site) -> Match | None:
        build = None
        try:
            if (build := self.body(site)) is None:
                return None
        except Unmet:
            pass
        except Undecided as unknown:
            _obstacle(site, "all that it depends on is known in advance", str(unknown), _MUST_BE_KNOWN)
        except UnreadableWeight as unreadable:
            _obstacle(site, "its constants can be read", str(unreadable).rstrip("."), _VALID)
        except (LookupError, ValueError, TypeError, ArithmeticError):
            # Rules take ONNX's own rules for granted. If nothing that was read breaks them, this is a bug.
            read = (key.scope.producers.get(key.name) for key in list(site.reads) if isinstance(key, Tensor))
            if not (flaw := any_flaw(site, [site.root, *site.nodes, *filter(None, read)])):
                raise
            _obstacle(site, "its nodes are valid", flaw, _VALID)
        if build and (flaw := first_flaw(site, site.nodes)):
            _obstacle(site, "its nodes are valid", flaw, _VALID)
        return Match(self, site, build) if site.nodes else None


def _obstacle(site: Site, claim: str, found: str, why: str) -> None:
    """What every rule takes for granted is listed only where it turns out not to hold."""
    site.conditions.append(Condition(claim, holds=False, found=found, why=why))


def rewrite(
    name: str,
    roots: Container[str],
    purpose: Purpose = Purpose.CORE,
    on_request: bool = False,
    laws: Sequence[Law] = (),
) -> Callable[[Callable[[Site], Build | None]], Rule]:
    return lambda body: Rule(name, roots, body, purpose, on_request, tuple(laws))


@dataclass(frozen=True, eq=False)
class Match:
    """A place where a rule applies, or nearly does."""

    rule: Rule
    site: Site
    build: Build | None

    @property
    def root(self) -> Node:
        return self.site.root

    @property
    def at(self) -> str:
        return self.root.label

    @property
    def laws(self) -> list[Law]:
        """Those that it rests on. A rule that calls another cannot borrow that one's proof."""
        return [] if self.failed else [law for law in self.site.laws if law in self.rule.laws]

    @cached_property
    def failed(self) -> list[Condition]:
        return [condition for condition in self.site.conditions if not condition.holds]

    @property
    def status(self) -> Literal["match", "near-miss"]:
        return "near-miss" if self.failed else "match"

    @property
    def is_sound(self) -> bool:
        """Whether it may be applied when asked for by name."""
        return all(condition.waivable for condition in self.failed)

    @property
    def reason(self) -> str:
        if not self.failed:
            return ""
        first = min(self.failed, key=lambda condition: condition.waivable)
        return f"{first.found}; {first.unblock}" if first.unblock else first.found

    def edit(self) -> Edit:
        """Against the model as it is now: names are fresh, and what is left unused goes."""
        assert self.build, "a near miss that cannot be written down has no edit"
        draft = Draft(self.site.facts.model, self.root)
        self.build(draft)
        return draft.finish()
