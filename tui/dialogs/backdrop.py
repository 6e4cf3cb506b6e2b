"""The screen behind a dialog, dimmed. Textual would work that out for each cell in each frame, in about 20 ms."""

from functools import cache
from typing import Any

from rich.segment import Segment
from rich.style import Style
from textual.renderables.background_screen import BackgroundScreen
from textual.screen import Screen
from textual.strip import Strip


def backdrop(dialog: Screen[Any]) -> list[Strip]:
    stack, tint, filters = dialog.app.screen_stack, dialog.styles.background, dialog.get_line_filters()
    behind = stack[stack.index(dialog) - 1] if dialog in stack else stack[-1]

    @cache
    def dimmed(style: Style | None) -> Style | None:
        segments = list(BackgroundScreen.process_segments([Segment(" ", style)], tint))
        for each in filters:
            segments = each.apply(segments, tint)
        return segments[0].style

    width, height = dialog.outer_size
    strips = behind._compositor.render_strips()  # pyright: ignore[reportPrivateUsage]
    strips = [Strip([Segment(text, dimmed(style)) for text, style, _ in each], each.cell_length) for each in strips]
    return [each.adjust_cell_length(width) for each in (*strips, *[Strip.blank(width)] * height)[:height]]
