"""The place where a rule is tried. The rule reads the model through it, and tells it what it found."""

from collections.abc import Mapping

from ...graph.analysis.facts import Facts
from ...graph.analysis.sizes import Array
from ...graph.analysis.tracked_graph import TrackedGraph
from ...graph.ir.parts import Node, Tensor
from ...graph.views.conv import Conv
from ...maths.law import Law
from ...maths.term import Term, symbol
from .notes import Condition, Derivation, Note, Remark


class Unmet(Exception):
    """A condition failed without which the rule cannot even go on."""


class Site(TrackedGraph):
    def __init__(self, facts: Facts, shown: Facts, root: Node, replaced: Mapping[Tensor, Array] | None = None) -> None:
        super().__init__(facts, root.scope, replaced)
        self.root = root
        self._shown = shown
        self.nodes: list[Node] = []
        self.conditions: list[Condition] = []
        self.notes: list[Note] = []
        self.laws: list[Law] = []
        """Those that the rule has applied here."""

    @property
    def has_shown_sizes(self) -> bool:
        return self._shown is not self.facts

    @property
    def shown(self) -> TrackedGraph:
        """With the sizes that the user gave for display. For explaining only: no rewrite may depend on them."""
        return TrackedGraph(self._shown, self.scope, reads=self.reads)

    def conv(self) -> Conv:
        return Conv(self, self.root)

    def involve(self, *nodes: Node) -> None:
        """Name the nodes that the rule is about. From here on, a refusal is a near miss."""
        self.nodes += nodes

    def require(self, claim: str, holds: bool, found: str, why: str, unblock: str = "", quiet: bool = False) -> None:
        """The rewrite is wrong unless this holds. The rule goes on either way, so that all conditions are listed.

        A `quiet` condition is about something rare, and is listed only where it fails.
        """
        if not (quiet and holds):
            self.conditions.append(Condition(claim, holds, found, why, unblock))

    def need(self, claim: str, holds: bool, found: str, why: str, unblock: str = "", quiet: bool = False) -> None:
        """The rewrite cannot even be written down unless this holds."""
        self.require(claim, holds, found, why, unblock, quiet)
        if not holds:
            raise Unmet

    def prefer(self, claim: str, holds: bool, found: str, why: str, quiet: bool = False) -> None:
        """The rewrite is right either way, but unless this holds it has to be asked for."""
        if not (quiet and holds):
            self.conditions.append(Condition(claim, holds, found, why, waivable=True))

    def because(self, found: str, why: str) -> None:
        """Why the rewrite is right, where the pattern alone makes it so and nothing is left that could fail."""
        self.remark("why", "", f"{found[:1].upper()}{found[1:]}. {why}")

    def derive(self, topic: str, what: str, name: str, term: Term, remark: str = "") -> Term:
        """Show the working, and return the result under its name."""
        self.notes.append(Derivation(topic, what, name, term, remark))
        return symbol(name, term.value)

    def remark(self, topic: str, what: str, text: str) -> None:
        self.notes.append(Remark(topic, what, text))
