from shelf import TOUR

from graphedit.tui.screens.editor import Editor, Options


def editor(path=TOUR, **options):
    return lambda: Editor(path, Options(**options))
