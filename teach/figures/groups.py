"""Groups as a block-diagonal matrix."""

from collections.abc import Sequence

from .figure import Cell, Figure, Grid, Role, Tone, numbered, summed


def blocks(inputs: Sequence[float], weights: Sequence[Sequence[float]], groups: int, kernel: str = "") -> Figure:
    """At one pixel. `weights` has a row for each output, over its group's inputs. `kernel` is its size, if not 1."""
    reads, writes = len(inputs) // groups, len(weights) // groups
    x = [Cell(value, Tone.of_class(channel // reads)) for channel, value in enumerate(inputs)]
    matrix: list[list[Cell]] = []
    y: list[Cell] = []
    for output, row in enumerate(weights):
        group = output // writes
        own = [Cell(value, Tone.of_class(group)) for value in row]
        before, after = ([Cell("·", Tone.QUIET) for _ in range(n * reads)] for n in (group, groups - group - 1))
        matrix.append([*before, *own, *after])
        pairs = list(zip(x[group * reads :], own, strict=False))
        y.append(summed(f"y[{output}]", pairs, Tone.of_class(group), Role.WORKING))
    parts = [
        Grid.table("x", [(str(n), [cell]) for n, cell in enumerate(x)], [""]),
        "→",
        Grid("W", matrix, numbered(len(y)), numbered(len(x)), "outputs × inputs"),
        "→",
        Grid.table("y", [(str(n), [cell]) for n, cell in enumerate(y)], [""]),
    ]
    remark = f"of each {kernel} kernel only the first tap, and no bias" if kernel else "without the bias"
    return Figure(parts, start=y[min(writes, len(y) - 1)], remark=remark)
