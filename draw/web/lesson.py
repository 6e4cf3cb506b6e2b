"""A lesson as one page. Each step is run on its model while the page is written."""

from collections.abc import Iterable, Iterator
from contextlib import closing, suppress

from ...graph.analysis.what_if import FactsAfterEdit
from ...graph.errors import UserError
from ...graph.ir import ops
from ...passes.toml_rules.syntax import RuleText, parse_law
from ...session.check.worker import Worker
from ...session.session import Session
from ...teach.arithmetic import conv_notes
from ...teach.counterexample import force_here
from ...teach.lesson import Lesson, Step, first_match, run_passes
from ...teach.pytorch import in_pytorch
from ..proof import proof_line
from ..section import Section
from ..subgraphs import Subgraphs
from ..worked import Worked
from .explanation import section_html
from .figure import figure_html
from .graph import graph_html
from .markup import Html, joined, page, tag
from .maths import maths_html, prose_html
from .question import question_html

_DOING = {"apply": "Apply the rewrite", "force": "Force the rewrite", "run": "Run the passes"}


def lesson_page(lesson: Lesson) -> str:
    with closing(Worker()) as worker:
        steps = [_step(step, Session(step.stage.model(), step.rules(), worker=worker)) for step in lesson.steps]
    return page(lesson.title, tag("button", "Show all answers", class_="reveal"), tag("div", *steps, class_="steps"))


def _step(step: Step, session: Session) -> Html:
    shown = [*_shown(step, session)]
    if step.question:
        about = "" if step.figure else _graph(session, shapes=False)
        parts = [about, question_html(step.question, *shown, _done(step, session))]
    else:
        picture = figure_html(step.figure) if step.figure else "" if shown else _graph(session)
        parts = [picture, *shown, _done(step, session)]
    return tag("section", tag("h2", step.heading), prose_html(step.text), *parts)


def _shown(step: Step, session: Session) -> Iterator[Html]:
    """What the tab that the step names would show, where the step's picture or action does not."""
    match = first_match(session)
    nodes = sorted(match.site.nodes) if match else session.model.main.sorted_nodes()
    if step.show == "taps" and not step.figure:
        with suppress(UserError):
            yield figure_html(step.stage.figure("taps", session))
    elif step.show == "pytorch":
        sides = {"before": in_pytorch(nodes, session.shown)}
        if match and match.is_sound:
            sides["after"] = in_pytorch((edit := match.edit()).new_nodes, FactsAfterEdit(session.shown, edit))
        yield _code(line for side, code in sides.items() for line in (f"# {side}", *code))
    elif step.show == "node":
        yield from [maths_html(conv_notes(session.facts, node)) for node in nodes if node.op in ops.CONVS][:1]
    elif step.show in ("preview", "maths") and match and not step.do:
        yield section_html(Section.of(session, match, ""), with_figure=False)


def _done(step: Step, session: Session) -> Html:
    if step.rule:
        return _rule(step.rule, step.hint, session)
    if step.do == "run":
        run_passes(session)
        result = _graph(session)
    elif step.do and (match := first_match(session)):
        forced = step.do == "force"
        result = section_html(Section.of(session, match, "", force_here if forced else None), with_figure=forced)
    else:
        return Html()
    return tag("details", tag("summary", _DOING[step.do]), result, class_="action")


def _rule(rule: RuleText, hint: str, session: Session) -> Html:
    """A page has no prover, so it shows the verdict on the rule as it is given."""
    proof = session.worker.prover.prove(law := parse_law(rule))
    lines = [f"before  {rule.before}", f"after   {rule.after}", *(f"if      {each}" for each in rule.conditions)]
    return joined(
        _code(lines),
        tag("p", proof_line(proof).plain),
        figure_html(Worked(law, proof.counterexample).figure()) if proof.counterexample else "",
        tag("details", tag("summary", "A hint"), prose_html(hint)) if hint else "",
        prose_html("To have your answer proved, type it into `graphedit prove --edit`."),
    )


def _code(lines: Iterable[str]) -> Html:
    return tag("pre", *(joined(line, Html("\n")) for line in lines))


def _graph(session: Session, shapes: bool = True) -> Html:
    styles = Subgraphs.of(session.model.main.sorted_nodes(), session.shown, None).beside
    return tag("figure", tag("div", graph_html(styles[0 if shapes else -1].pictures[0]), class_="parts"))
