"""Times the real command in a pseudo-terminal, from a key going in until the repaint has come out. Linux only."""

import fcntl
import os
import pty
import re
import select
import statistics
import struct
import subprocess
import termios
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

ROWS, COLUMNS = 50, 200
PATIENCE = 60
"""Seconds."""
FRAME_GAP = 0.005
"""Seconds of silence that end a frame."""
BURST_GAP = 0.1
"""Seconds between a repaint and the next key."""

# Patterns that only one pane writes, to tell that it has been painted.
BOX = "▼"
GRAPH = "┊"
PREVIEW = " at "
TAB = f"{PREVIEW}|Preview"


class Screen:
    def __init__(self, *command: str | Path) -> None:
        self._terminal, far_end = pty.openpty()
        fcntl.ioctl(far_end, termios.TIOCSWINSZ, struct.pack("4H", ROWS, COLUMNS, 0, 0))
        settings = {key: value for key, value in os.environ.items() if key not in ("LINES", "COLUMNS")}
        settings |= {"TERM": "xterm-256color", "COLORTERM": "truecolor", "LC_ALL": "C.UTF-8"}
        self._output, self._asked = b"", time.perf_counter()
        self._process = subprocess.Popen(command, stdin=far_end, stdout=far_end, stderr=far_end, env=settings)
        os.close(far_end)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()
        os.close(self._terminal)

    def press(self, key: str) -> None:
        self._output, self._asked = b"", time.perf_counter()
        os.write(self._terminal, key.encode())

    def seconds_until(self, pattern: str, gap: float = FRAME_GAP) -> float:
        """Since the start or the last key, to the last byte of the frame that has the pattern."""
        while not re.search(pattern.encode(), self._output):
            if not self._read(PATIENCE):
                raise TimeoutError(f"the screen never showed {pattern}")
        ended = time.perf_counter()
        while self._read(gap):
            ended = time.perf_counter()
        return ended - self._asked

    def has_shown(self, text: str) -> bool:
        self.settle()
        return text.encode() in self._output

    def settle(self) -> None:
        """Until it has stopped searching, checking and painting."""
        while True:
            used = self.cpu_seconds()
            if not self._read(0.4) and self.cpu_seconds() - used < 0.025:
                return

    def watch(self, seconds: float) -> None:
        end = time.perf_counter() + seconds
        while (left := end - time.perf_counter()) > 0:
            self._read(left)

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self._process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def megabytes(self) -> float:
        """At its peak."""
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024

    def _read(self, seconds: float) -> bool:
        with suppress(OSError):  # it has ended
            if select.select([self._terminal], [], [], seconds)[0]:
                self._output += os.read(self._terminal, 1 << 20)
                return True
        return False


def frame_milliseconds(screen: Screen, frames: int = 100) -> float:
    """The CPU time of the whole process for scrolling into rows that it has not yet drawn."""
    screen.settle()
    used = screen.cpu_seconds()
    for _ in range(frames):
        screen.press("J")
        screen.seconds_until(GRAPH)
        time.sleep(0.02)
    screen.settle()
    return 1000 * (screen.cpu_seconds() - used) / frames


def key_milliseconds(screen: Screen, keys: str, repeats: int = 11) -> list[float]:
    """The median for each, pressed in turn."""
    times: dict[str, list[float]] = {key: [] for key in keys}
    for _ in range(repeats):
        for key, found in times.items():
            screen.settle()
            screen.press(key)
            found.append(1000 * screen.seconds_until(TAB))
    return [statistics.median(found) for found in times.values()]


def burst_milliseconds(screen: Screen, repeats: int = 10) -> float:
    """The median for apply and undo in turn, each while the last one's check and search still run."""
    screen.settle()
    times: list[float] = []
    for key in "au" * repeats:
        screen.watch(BURST_GAP)
        screen.press(key)
        times.append(1000 * screen.seconds_until(TAB))
    return statistics.median(times)
