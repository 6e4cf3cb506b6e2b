"""Speed and memory, as ratios within one run. docs/performance.md has the method."""

import importlib.util
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

CHAINS = (1_000, 10_000, 100_000)
PEERS = ("onnxsim", "onnxslim", "onnxoptimizer")
SCREEN = Path(__file__).with_name("screen.py")
GRAPHEDIT = Path(sys.executable).with_name("graphedit")
PATIENCE = 120
"""CPU seconds for one command."""


class Run(NamedTuple):
    began: float
    wall: float
    cpu: float
    megabytes: float
    output: str


def run(*command: str | Path) -> Run | None:
    """None if it failed or ran out of time. CPU time includes the check's process."""
    began = time.time()
    limited = ["sh", "-c", f'ulimit -t {PATIENCE}; exec "$@"', "sh", *map(str, command)]
    process = subprocess.Popen(limited, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    output = process.stdout.read() if process.stdout else ""
    _, status, usage = os.wait4(process.pid, 0)
    cpu = usage.ru_utime + usage.ru_stime
    return None if status else Run(began, time.time() - began, cpu, usage.ru_maxrss / 1024, output)


def chain(nodes: int, folder: Path) -> Path:
    """In a process of its own: a child's peak memory starts from its parent's, so this one has to stay small."""
    path = folder / f"chain of {nodes:,}.onnx"
    subprocess.run([sys.executable, SCREEN.with_name("chain.py"), str(nodes), path], check=True)
    return path


def screen_row(path: Path) -> list[str]:
    repeats = range(3 if path.stat().st_size < 5e6 else 1)
    floors = [run(sys.executable, "-c", "import sys, onnx, textual.app; onnx.load(sys.argv[1])", path) for _ in repeats]
    floor = min(each.wall for each in floors if each)
    start = min(
        float(each.output) - each.began for _ in repeats if (each := run(sys.executable, SCREEN, "start", path))
    )
    keys = run(sys.executable, SCREEN, "keys", path)
    times: dict[str, float] = json.loads(keys.output) if keys else {}
    return [
        f"{floor:.1f} s",
        f"{start / floor:.1f}×",
        *(f"{times[n]:.0f}" if n in times else "–" for n in ("frame", "next", "apply", "undo")),
    ]


def tidy_row(path: Path, out: Path) -> list[str]:
    tidy = (GRAPHEDIT, "apply", path, "-p", "tidy", "-o", out, "--json")
    if (ours := run(*tidy, "--no-verify")) is None:
        return ["failed"]
    steps = len(json.loads(ours.output)["steps"])
    checked = run(*tidy) if 0 < steps < 10_000 else None
    peers = [run(sys.executable, "-m", name, path, out) if importlib.util.find_spec(name) else None for name in PEERS]
    return [
        f"{ours.cpu:.1f} s, {ours.megabytes:.0f} MB",
        *(f"{ours.cpu / peer.cpu:.2f}×, {ours.megabytes / peer.megabytes:.2f}×" if peer else "–" for peer in peers),
        f"{1000 * (checked.wall - ours.wall) / steps:.1f} ms × {steps:,}" if checked else "–",
    ]


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["XDG_STATE_HOME"] = name
        paths = [*map(Path, sys.argv[1:]), *(chain(nodes, folder) for nodes in CHAINS)]
        print("| model | floor | start | frame, ms | next, ms | apply, ms | undo, ms |\n" + "|---" * 7 + "|")
        for path in paths:
            print("|", " | ".join([path.stem, *screen_row(path)]), "|", flush=True)
        print(
            f"\n| model | `tidy` | {' | '.join(f'÷ {peer}' for peer in PEERS)} | checking adds |\n" + "|---" * 6 + "|"
        )
        for path in paths:
            print("|", " | ".join([path.stem, *tidy_row(path, folder / "out.onnx")]), "|", flush=True)


main()
