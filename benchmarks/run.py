"""Speed and memory, as ratios within one run. docs/performance.md has the method."""

import argparse
import compileall
import importlib.util
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from screen import BOX, PREVIEW, Screen, burst_milliseconds, frame_milliseconds, key_milliseconds

HERE = Path(__file__).parent
GRAPHEDIT = Path(sys.executable).with_name("graphedit")
PARTS = ("screen", "tidy", "memory")
CHAINS = (1_000, 10_000, 100_000)
PEERS = ("onnxsim", "onnxslim", "onnxoptimizer")
STARTS = 9
TIDYINGS = 3
LONG = 20
"""CPU seconds. What takes longer is run once."""
PEER_PATIENCE = 2.2
"""A peer is stopped at this many times our own CPU time, but not before `PEER_LEAST` CPU seconds."""
PEER_LEAST = 45


class Run(NamedTuple):
    wall: float
    cpu: float
    """With that of the check's process."""
    megabytes: float
    output: str
    ended: bool


def run(*command: str | Path, most_cpu: float = 900) -> Run:
    began = time.perf_counter()
    limited = ["sh", "-c", f'ulimit -t {int(most_cpu)}; exec "$@"', "sh", *map(str, command)]
    process = subprocess.Popen(limited, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    output = process.stdout.read() if process.stdout else ""
    _, status, usage = os.wait4(process.pid, 0)
    wall, cpu = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
    return Run(wall, cpu, usage.ru_maxrss / 1024, output, status == 0)


def ours(*arguments: str | Path) -> Run:
    if not (result := run(GRAPHEDIT, *arguments)).ended:
        sys.exit(f"graphedit {' '.join(map(str, arguments))} failed")
    return result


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
        screen.leave_overview()
        keys = [*key_milliseconds(screen), burst_milliseconds(screen)] if has_match else []
        times = [f"{each:.0f} ms" for each in (frame_milliseconds(screen), *keys)]
    return [*row, *times] + ["–"] * (5 - len(times))


def tidy_row(path: Path, out: Path) -> list[str]:
    tidy = ("apply", path, "-p", "tidy", "-o", out, "--json")
    unchecked, checked, peers = list[Run](), list[Run](), {name: list[Run]() for name in PEERS}
    for _ in range(TIDYINGS):
        unchecked.append(ours(*tidy, "--no-verify"))
        checked.append(ours(*tidy))
        for name, runs in peers.items():
            if importlib.util.find_spec(name) and all(each.ended and each.cpu < LONG for each in runs):
                runs.append(run(sys.executable, "-m", name, path, out, most_cpu=_patience(unchecked[0].cpu)))
        if unchecked[0].cpu > LONG:
            break
    own, steps = _median(unchecked), len(json.loads(unchecked[0].output)["steps"])
    added = _median(checked).wall - own.wall
    return [
        f"{own.cpu:.1f} s, {own.megabytes:.0f} MB",
        *(_against(own, runs, _patience(unchecked[0].cpu)) for runs in peers.values()),
        f"{added:.1f} s = {1000 * added / steps:.1f} ms × {steps:,}" if steps else "–",
    ]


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


def _patience(own_cpu: float) -> float:
    return max(PEER_PATIENCE * own_cpu, PEER_LEAST)


def _median(runs: Sequence[Run]) -> Run:
    wall, cpu, megabytes = (statistics.median(column) for column in list(zip(*runs, strict=True))[:3])
    return Run(wall, cpu, megabytes, "", all(each.ended for each in runs))


def _against(own: Run, runs: Sequence[Run], patience: float) -> str:
    if not runs:
        return "not installed"
    if (peer := _median(runs)).ended:
        return f"{own.cpu / peer.cpu:.2f}, {own.megabytes / peer.megabytes:.2f}"
    return f"< {own.cpu / runs[-1].cpu:.2f}" if runs[-1].cpu > patience - 2 else "failed"


def table(headings: Sequence[str], paths: Iterable[Path], row: Callable[[Path], list[str]]) -> None:
    print(f"\n| model | {' | '.join(headings)} |\n{'|---' * (len(headings) + 1)}|")
    for path in paths:
        print(f"| {path.stem} | {' | '.join(row(path))} |", flush=True)


def main(models: Sequence[Path], parts: Sequence[str]) -> None:
    for package in HERE.parent.glob("*/__init__.py"):  # as an install would
        compileall.compile_dir(package.parent, quiet=1)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["XDG_STATE_HOME"] = name
        out = folder / "out.onnx"
        paths = [*models, *(built(folder, f"chain of {nodes:,}", nodes) for nodes in CHAINS)]
        if "screen" in parts:
            headings = ["floor", "graph ÷ floor", "first preview", "frame", "next", "apply", "undo", "in a burst"]
            table(headings, paths, screen_row)
        if "tidy" in parts:
            headings = ["graphedit", *(f"÷ {peer}" for peer in PEERS), "checking adds"]
            table(headings, paths, lambda path: tidy_row(path, out))
        if "memory" in parts:
            table(["steps", "memory added", "new weights"], models, steps_row)
            heavy = built(folder, "3 GB of external data", 150, 3)
            table(["on screen", "fuse-pad and save"], [heavy], lambda path: heavy_row(path, out))


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("models", nargs="*", type=Path)
parser.add_argument("--only", choices=PARTS)
given = parser.parse_args()
main(given.models, [given.only] if given.only else PARTS)
