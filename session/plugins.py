"""Rules from a user's own file."""

import runpy
import traceback
from collections.abc import Generator, Iterable
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ..graph.build.draft import Draft
from ..graph.errors import InvalidGraph, Undecided, UserError
from ..passes.catalogue import RULES
from ..passes.kit.rule import Build, Match, Rule
from ..passes.kit.site import Site, Unmet

_RUNS = "the plugin runs"


class _Fault(UserError):
    pass


def with_plugins(paths: Iterable[Path]) -> list[Rule]:
    """Our rules, then those of each file. TOML is only parsed. Python runs, with the user's rights."""
    rules = list(RULES)
    for path in paths:
        if not path.is_file():
            raise UserError(f"The plugin {path} is not a file; check the path.")
        for rule in _toml_rules(path) if path.suffix.lower() == ".toml" else _python_rules(path):
            if rule.name == "tidy" or any(rule.name == other.name for other in rules):
                raise UserError(f'The plugin {path} has a rule "{rule.name}", and that name is taken; rename it.')
            rules.append(_guarded(rule, path))
    return rules


def _toml_rules(path: Path) -> list[Rule]:
    from ..passes.toml_rules.file import read_laws
    from ..passes.toml_rules.rule import rule_of

    return [rule_of(law) for law in read_laws(path)]


def _python_rules(path: Path) -> list[Rule]:
    with _blaming(path):
        names = runpy.run_path(str(path))
    if not (found := [value for value in names.values() if isinstance(value, Rule) and value not in RULES]):
        raise UserError(f"The plugin {path} has no rule; mark a function with @rewrite.")
    return found


def require_no_fault(matches: Iterable[Match]) -> None:
    """A whole pass must not look complete when its plugin has failed somewhere."""
    for match in matches:
        if match.failed and match.failed[-1].claim == _RUNS:
            raise UserError(f"{match.failed[-1].found}. That was at {match.at}.")


def _guarded(rule: Rule, path: Path) -> Rule:
    def body(site: Site) -> Build | None:
        try:
            with _blaming(path):
                build = rule.body(site)
        except _Fault as fault:  # a near miss here, so that the search goes on
            site.involve(site.root)
            site.require(_RUNS, False, str(fault).rstrip("."), "A rule that raises an exception has decided nothing.")
            raise Unmet from None
        if build is None:
            return None
        if not site.nodes:
            site.involve(site.root)

        def guarded_build(draft: Draft) -> None:
            with _blaming(path):
                build(draft)

        return guarded_build

    body.__doc__ = rule.body.__doc__
    return replace(rule, body=body)


@contextmanager
def _blaming(path: Path) -> Generator[None]:
    """A fault in a plugin is its author's to mend, so it is reported by file and line."""
    try:
        yield
    except (Unmet, Undecided, InvalidGraph, UserError):
        raise
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        line = lines[-1] if lines else getattr(error, "lineno", "?")
        raise _Fault(f"The plugin {path} failed at line {line}: {type(error).__name__}: {error}.") from None
