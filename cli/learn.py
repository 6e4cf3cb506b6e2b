"""The lessons and the playground."""

from rich.table import Table
from rich.text import Text

from ..draw import palette
from ..graph.errors import UserError
from ..teach.lesson_file import lesson_titles, open_lesson
from ..teach.scenes import SCENES
from ..tui.screens.editor import Options
from ..tui.screens.lesson import LessonScreen
from ..tui.screens.playground import Playground
from ..tui.screens.start import Start
from .screen import run_screen
from .terminal import Output


def learn(name: str, as_list: bool, scene: str) -> int:
    if as_list:
        table = Table.grid(padding=(0, 2))
        scenes = {f"--playground {name}": each.about for name, each in SCENES.items()}
        for argument, about in (lesson_titles() | scenes).items():
            table.add_row(Text(argument, palette.STRONG), about)
        Output().print(table)
        return 0
    if scene and scene not in SCENES:
        raise UserError(f'The playground has no scene "{scene}"; it has {", ".join(SCENES)}.')
    if scene:
        return run_screen(lambda: Playground(scene))
    if name:
        lesson = open_lesson(name)
        return run_screen(lambda: LessonScreen(lesson))
    return run_screen(lambda: Start(Options(), lessons_only=True))
