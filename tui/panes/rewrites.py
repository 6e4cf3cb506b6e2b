"""The passes, each with its matches and near misses."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sized
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.message import Message

from ...draw import palette
from ...draw.text import plain, printable, tail
from ...graph.ir.parts import Node
from ..state.snapshot import Snapshot
from ..widgets.rows import Row, Rows, fixed

if TYPE_CHECKING:
    from ...passes.kit.rule import Match, Rule
    from ...session.index import Found

EMPTY, ON_REQUEST, VIOLATIONS = "empty", "on request", "violations"
PAGE = 50
"""Matches."""


class Place(NamedTuple):
    rule: Rule
    root: Node | None = None
    """None for the heading of the pass."""


class More(NamedTuple):
    """Matches that are not listed yet."""

    rule: Rule
    nearest: Node
    is_above: bool
    pages: range
    """Those to list, so as to have the next of them."""


class Rewrites(Rows):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("left,h,right,l,space", "choose", show=False)]

    @dataclass
    class Selected(Message):
        place: Place

    @dataclass
    class Pointed(Message):
        node: Node

    def __init__(self) -> None:
        super().__init__(id="rewrites")
        self.entitle("Rewrites")
        self._snapshot: Snapshot | None = None
        self._open: set[Place | str] = set()
        self._selected: Place | None = None
        self._asked: set[Place] = set()
        self._pages: dict[Rule, range] = {}
        """Those that scrolling has reached, since the selection last moved."""

    def show(self, snapshot: Snapshot) -> None:
        had_none = self._snapshot is not None and self._snapshot.selected is None
        self._snapshot, match = snapshot, snapshot.selected
        selected = Place(match.rule, match.root) if match else None
        is_back = had_none and all(row.key != selected for row in self.rows)  # as when a whole pass is undone
        is_other = selected != self._selected or is_back
        moved = selected and is_other and not (self.has_focus and self.key == Place(selected.rule))
        if selected and moved:
            self._pages.clear()
            heading = Place(selected.rule)
            stays_in_pass = self._selected and self._selected.rule is selected.rule and heading in self._open
            if not stays_in_pass:
                self._open = {each for each in self._open if isinstance(each, str)} | {heading}
        self._selected = selected or self._selected
        self.entitle("Rewrites", "searching…" if snapshot.searching else "")
        # Keys may be ahead of the session, and then its answer to an earlier one must not pull the cursor back.
        is_answer = selected in self._asked
        if (moved and not is_answer) or selected == self.key:
            self._asked.clear()
        self.fill(list(self._rows(snapshot)), selected if moved and not is_answer else None)

    def scroll_to_row(self, top: int) -> None:
        """A row that stands for more matches gives way to them as it comes into view."""
        super().scroll_to_row(top)
        in_view = self.rows[self.top : self.top + self.size.height]
        if more := next((row.key for row in in_view if isinstance(row.key, More)), None):
            top, length = self.top, len(self.rows)
            self._pages[more.rule] = more.pages
            self._refill()
            super().scroll_to_row(top + (len(self.rows) - length) * more.is_above)

    def on_resize(self) -> None:
        self._refill()

    def on_rows_moved(self, event: Rows.Moved) -> None:
        event.stop()
        key: Any = Place(event.key.rule, event.key.nearest) if isinstance(event.key, More) else event.key
        if isinstance(key, Place):
            if key.root and key == event.key:
                self._asked.add(key)
            self.post_message(self.Selected(key))
        elif not isinstance(key, str):  # a violation
            self.post_message(self.Pointed(key.node))

    def on_rows_chosen(self, event: Rows.Chosen) -> None:
        event.stop()
        if isinstance(event.key, str) or (isinstance(event.key, Place) and not event.key.root):
            self._open ^= {event.key}
            self._refill()

    def _refill(self) -> None:
        if self._snapshot:
            self.fill(list(self._rows(self._snapshot)))

    def _rows(self, snapshot: Snapshot) -> Iterator[Row]:
        if snapshot.target:
            title, count = "compiler's faults " if snapshot.compiled else "violations ", _count(snapshot.violations)
            yield fixed(VIOLATIONS, Text.assemble(self._arrow(VIOLATIONS), (title, palette.STRONG), count))
            for violation in (snapshot.violations or ()) if VIOLATIONS in self._open else ():
                yield Row(
                    violation, partial(_place, Text(f"  {palette.VIOLATION} ", palette.BAD), violation.node.label)
                )
                yield from self._reason(f"{violation.limit}: {violation.found}", self.key == violation)
        purpose = next(rule.purpose for rule in snapshot.listing)  # the first group needs no heading
        waiting = [rule for rule, found in snapshot.listing.items() if rule.on_request and not found.matches]
        for rule, found in snapshot.listing.items():
            if not found.matches:
                continue
            if rule.purpose != purpose:
                yield fixed(None, Text(f"  {(purpose := rule.purpose)}", f"italic {palette.QUIET}"))
            heading = self._arrow(Place(rule)) + rule.name
            yield Row(
                Place(rule), partial(_heading, heading, len(found.matches) - found.near_misses, found.near_misses)
            )
            if Place(rule) in self._open:
                yield from self._matches(rule, found, snapshot.selected)
        searched = (rule for rule, found in snapshot.listing.items() if found.complete and not found.matches)
        empty = [rule for rule in searched if rule not in waiting]
        for key, rules, words in ((ON_REQUEST, waiting, "on request"), (EMPTY, empty, "with no match")):
            if rules:
                yield fixed(key, Text(f"{self._arrow(key)}{len(rules)} {words}", palette.QUIET))
            for rule in rules if key in self._open else ():
                yield fixed(Place(rule) if key == ON_REQUEST else None, plain(f"   {rule.name}", palette.QUIET))

    def _matches(self, rule: Rule, found: Found, selected: Match | None) -> Iterator[Row]:
        """A few pages around the selected one, so that a step costs the same however many there are."""
        matches = found.matches
        root = self._selected.root if self._selected and self._selected.rule is rule else None
        page = found.position(root) // PAGE if root else 0
        pages = self._pages.get(rule, range(max(page - 1, 0), page + 2))
        start, stop = min(pages.start * PAGE, len(matches)), pages.stop * PAGE
        if start:
            more = More(rule, matches[start - 1].root, True, range(pages.start - 1, pages.stop))
            yield fixed(more, Text(f"  … {start:,} above", palette.QUIET))
        for match in matches[start:stop]:
            yield Row(Place(rule, match.root), partial(_match, match.at, bool(match.failed), match is selected))
            if match.failed:
                yield from self._reason(match.reason, match is selected)
        if stop < len(matches):
            more = More(rule, matches[stop].root, False, range(pages.start, pages.stop + 1))
            yield fixed(more, Text(f"  … {len(matches) - stop:,} more", palette.QUIET))

    def _arrow(self, key: Place | str) -> str:
        return "▾ " if key in self._open else "▸ "

    def _reason(self, reason: str, whole: bool) -> Iterator[Row]:
        lines = textwrap.wrap(printable(reason), max(self.size.width - 5, 10))[:3] if whole else [printable(reason)]
        return (fixed(None, Text(f"    {line}", palette.QUIET)) for line in lines)


def _count(violations: Sized | None) -> Text:
    if violations is None:
        return Text("…", palette.QUIET)
    return Text(str(len(violations)), f"bold {palette.BAD}" if violations else palette.GOOD)


@lru_cache(maxsize=256)
def _heading(title: str, usable: int, near: int, width: int) -> Text:
    counts = Text.assemble(
        (f" {usable or ''}", f"bold {palette.ACCENT}"),
        (f" {palette.NEAR_MISS}{near}" if near else "", palette.CAUTION),
    )
    name = plain(title, palette.STRONG if usable else "")
    name.truncate(width - counts.cell_len, overflow="ellipsis", pad=True)
    return Text.assemble(name, counts)


@lru_cache(maxsize=256)
def _match(at: str, failed: bool, chosen: bool, width: int) -> Text:
    sign = Text(palette.NEAR_MISS, palette.CAUTION) if failed else Text(palette.MATCH, palette.ACCENT)
    return _place(Text.assemble(" ▸" if chosen else "  ", sign, " "), at, width)


def _place(lead: Text, name: str, width: int) -> Text:
    return Text.assemble(lead, tail(name, max(width - lead.cell_len, 4)))
