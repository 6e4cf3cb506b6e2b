"""Speed and memory, as ratios within one run. docs/performance.md has the method."""

import argparse
import compileall
import json
import math
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from keys import KINDS, key_times
from screen import BOX, PREVIEW, Screen, burst_milliseconds, frame_milliseconds, key_milliseconds

HERE = Path(__file__).parent
GRAPHEDIT = Path(sys.executable).with_name("graphedit")
PARTS = ("screen", "tidy", "latency", "memory")
CHAINS = (10_000, 100_000)
STARTS = 11
TIDYINGS = 15
"""On a shared machine, one pair's ratio can be twice another's."""

FOR_ALL_PAIRS = 120
"""CPU seconds, after which no further pair of runs is begun."""

ENOUGH = 15
"""CPU seconds. What takes us as long unchecked is not run checked."""

PATIENCE = 3
"""onnxsim is stopped at this many times our own CPU time, but not before `ENOUGH`."""

SIMPLIFY = (
    "import sys; sys.modules['z3'] = None; "  # or onnxsim also tries to prove its result, and `--no-verify` does not
    "import onnx, onnxsim; onnx.save(onnxsim.simplify(onnx.load(sys.argv[1]))[0], sys.argv[2])"
)
COUNT = "import sys, onnx; print(sum(node.op_type != 'Constant' for node in onnx.load(sys.argv[1]).graph.node))"


class Run(NamedTuple):
    wall: float
    cpu: float
    """With that of the check's process."""
    megabytes: float
    output: str
    was_stopped: bool


def run(*command: str | Path, most_cpu: float = 900) -> Run:
    began = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    resource.prlimit(process.pid, resource.RLIMIT_CPU, (math.ceil(most_cpu),) * 2)
    output = process.stdout.read() if process.stdout else ""
    _, status, usage = os.wait4(process.pid, 0)
    wall, cpu = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
    if status and cpu < most_cpu - 1:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return Run(wall, cpu, usage.ru_maxrss / 1024, output, bool(status))


def ours(*arguments: str | Path) -> Run:
    return run(GRAPHEDIT, *arguments)


def built(folder: Path, name: str, *arguments: object) -> Path:
    """In a process of its own: a child's peak memory starts from its parent's, so this one has to stay small."""
    path, (nodes, *rest) = folder / f"{name}.onnx", map(str, arguments)
    subprocess.run([sys.executable, HERE / "chain.py", nodes, path, *rest], check=True)
    return path


def screen_row(path: Path) -> list[str]:
    floors, ratios = list[float](), list[float]()
    for _ in range(STARTS):
        floors.append(run(sys.executable, "-c", "import sys, onnx, textual.app; onnx.load(sys.argv[1])", path).wall)
        with Screen(GRAPHEDIT, path) as screen:
            ratios.append(screen.seconds_until(BOX) / floors[-1])
    row = [f"{statistics.median(floors):.1f} s", f"{statistics.median(ratios):.2f}"]
    has_match = '"status": "match"' in ours("matches", path, "-p", "tidy", "--json").output
    with Screen(GRAPHEDIT, path) as screen:
        row.append(f"{screen.seconds_until(PREVIEW):.1f} s" if has_match else "–")
        in_overview = "–"
        if screen.has_shown("Overview"):
            if has_match:
                screen.press("n")  # the first only goes to the match that is already previewed
                in_overview = "{:.0f} ms".format(*key_milliseconds(screen, "n"))
            screen.press("v")
            screen.seconds_until("Graph")
        keys = [*key_milliseconds(screen, "nau"), burst_milliseconds(screen)] if has_match else []
        times = [f"{each:.0f} ms" for each in (frame_milliseconds(screen), *keys)]
    return [*row, *times] + ["–"] * (5 - len(times)) + [in_overview]


def keys_row(path: Path) -> list[str]:
    with Screen(GRAPHEDIT, path) as screen:
        times = key_times(screen)
    return [f"{times[kind]:.0f} ms" for kind in KINDS]


def slowest_row(path: Path) -> list[str]:
    return run(sys.executable, HERE / "slowest_step.py", path).output.splitlines()


def tidy_row(path: Path, out: Path) -> list[str]:
    """The two take turns, and a ratio is the median of those of the pairs."""
    tidy, simplified = ("apply", path, "-p", "tidy", "-o", out), out.with_stem("simplified")
    pairs: list[tuple[Run, Run]] = []
    while len(pairs) < TIDYINGS and sum(own.cpu + peer.cpu for own, peer in pairs) < FOR_ALL_PAIRS:
        own = ours(*tidy, "--no-verify")
        peer = run(sys.executable, "-c", SIMPLIFY, path, simplified, most_cpu=max(PATIENCE * own.cpu, ENOUGH))
        pairs.append((own, peer))
    own_cpu, peer_cpu = (statistics.median(each.cpu for each in runs) for runs in zip(*pairs, strict=True))
    own, peer = pairs[-1]
    more, less = ("> ", "< ") if peer.was_stopped else ("", "")
    nodes = f"{_nodes(out)} / {'–' if peer.was_stopped else _nodes(simplified)}"
    checking = ["–", "–"]
    if own_cpu < ENOUGH:
        checked = ours(*tidy, "--json")
        steps = len(json.loads(checked.output)["steps"])
        checking = [f"{checked.cpu:.1f} s, {less}{checked.cpu / peer_cpu:.2f}", f"{steps:,}"]
    return [
        f"{more}{peer_cpu:.1f} s",
        f"{own_cpu:.1f} s",
        f"**{less}{statistics.median(own.cpu / peer.cpu for own, peer in pairs):.2f}**",
        *checking,
        nodes,
        f"{own.megabytes:,.0f} / {peer.megabytes:,.0f} MB",
    ]


def _nodes(path: Path) -> str:
    return f"{int(run(sys.executable, '-c', COUNT, path).output):,}"


def latency_row(path: Path, shape: str) -> list[str]:
    milliseconds, *ratios = map(float, run(sys.executable, HERE / "latency.py", path, shape).output.split())
    return [shape, f"{milliseconds:.1f} ms", *(f"{ratio:.2f}" for ratio in ratios)]


def steps_row(path: Path) -> list[str]:
    steps, added, weights = run(sys.executable, HERE / "steps.py", path).output.split()
    return [steps, f"{float(added):.1f} MB", f"{float(weights):.1f} MB"]


def heavy_row(path: Path, out: Path) -> list[str]:
    with Screen(GRAPHEDIT, path) as screen:
        screen.seconds_until(PREVIEW)
        screen.settle()
        opened = screen.megabytes()
    saved = ours("apply", path, "-p", "fuse-pad", "--no-verify", "-o", out)
    return [f"{opened:.0f} MB", f"{saved.megabytes:.0f} MB"]


def table(headings: Sequence[str], paths: Iterable[Path], row: Callable[[Path], list[str]]) -> None:
    print(f"\n| model | {' | '.join(headings)} |\n{'|---' * (len(headings) + 1)}|")
    for path in paths:
        try:
            cells = row(path)
        except (subprocess.CalledProcessError, TimeoutError) as error:
            cells = [f"failed: {error}"]
        print(f"| {path.stem} | {' | '.join(cells)} |", flush=True)


def main(shapes: Mapping[Path, str], parts: Sequence[str], chains: Sequence[int]) -> None:
    for package in HERE.parent.glob("*/__init__.py"):  # as an install would
        compileall.compile_dir(package.parent, quiet=1)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ |= {"XDG_STATE_HOME": name, "ORT_DISABLE_TELEMETRY": "1"}
        out = folder / "out.onnx"
        paths = [*shapes, *(built(folder, f"chain of {nodes:,}", nodes) for nodes in chains)]
        if "screen" in parts:
            headings = ["floor", "graph ÷ floor", "first preview", "frame", "next", "apply", "undo", "in a burst"]
            table([*headings, "next, overview"], paths, screen_row)
            table(KINDS, shapes, keys_row)
            headings = ["median rewrite", "slowest rewrite", "slowest hand edit", "cut", "all drawn", "form"]
            table(headings, shapes, slowest_row)
        if "tidy" in parts:
            headings = ["onnxsim", "`--no-verify`", "÷ onnxsim", "checked, ÷ onnxsim", "steps"]
            table([*headings, "nodes left / onnxsim's", "memory / onnxsim's"], paths, lambda path: tidy_row(path, out))
        if "latency" in parts:
            headings = ["input", "original", "onnxsim", "`tidy`", "`tidy --opset 17`"]
            table(headings, filter(shapes.get, shapes), lambda path: latency_row(path, shapes[path]))
        if "memory" in parts:
            table(["steps", "memory added", "new weights"], shapes, steps_row)
            heavy = built(folder, "3 GB of external data", 150, 3)
            table(["on screen", "fuse-pad and save"], [heavy], lambda path: heavy_row(path, out))


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("models", nargs="*", metavar="MODEL[@INPUT=1,3,48,192]", help="latency is measured at that shape")
parser.add_argument("--only", choices=PARTS)
parser.add_argument("--chains", nargs="*", type=int, default=CHAINS, metavar="NODES")
given = parser.parse_args()
models = {Path(path): shape for path, _, shape in (each.partition("@") for each in given.models)}
main(models, [given.only] if given.only else PARTS, given.chains)
