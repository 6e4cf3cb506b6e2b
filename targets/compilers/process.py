"""A compiler in a process of its own, so that a crash there is a verdict here, and a hang meets a time limit."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from tempfile import TemporaryDirectory
from typing import Self

from ...graph.child import Child, NoAnswer, TooSlow
from ...graph.errors import UserError
from .backend import Backend, Compiled, Feed, Request

TIME_LIMIT = 300.0
"""Seconds for one compilation, with its run."""
LONGEST_TIME_LIMIT = 86_400
HEARTBEAT = 0.1


class OutOfTime(UserError):
    """It says nothing about the model: with more time, the compiler might take it."""


class Compiler:
    """Use it in `with`. Its process starts again after a crash."""

    def __init__(self, backend: Backend, time_limit: float = TIME_LIMIT) -> None:
        if not backend.is_installed:
            raise UserError(f"This needs {backend.name}, which is not installed. {backend.install}")
        if not 0 < time_limit <= LONGEST_TIME_LIMIT:
            raise UserError(f"--time-limit is {time_limit:g}; give seconds, above 0 and up to {LONGEST_TIME_LIMIT}.")
        self.backend, self._time_limit = backend, time_limit
        self._child = Child(f"{__package__}.server", time_limit)
        self._thread = ThreadPoolExecutor(1, "graphedit-compiler")
        self._folder = TemporaryDirectory(prefix="graphedit-", ignore_cleanup_errors=True)
        self._loads = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._child.close()
        self._thread.shutdown()
        self._folder.cleanup()

    def compile(self, model: bytes, feed: Feed | None, waiting: Callable[[], object] = lambda: None) -> Compiled:
        """And run it, if there is a feed. `waiting` is called meanwhile, and may raise to give up."""
        self._load(waiting)
        try:
            return self._ask(self.backend.module, model, feed, waiting)
        except NoAnswer:
            return Compiled(refusal="the compiler crashed")

    def run_on_cpu(self, model: bytes, feed: Feed, waiting: Callable[[], object]) -> Compiled:
        try:
            return self._ask(f"{__package__}.reference", model, feed, waiting)
        except NoAnswer:
            return Compiled(not_run="onnxruntime crashed on the CPU")

    def _load(self, waiting: Callable[[], object]) -> None:
        """Apart from any model, so that a broken install is not taken for a refusal."""
        try:
            self._loads = self._loads or bool(self._ask(self.backend.module, b"", None, waiting))
        except (NoAnswer, ImportError) as error:
            cause = " ".join(str(error).split()).rstrip(".")
            raise UserError(f"Cannot start {self.backend.name}: {cause}. {self.backend.install}") from None

    def _ask(self, module: str, model: bytes, feed: Feed | None, waiting: Callable[[], object]) -> Compiled:
        request = Request(module, model, feed, self.backend.options, self._folder.name)
        asked = self._thread.submit(list[Compiled | ImportError], self._child.ask(request))
        while not wait([asked], HEARTBEAT).done:
            waiting()
        try:
            [answer] = asked.result()
        except TooSlow:
            limit = f"{self._time_limit:g} s"
            raise OutOfTime(f"Stopped {self.backend.name} after {limit}; lint and fix take a --time-limit.") from None
        if isinstance(answer, ImportError):
            raise answer
        return answer
