"""Opening the screen."""

import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from textual.screen import Screen

from ..graph.errors import UserError
from ..tui.app import GraphEdit
from ..tui.screens.editor import Editor, Options
from .arguments import parse_shapes


def edit(
    model: Path | None,
    output: Path | None = None,
    target: str = "",
    shapes: Iterable[str] = (),
    plugins: Iterable[Path] = (),
) -> int:
    options = Options(output, parse_shapes(shapes), tuple(plugins), target)
    if model:
        return run_screen(lambda: Editor(model, options))
    from ..tui.screens.start import Start  # brings in the lessons and every pass

    return run_screen(lambda: Start(options))


def edit_rule(name: str, plugins: Sequence[Path]) -> int:
    from ..graph.io.typed_text import advice
    from ..passes.toml_rules.file import RuleFile
    from ..teach.rules_to_mend import TO_MEND
    from ..tui.screens.rule_editor import RuleEditor

    if len(plugins) > 1 or any(path.suffix.lower() != ".toml" for path in plugins):
        raise UserError("--edit opens one file of rules; give one --plugin that ends in .toml, or none.")
    file = RuleFile.at(plugins[0]) if plugins else None
    rules = [*(file.rules if file else ()), *TO_MEND]
    if (rule := next((each for each in rules if name in ("", each.name)), None)) is None:
        raise UserError(f'There is no rule "{name}" to edit{advice(name, [each.name for each in rules])}.')
    return run_screen(lambda: RuleEditor(file, rule))


def run_screen(first: Callable[[], Screen[str | None]]) -> int:
    if not sys.stdout.isatty():
        raise UserError("The output is not a terminal, so there is no screen to open; see `graphedit --help`.")
    app = GraphEdit(first)
    if failure := app.run():
        raise UserError(failure)
    return app.return_code or 0
