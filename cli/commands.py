"""The commands. Each imports what it needs when it runs, so that --help and --version are instant."""

import difflib
import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

from cyclopts import App, CycloptsError, MissingArgumentError, Parameter

from ..graph.errors import UserError


def _version() -> str:
    from importlib.metadata import version

    return f"graphedit {version('graphedit')}"


app = App(
    name="graphedit",
    help="See, understand and apply convolution rewrites on ONNX models.",
    version=_version,
    default_parameter=Parameter(negative=(), show_default=False),
    result_action="return_value",
)

ModelFile = Annotated[Path, Parameter(help="An ONNX file.")]
Passes = Annotated[str, Parameter(name=["--passes", "-p"], help="Passes, separated by commas.")]
Output = Annotated[Path, Parameter(name=["--output", "-o"], help="Where to save.")]
At = Annotated[str | None, Parameter(help="Only at this node, by its name or its output's.", allow_leading_hyphen=True)]
Target = Annotated[str, Parameter(help="qnn-htp, tosa, tosa-spec, tensorrt-dla, ti-tidl, or a TOML file.")]
Compile = Annotated[bool, Parameter(help="Let the target's real compiler judge, in place of its limits.")]
TimeLimit = Annotated[float | None, Parameter(help="Seconds for each compilation; 300 if left out.")]
Plugin = Annotated[tuple[Path, ...], Parameter(help="A TOML or Python file with rules of your own. Repeatable.")]
Json = Annotated[bool, Parameter(help="Print JSON.")]
NoVerify = Annotated[bool, Parameter(help="Check neither the steps nor the whole model.")]
Shape = Annotated[
    tuple[str, ...], Parameter(help="NAME=1,3,224,224: an input's sizes. Only --static writes them. Repeatable.")
]
Static = Annotated[bool, Parameter(help="Fix the sizes that --shape gives, and fold away what computes sizes.")]
Opset = Annotated[int | None, Parameter(help="Convert to this opset.")]


@app.default
def edit(
    model: Annotated[Path | None, Parameter(help="An ONNX file. Without one, choose a sample or a lesson.")] = None,
    /,
    *,
    output: Annotated[Path | None, Parameter(name=["--output", "-o"], help="Where `s` saves, without asking.")] = None,
    target: Annotated[str, Parameter(help="Mark what this target rejects, and offer the repairs.")] = "",
    shape: Shape = (),
    plugin: Plugin = (),
) -> int:
    """Open a model in the terminal."""
    if model and not sys.stdout.isatty():
        return show(model, target=target, shape=shape)
    from .screen import edit

    return edit(model, output, target, shape, plugin)


@app.command(sort_key=0)
def show(
    model: ModelFile,
    /,
    *,
    overview: Annotated[bool, Parameter(help="Fold the graph into its blocks, with what each costs.")] = False,
    target: Annotated[str, Parameter(help="Mark what this target rejects.")] = "",
    shape: Shape = (),
) -> int:
    """Print the summary and the graph. With --overview, a whole model at a glance."""
    if overview or target:
        from .look import show_findings

        return show_findings(model, shape, overview, target)
    from .show import show

    return show(model, shape)


@app.command(sort_key=1)
def passes(*, json: Json = False, plugin: Plugin = ()) -> int:
    """List the passes."""
    from .look import passes

    return passes(json, plugin)


@app.command(sort_key=2)
def matches(
    model: ModelFile, /, *, passes: Passes = "", json: Json = False, shape: Shape = (), plugin: Plugin = ()
) -> int:
    """List where passes match, and where they nearly do."""
    from .look import matches

    return matches(model, passes, json, shape, plugin)


@app.command(sort_key=3)
def explain(
    model: ModelFile,
    /,
    *,
    passes: Passes,
    at: At = None,
    force: Annotated[bool, Parameter(help="Build near misses anyway, and show an input on which they fail.")] = False,
    output: Annotated[
        Path | None, Parameter(name=["--output", "-o"], help="A .md, .svg or .html file to write.")
    ] = None,
    shape: Shape = (),
    plugin: Plugin = (),
) -> int:
    """Print the preview: subgraphs, conditions, maths and verdict."""
    from .explain import explain

    return explain(model, passes, at, force, output, shape, plugin)


@app.command(sort_key=4)
def apply(
    model: ModelFile,
    /,
    *,
    output: Output,
    passes: Passes = "",
    recipe: Annotated[Path | None, Parameter(help="Take the steps of a recipe instead.")] = None,
    at: At = None,
    no_verify: NoVerify = False,
    strict: Annotated[bool, Parameter(help="Fail on a step that could not be checked.")] = False,
    json: Json = False,
    shape: Shape = (),
    static: Static = False,
    opset: Opset = None,
    target: Annotated[str, Parameter(help="Take no tidying step that this target would reject.")] = "",
    plugin: Plugin = (),
) -> int:
    """Run each pass in turn until it has no match left, check every step, and save."""
    from ..session.check.worker import Worker

    with closing(Worker()) as worker:
        if not no_verify:
            worker.warm_up()  # it imports what it needs while we do
        from .apply import apply
        from .opening import Conversions

        conversions, verify = Conversions(shape, static, opset), not no_verify
        return apply(model, output, passes, recipe, at, verify, strict, json, conversions, target, plugin, worker)


@app.command(sort_key=4)
def cut(
    model: ModelFile,
    /,
    *,
    output: Output,
    inputs: Annotated[
        tuple[str, ...],
        Parameter(name=["--inputs", "--from"], help="Tensors or nodes to start behind. By default the inputs."),
    ] = (),
    outputs: Annotated[
        tuple[str, ...],
        Parameter(name=["--outputs", "--to"], help="Tensors or nodes to end with. By default the outputs."),
    ] = (),
    json: Json = False,
    shape: Shape = (),
    static: Static = False,
) -> int:
    """Save the region between some tensors as a model of its own."""
    from .cut import cut
    from .opening import Conversions

    return cut(model, inputs, outputs, output, json, Conversions(shape, static))


@app.command(sort_key=5)
def verify(first: ModelFile, second: ModelFile, /, *, shape: Shape = ()) -> int:
    """Run two whole models on the same inputs and compare."""
    from .compare import verify

    return verify(first, second, shape)


@app.command(sort_key=6)
def diff(
    first: ModelFile,
    second: ModelFile,
    /,
    *,
    graph: Annotated[bool, Parameter(help="Draw the second model with the differences marked.")] = False,
    json: Json = False,
) -> int:
    """List the nodes and weights that were added, removed or changed."""
    from .compare import diff

    return diff(first, second, graph, json)


@app.command(sort_key=6)
def profile(model: ModelFile, /, *, json: Json = False, shape: Shape = ()) -> int:
    """List each node's MACs, weights and time in onnxruntime."""
    from .profile import profile

    return profile(model, json, shape)


@app.command(sort_key=7)
def lint(
    model: ModelFile,
    /,
    *,
    target: Target,
    json: Json = False,
    shape: Shape = (),
    compile: Compile = False,
    time_limit: TimeLimit = None,
) -> int:
    """List what a target rejects, and the passes that repair it."""
    from .targets import lint

    return lint(model, target, json, shape, compile, time_limit)


@app.command(sort_key=8)
def fix(
    model: ModelFile,
    /,
    *,
    target: Target,
    output: Output,
    no_verify: NoVerify = False,
    json: Json = False,
    shape: Shape = (),
    static: Static = False,
    opset: Opset = None,
    compile: Compile = False,
    time_limit: TimeLimit = None,
) -> int:
    """Repair what a target rejects, check every step, and save."""
    from .opening import Conversions
    from .targets import fix

    return fix(model, target, output, json, Conversions(shape, static, opset), not no_verify, compile, time_limit)


@app.command(sort_key=8)
def sweep(
    *,
    target: Target,
    count: Annotated[int, Parameter(help="How many convs; 300 if left out.")] = 300,
    seed: Annotated[int, Parameter(help="Each seed draws other convs.")] = 0,
    json: Json = False,
    time_limit: TimeLimit = None,
) -> int:
    """Hold a target's limits and repairs against its compiler, on random convs."""
    from .sweep import sweep

    return sweep(target, count, seed, json, time_limit)


@app.command(sort_key=9)
def learn(
    lesson: Annotated[str, Parameter(help="One of ours by name, or a Markdown file.")] = "",
    /,
    *,
    list: Annotated[bool, Parameter(help="List the lessons and the playground's scenes.")] = False,
    playground: Annotated[str, Parameter(help="Open this scene of the playground instead.")] = "",
    practice: Annotated[bool, Parameter(help="Endless questions. In place of a lesson, name topics or none.")] = False,
    output: Annotated[Path | None, Parameter(name=["--output", "-o"], help="Write the lesson as a .html file.")] = None,
    plugin: Plugin = (),
) -> int:
    """Learn the rewrites, step by step on live models."""
    from .learn import learn

    return learn(lesson, list, playground, practice, output, plugin)


@app.command(sort_key=10)
def quiz(
    *,
    seed: Annotated[str, Parameter(help="Such as 7 or week-3. The same seed gives the same sheet.")],
    output: Annotated[Path | None, Parameter(name=["--output", "-o"], help="A .md or .html file to write.")] = None,
    key: Annotated[bool, Parameter(help="Write the worked answers in place of the sheet.")] = False,
    topics: Annotated[str, Parameter(help="Some of sizes, fuse-pad, transposed, atrous, layout and weights.")] = "",
    count: Annotated[int, Parameter(help="The number of questions. By default 12.")] = 12,
) -> int:
    """Write a sheet of homework, or its key."""
    from .homework import quiz

    return quiz(seed, output, key, topics, count)


@app.command(sort_key=11)
def grade(
    *files: Annotated[Path, Parameter(help="Sheets that were filled in, or saved answers.")],
    output: Annotated[Path | None, Parameter(name=["--output", "-o"], help="A .csv file to write.")] = None,
    sheet: Annotated[str, Parameter(help="The code of the sheet that was set, for files that have none.")] = "",
) -> int:
    """Mark answers to a sheet, as CSV."""
    from .homework import grade

    return grade(files, output, sheet)


@app.command(sort_key=9)
def prove(
    *,
    passes: Passes = "",
    plugin: Plugin = (),
    json: Json = False,
    edit: Annotated[bool, Parameter(help="Write a rule on screen, with its verdict after every key.")] = False,
) -> int:
    """Prove rewrites for all sizes, or find the smallest case in which one goes wrong."""
    if edit:
        from .screen import edit_rule

        return edit_rule(passes, plugin)
    from .prove import prove

    return prove(passes, json, plugin)


def dispatch(arguments: list[str]) -> int:
    try:
        return app(arguments, exit_on_error=False, print_error=False) or 0
    except CycloptsError as error:
        word = next(iter(arguments), "")
        if word not in app and not Path(word).suffix and (close := difflib.get_close_matches(word, list(app), 1)):
            raise UserError(f'There is no command "{word}"; did you mean {close[0]}?') from None
        cause = " ".join(str(error).split())
        if isinstance(error, MissingArgumentError) and error.keyword is None:  # it was not typed at all
            cause = cause.replace("requires an argument", "is required")
        raise UserError(f"{cause} See `graphedit --help`.") from None
