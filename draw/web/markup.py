"""HTML in which text stays text: a string is escaped unless it is `Html`, which only our own code makes."""

import html
from functools import cache
from pathlib import Path

from ..text import printable

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:"


class Html(str):
    """Markup."""


def tag(name: str, /, *children: str, **attributes: object) -> Html:
    """`class_` is `class`, and `data_n` is `data-n`. An attribute that is None is left out."""
    given = {key.rstrip("_").replace("_", "-"): value for key, value in attributes.items()}
    written = "".join(f' {key}="{html.escape(str(value))}"' for key, value in given.items() if value is not None)
    return Html(f"<{name}{written}>" + ("" if name in ("input", "meta", "link") else f"{joined(*children)}</{name}>"))


def joined(*parts: str) -> Html:
    return Html("".join(part if isinstance(part, Html) else html.escape(printable(part)) for part in parts))


def page(title: str, *body: str) -> str:
    head = [
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        Html('<meta name="viewport" content="width=device-width, initial-scale=1">'),
        tag("title", title),
        tag("link", rel="icon", href="data:,"),
    ]
    content = tag("body", fragment(tag("h1", title), *body, whole=True), style="margin: 0")
    return f"<!doctype html>\n{tag('html', tag('head', *head), content, lang='en')}\n"


def fragment(*body: str, whole: bool = False) -> Html:
    """Its style reaches nothing outside it, so it can stand in a notebook."""
    content = tag("main" if whole else "div", *body, class_="graphedit")
    return joined(tag("style", _asset("page.css")), content, tag("script", _asset("page.js")))


@cache
def _asset(name: str) -> Html:
    return Html(Path(__file__).with_name(name).read_text("utf-8"))
