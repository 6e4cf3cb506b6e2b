"""One line of tabs."""

from collections.abc import Sequence
from dataclasses import dataclass

from rich.style import Style
from rich.text import Text
from textual import events
from textual.message import Message
from textual.widget import Widget

from ...draw import palette

TITLES = {"pytorch": "PyTorch"}


class TabBar(Widget):
    @dataclass
    class Picked(Message):
        name: str

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__()
        self.names = names
        self.active = names[0]

    @property
    def titles(self) -> list[str]:
        return [TITLES.get(name, name.title()) for name in self.names]

    def render(self) -> Text:
        titles = self.titles
        roomy = sum(len(title) + 4 for title in titles) <= self.size.width + 2
        titles = titles if roomy else [title.removeprefix("Py") for title in titles]
        while sum(len(title) + 2 for title in titles) > self.size.width + 1 and max(map(len, titles)) > 1:
            longest = max(reversed(range(len(titles))), key=lambda index: len(titles[index]))
            titles[longest] = titles[longest][:-1]
        tabs: list[Text] = []
        for number, (name, shown) in enumerate(zip(self.names, titles, strict=True), 1):
            style = Style.parse(f"bold underline {palette.ACCENT}" if name == self.active else "")
            sign = f"{number} " if roomy else str(number)
            tabs.append(Text.assemble((sign, palette.QUIET), (shown, style), meta={"tab": name}))
        return Text("  " if roomy else " ", no_wrap=True).join(tabs)

    def on_click(self, event: events.Click) -> None:
        if name := event.style.meta.get("tab"):
            self.post_message(self.Picked(name))
