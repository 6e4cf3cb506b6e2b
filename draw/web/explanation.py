"""What `explain` says about a match, on a page or in a notebook."""

from collections.abc import Sequence

from ...passes.kit.notes import Condition
from ...passes.kit.rule import Match
from ...session.session import Session
from ..section import Section
from ..subgraphs import Subgraphs
from .figure import figure_html
from .graph import graph_html
from .markup import Html, fragment, joined, page, tag
from .maths import maths_html


def explanations_page(sections: Sequence[Section]) -> str:
    parts = (tag("section", tag("h2", section.title), section_html(section)) for section in sections)
    return page(sections[0].title if len(sections) == 1 else f"{len(sections)} rewrites", *parts)


def notebook_html(session: Session, match: Match, revision: object, verdict: str | None) -> str:
    """Once the model has changed, the graphs and taps can no longer be drawn, and the rest still stands."""
    title = f"{match.rule.name} at {match.at}"
    if session.revision == revision:
        return str(fragment(tag("h2", title), section_html(Section.of(session, match, title))))
    rest = _conditions(match.site.conditions), maths_html(match.site.notes), tag("p", verdict or match.reason)
    return str(fragment(tag("h2", title), *rest))


def section_html(section: Section, with_figure: bool = True) -> Html:
    graphs, figure = section.graphs(), section.figure() if with_figure else None
    return joined(
        tag("p", section.identity, class_="identity"),
        _graphs(graphs),
        _conditions(section.conditions),
        maths_html(section.notes),
        figure_html(figure) if figure else "",
        tag("div", *(tag("p", line.plain) for line in section.closing), class_="closing"),
    )


def _graphs(graphs: Subgraphs) -> Html:
    before, *after = graphs.beside[0].pictures
    parts = [graph_html(before, "before" if after else "found")]
    parts += [part for picture in after for part in (tag("span", "⇒", class_="sign"), graph_html(picture, "after"))]
    return tag("figure", tag("div", *parts, class_="parts"))


def _conditions(conditions: Sequence[Condition]) -> Html:
    def item(condition: Condition) -> Html:
        unblock = f" → {condition.unblock}" if condition.unblock and not condition.holds else ""
        why = tag("small", condition.why + unblock)
        found = tag("span", f" · {condition.found}", class_="found")
        return tag("li", condition.claim, found, why, class_="holds" if condition.holds else "fails")

    return tag("ul", *map(item, conditions), class_="conditions")
