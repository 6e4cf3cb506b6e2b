"""Drives the real screen without a terminal, in a process of its own.

screen.py start MODEL   exits as soon as the graph is on screen
screen.py keys MODEL    prints, as JSON, the median milliseconds of a scroll frame and of each key
"""

import asyncio
import gc
import json
import statistics
import sys
import time
from pathlib import Path

from graphedit.cli.main import GC_THRESHOLDS

gc.set_threshold(*GC_THRESHOLDS)

from graphedit.tui.app import GraphEdit  # noqa: E402
from graphedit.tui.screens.editor import Editor, Options  # noqa: E402

SIZE = (200, 50)
REPEATS = 5


async def drive(mode: str, path: Path) -> None:
    app = GraphEdit(lambda: Editor(path, Options()))
    async with app.run_test(size=SIZE) as pilot:
        editor = app.screen
        assert isinstance(editor, Editor)

        async def drawn_after(serial: int) -> None:
            while editor.snapshot is None or editor.snapshot.serial <= serial:
                await asyncio.sleep(0.002)

        async def settled() -> int:
            while not editor.driver.idle:
                await asyncio.sleep(0.02)
            await pilot.pause()
            return editor.snapshot.serial if editor.snapshot else -1

        await drawn_after(-1)
        if mode == "start":
            print(time.time(), flush=True)
            return
        await settled()
        times: dict[str, list[float]] = {"frame": [], "next": [], "apply": [], "undo": []}
        for _ in range(10 * REPEATS):
            start = time.process_time()
            editor.graph.action_pan(0, SIZE[1])
            editor.graph.render_lines(editor.graph.outer_size.region)
            times["frame"].append(time.process_time() - start)
        actions = {"next": "step(1)", "apply": "apply(False)", "undo": "travel(-1)"}
        for _ in range(
            REPEATS if editor.snapshot and editor.snapshot.selected and not editor.snapshot.selected.failed else 0
        ):
            for name, action in actions.items():
                serial, start = await settled(), time.perf_counter()
                await editor.run_action(action)
                await drawn_after(serial)
                times[name].append(time.perf_counter() - start)
        print(json.dumps({name: 1000 * statistics.median(each) for name, each in times.items() if each}), flush=True)


asyncio.run(drive(sys.argv[1], Path(sys.argv[2])))
