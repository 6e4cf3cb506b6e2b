"""The command line. Each command imports what it needs when it runs, so that --help and --version are instant."""

import os
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

from cyclopts import App, CycloptsError, Parameter

from ..graph.errors import UserError

app = App(
    name="graphedit",
    help="See, understand and apply convolution rewrites on ONNX models.",
    version=lambda: f"graphedit {version('graphedit')}",
    default_parameter=Parameter(negative=(), show_default=False),
    result_action="return_value",
)

ModelFile = Annotated[Path, Parameter(help="An ONNX file.")]
Passes = Annotated[str, Parameter(name=["--passes", "-p"], help="Passes, separated by commas.")]
Output = Annotated[Path, Parameter(name=["--output", "-o"], help="Where to save.")]
At = Annotated[str | None, Parameter(help="Only at this node, by its name or its output's.", allow_leading_hyphen=True)]
Json = Annotated[bool, Parameter(help="Print JSON.")]
Shape = Annotated[
    tuple[str, ...], Parameter(help="NAME=1,3,224,224: an input's sizes, for display and checking only. Repeatable.")
]


@app.default
def edit(
    model: Annotated[Path | None, Parameter(help="An ONNX file. Without one, choose among the samples.")] = None,
    /,
    *,
    output: Annotated[Path | None, Parameter(name=["--output", "-o"], help="Where `s` saves, without asking.")] = None,
    shape: Shape = (),
) -> int:
    """Open a model in the terminal."""
    if not sys.stdout.isatty():
        if model is None:
            raise UserError("The output is not a terminal, so there is no start screen; name a model, or see --help.")
        return show(model, shape=shape)
    from ..tui.app import GraphEdit
    from .arguments import parse_shapes

    screen = GraphEdit(model, output, parse_shapes(shape))
    screen.run()
    if screen.failure:
        raise UserError(screen.failure)
    return screen.return_code or 0


@app.command(sort_key=0)
def show(model: ModelFile, /, *, shape: Shape = ()) -> int:
    """Print the summary and the graph."""
    from .look import show

    return show(model, shape)


@app.command(sort_key=1)
def passes(*, json: Json = False) -> int:
    """List the passes."""
    from .look import passes

    return passes(json)


@app.command(sort_key=2)
def matches(model: ModelFile, /, *, passes: Passes = "", json: Json = False, shape: Shape = ()) -> int:
    """List where passes match, and where they nearly do."""
    from .look import matches

    return matches(model, passes, json, shape)


@app.command(sort_key=3)
def explain(model: ModelFile, /, *, passes: Passes, at: At = None, shape: Shape = ()) -> int:
    """Print the preview: subgraphs, conditions, maths and verdict."""
    from .look import explain

    return explain(model, passes, at, shape)


@app.command(sort_key=4)
def apply(
    model: ModelFile,
    /,
    *,
    passes: Passes,
    output: Output,
    at: At = None,
    no_verify: Annotated[bool, Parameter(help="Do not check the steps.")] = False,
    strict: Annotated[bool, Parameter(help="Fail on a step that could not be checked.")] = False,
    json: Json = False,
    shape: Shape = (),
) -> int:
    """Run each pass in turn until it has no match left, check every step, and save."""
    from .change import apply

    return apply(model, passes, output, at, not no_verify, strict, json, shape)


@app.command(sort_key=5)
def verify(first: ModelFile, second: ModelFile, /, *, shape: Shape = ()) -> int:
    """Run two whole models on the same random inputs and compare."""
    from .change import verify

    return verify(first, second, shape)


def run(arguments: list[str]) -> int:
    """0 is success, 1 means that the answer is no, and 2 is bad usage or an unreadable file."""
    try:
        return app(arguments, exit_on_error=False, print_error=False) or 0
    except CycloptsError as error:
        return _fail(f"{' '.join(str(error).split())} See `graphedit --help`.")
    except UserError as error:
        return _fail(str(error))


def main() -> None:
    try:
        code = run(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        code = 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains as it flushes at exit
        code = 141
    sys.exit(code)


def _fail(message: str) -> int:
    from ..draw.text import printable

    print(f"graphedit: {printable(message)}", file=sys.stderr)
    return 2
