"""The lessons, practice and the playground."""

from collections.abc import Iterable
from pathlib import Path

from rich.table import Table
from rich.text import Text

from ..draw import palette
from ..draw.web.lesson import lesson_page
from ..graph.errors import UserError
from ..session.plugins import with_plugins
from ..teach.exercises.topics import TOPICS, topics_named
from ..teach.lesson_file import lesson_titles, open_lesson
from ..teach.progress import Progress
from ..teach.scenes import SCENES
from ..tui.screens.editor import Options
from ..tui.screens.lesson import LessonScreen
from ..tui.screens.playground import Playground
from ..tui.screens.practice import Practice
from ..tui.screens.start import Start
from .screen import run_screen
from .terminal import Output, write_text


def learn(name: str, as_list: bool, scene: str, practice: bool, out: Path | None, plugins: Iterable[Path]) -> int:
    if as_list:
        return _list()
    known = with_plugins(plugins)
    if out:
        if not name or out.suffix.lower() not in (".html", ".htm"):
            raise UserError("A page is written of one lesson, as in `graphedit learn fuse-pad -o lesson.html`.")
        write_text(out, lesson_page(open_lesson(name, known)))
        return 0
    if practice:
        chosen = topics_named(name)
        return run_screen(lambda: Practice(chosen))
    if scene and scene not in SCENES:
        raise UserError(f'The playground has no scene "{scene}"; it has {", ".join(SCENES)}.')
    if scene:
        return run_screen(lambda: Playground(scene, known))
    if name:
        lesson = open_lesson(name, known)
        return run_screen(lambda: LessonScreen(lesson))
    return run_screen(lambda: Start(Options(plugins=tuple(plugins)), lessons_only=True))


def _list() -> int:
    progress, table = Progress.load(), Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True)
    rows = [(name, title, progress.of_lesson(name)) for name, title in lesson_titles().items()]
    rows += [(f"--practice {name}", topic.about, progress.of_topic(name)) for name, topic in TOPICS.items()]
    rows += [(f"--playground {name}", scene.about, "") for name, scene in SCENES.items()]
    for argument, about, done in rows:
        table.add_row(Text(argument, palette.STRONG), about, Text(done, palette.GOOD))
    Output().print(table)
    return 0
