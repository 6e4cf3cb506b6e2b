"""Running passes or a recipe on a file. Recipes and targets are imported only when they are asked for."""

from collections.abc import Callable, Sequence
from pathlib import Path

from rich.text import Text

from ..draw import palette
from ..draw.text import counted, plain
from ..graph.errors import UserError
from ..session.check.verdict import Outcome, Verdict
from ..session.check.worker import Worker
from ..session.history import Change
from ..session.index import Progress
from ..session.passes import Pass, passes_named
from ..session.rejected import Misfit, ModelRejected, StepRejected
from ..session.session import Session
from .opening import Conversions, open_session, search
from .terminal import Output, print_json, progress_bar
from .writing import outcome_counts, print_not_written, print_whole_model, unchecked_line, whole_model_json, write


def apply(
    model: Path,
    out: Path,
    names: str,
    recipe: Path | None,
    at: str | None,
    verify: bool,
    strict: bool,
    as_json: bool,
    conversions: Conversions,
    target: str,
    plugins: Sequence[Path],
    worker: Worker,
) -> int:
    if not (names or recipe or conversions) or (names and recipe) or (at and not names):
        raise UserError("Say what to apply: -p PASSES, perhaps with --at, or --recipe FILE, --static or --opset.")
    if strict and not verify:
        raise UserError("--strict wants every step checked and --no-verify none; leave one out.")
    replay = _recipe(recipe) if recipe else None
    with open_session(model, conversions.shapes, verify, plugins, worker) as session:
        if target:
            from ..session.set_target import set_target

            set_target(session, target)
        passes = passes_named(names, session.rules) if names else []
        if at and sum(len(each.rules) for each in passes) > 1:
            raise UserError("--at means one step, so it takes one pass.")
        failure, rejected, whole = "", list[Change](), None
        try:
            if replay:
                with progress_bar("replaying") as progress:
                    replay(session, progress)
            # Passes write for the opset and sizes that they find. But a node given by name may not outlast those.
            if not at:
                conversions.apply(session)
            for each in passes:
                _run(session, each, at)
            if at:
                conversions.apply(session)
            session.settle()
            if strict and (unchecked := _unchecked(_changes(session))):
                raise Misfit(f"{unchecked[0].rule} at {unchecked[0].at} was {unchecked[0].check.result()}.")
            whole = write(session, out)
        except StepRejected as error:
            failure, rejected = error.finding, [error.change]
        except ModelRejected as error:
            failure, whole = error.finding, error.verdict
        except Misfit as error:
            failure = str(error)
        if failure:
            print_not_written(failure)
        else:
            conversions.warn_if_not_static(session)
        if as_json:
            _report_json(_changes(session) + rejected, None if failure else out, whole)
        elif not failure:
            _report(session, passes, verify, out, whole)
    return int(bool(failure))


def _recipe(path: Path) -> Callable[[Session, Progress], None]:
    """It is read before the model is, so that a mistake in it shows at once."""
    from ..session.recipe import read_recipe, replay

    actions = read_recipe(path)
    return lambda session, progress: replay(session, actions, progress)


def _run(session: Session, named: Pass, at: str | None) -> None:
    if at is not None:
        search(session, named.rules[0])
    with progress_bar(f"applying {named.name}") as progress:
        if at is None:
            session.apply_all(named, progress)
        elif (match := session.match_at(named.rules[0], at)).is_sound:
            session.apply(match)
        else:
            raise Misfit(f"{named.name} does not apply at {match.at}: {match.reason}.")
    with progress_bar(f"checking {named.name}") as progress:
        session.settle(progress=progress)


def _changes(session: Session) -> list[Change]:
    return [change for step in session.history.applied for change in step.changes]


def _unchecked(changes: list[Change]) -> list[Change]:
    """A hand edit is not meant to keep the behaviour, so it does not count."""
    return [change for change in changes if not change.effect and change.check.result().outcome == Outcome.UNCHECKED]


def _report(session: Session, passes: Sequence[Pass], verify: bool, out: Path, whole: Verdict | None) -> None:
    output, changes = Output(), _changes(session)
    asked = {each.name: each.rules[0] for each in passes if len(each.rules) == 1}
    names = list(dict.fromkeys([*asked, *(change.rule for change in changes)]))
    for name in names:
        own = [change for change in changes if change.rule == name]
        line = Text.assemble(plain(name.ljust(max(map(len, names))), palette.STRONG), f"  {counted(len(own), 'step')}")
        line.append(outcome_counts(change for change in own if not change.effect))
        for effect in dict.fromkeys(filter(None, (change.effect for change in own))):
            line.append(f"  {palette.HAND_EDITS[effect]} {effect}", palette.CAUTION)
        if name in asked and (near := sum(bool(match.failed) for match in session.matches(asked[name]))):
            line.append(f"  {palette.NEAR_MISS} {counted(near, 'near miss', 'near misses')} left", palette.QUIET)
        output.say(line)
    if verify:
        output.say(*map(unchecked_line, _unchecked(changes)))
    print_whole_model(whole)
    output.say(f"Wrote {out}")


def _report_json(changes: list[Change], out: Path | None, whole: Verdict | None) -> None:
    verdicts = [change.check.result() for change in changes]
    steps = [
        {"pass": change.rule, "at": change.at, "verdict": verdict.outcome.value, "detail": verdict.detail}
        for change, verdict in zip(changes, verdicts, strict=True)
    ]
    print_json(
        {"output": out and str(out), "steps": steps, "unchecked": len(_unchecked(changes)), **whole_model_json(whole)}
    )
