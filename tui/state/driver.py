"""The one thread that owns the session. The screen sends it requests and gets snapshots, so it never waits."""

from __future__ import annotations

import asyncio
import gc
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakSet

from textual.message import Message

from ...graph.errors import Refusal, UserError
from ...session.check.worker import Worker
from .snapshot import GraphContent, Snapshot

if TYPE_CHECKING:
    from .editor_state import EditorState

T = TypeVar("T")
PAINT_FIRST = 0.5
"""Seconds, at most, that are left to the screen before work goes on, since only one thread runs Python at a time."""
REDRAW_AFTER = 0.25
"""Seconds of searching, after which what has been found so far is shown."""
YOUNG_OBJECTS = 20_000


@dataclass
class Drawn(Message):
    snapshot: Snapshot


class Glimpsed(Message):
    """`Driver.glimpsed` has been set."""


@dataclass
class Working(Message):
    text: str


@dataclass
class Refused(Message):
    text: str
    opening: bool = False
    """Whether it was the model that could not be opened."""


class _Interrupted(BaseException):
    """It unwinds through rules, and a plugin must neither catch it nor be blamed for it."""


def as_refusal(error: BaseException) -> UserError | Refusal:
    """A bug of ours is told like bad input: it must not end the app and take unsaved steps with it."""
    if isinstance(error, UserError | Refusal):
        return error
    return UserError(f"Internal error, {type(error).__name__}: {error}")


def collect_garbage() -> None:
    """Between two keys. Python would wait for ten times as many new objects, and then stop in the middle of one."""
    if gc.get_count()[0] > YOUNG_OBJECTS:
        gc.collect(0)


class Driver:
    def __init__(self, post: Callable[[Message], object]) -> None:
        """`post` is called on the caller's event loop, and so not before the screen has joined its app."""
        self._deliver = partial(asyncio.get_running_loop().call_soon_threadsafe, post, context=copy_context())
        self._worker = Worker()
        self._state: EditorState | None = None
        self._jobs: queue.Queue[Callable[[], object] | None] = queue.Queue()
        self._watched: WeakSet[Future[Any]] = WeakSet()
        self._cancelled = threading.Event()
        self._reported = 0.0
        self.glimpsed: GraphContent | None = None
        """The top of the graph, ahead of the first snapshot. It is usually there before the screen is mounted."""
        self._may_go_on, self._has_news = threading.Event(), threading.Event()
        threading.Thread(target=self._serve, name="graphedit-session", daemon=True).start()

    def open(self, make: Callable[[Worker], EditorState], head_start: float = 0) -> None:
        """Open another model. The check's process stays.

        It waits `head_start` seconds at most for a glimpse: painting empty panes meanwhile would only delay that.
        """

        def job() -> None:
            try:
                self._state = make(self._worker)
            except UserError as error:
                self.post(Refused(str(error), opening=True))
            finally:
                self._has_news.set()

        self._put(job)
        self._has_news.wait(head_start)

    def glimpse(self, content: GraphContent) -> None:
        """For `make` to call, once it has something to show."""
        self._may_go_on.clear()
        self.glimpsed = content
        self.post(Glimpsed())
        self._has_news.set()
        self._may_go_on.wait(PAINT_FIRST)

    def painted(self) -> None:
        self._may_go_on.set()

    def send(self, request: Callable[[EditorState], object]) -> None:
        self._put(lambda: self._state and request(self._state))

    async def ask(self, question: Callable[[EditorState], T]) -> T:
        """Raises only `UserError` and `Refusal`."""
        answer: Future[T] = Future()

        def job() -> None:
            if answer.set_running_or_notify_cancel():
                try:
                    if self._state is None:
                        raise UserError("No model is open.")
                    answer.set_result(question(self._state))
                except Exception as error:
                    answer.set_exception(as_refusal(error))

        self._put(job)
        return await asyncio.wrap_future(answer)

    def progress(self, doing: str, if_stopped: str = "the model is as it was") -> Callable[[int, int], None]:
        """For long work, which `cancel` then stops."""
        self._cancelled.clear()

        def report(done: int, total: int) -> None:
            if self._cancelled.is_set():
                raise UserError(f"Stopped; {if_stopped}.")
            if time.monotonic() > self._reported + REDRAW_AFTER:
                self._reported = time.monotonic()
                self.post(Working(f"{doing} {done}/{total} · escape stops"))

        return report

    def new_worker(self) -> Worker:
        """For a long check. Whoever asks for it closes it."""
        return Worker()

    def cancel(self) -> None:
        self._cancelled.set()

    @property
    def idle(self) -> bool:
        checks = [*(self._state.session.running_checks if self._state else []), *self._worker.proofs]
        return all(check.done() for check in checks) and not self._jobs.unfinished_tasks

    def close(self) -> None:
        self.cancel()
        state, self._state = self._state, None
        if state:
            state.document.close()
        self._put(None)
        self._worker.close()

    def post(self, message: Message) -> None:
        with suppress(RuntimeError):  # the app has ended
            self._deliver(message)

    def _put(self, job: Callable[[], object] | None) -> None:
        self._jobs.put(job)
        if self._state or job is None:
            self._may_go_on.set()

    def _serve(self) -> None:
        while job := self._jobs.get():
            self._guarded(job)
            if self._jobs.empty():  # requests that came together are drawn once
                self._guarded(self._take_verdicts)
                self._guarded(self._catch_up)
            self._jobs.task_done()

    def _guarded(self, job: Callable[[], object]) -> None:
        try:
            job()
        except _Interrupted:
            pass
        except Exception as error:
            self.post(Refused(str(as_refusal(error))))

    def _take_verdicts(self) -> None:
        if state := self._state:
            state.settle(wait=False)

    def _catch_up(self) -> None:
        """Draw at once, then search on for as long as nothing else is asked."""
        if (state := self._state) is None:
            return
        if (snapshot := self._draw(state, in_a_hurry=True)).is_partial:
            state.selection.catch_up(self._yield_to_requests)
            if not self._jobs.empty():
                return
            snapshot = self._draw(state)
        drawn, unseen = time.monotonic(), False
        while self._jobs.empty() and state.search_more(self._yield_to_requests):
            unseen = True
            if time.monotonic() > drawn + REDRAW_AFTER or (snapshot.selected is None and state.selection.current()):
                snapshot, drawn, unseen = self._draw(state), time.monotonic(), False
        if unseen:
            self._draw(state)
        if self._jobs.empty():
            collect_garbage()

    def _draw(self, state: EditorState, in_a_hurry: bool = False) -> Snapshot:
        from .capture import capture  # the first picture does not wait for the passes

        snapshot = capture(state, in_a_hurry)
        self._may_go_on.clear()
        self.post(Drawn(snapshot))
        if self._jobs.empty():
            self._may_go_on.wait(PAINT_FIRST)
        for check in (*state.session.running_checks, *self._worker.proofs):
            if check not in self._watched:
                self._watched.add(check)
                check.add_done_callback(lambda _: self._jobs.put(lambda: None))
        return snapshot

    def _yield_to_requests(self, _done: int, _total: int) -> None:
        if not self._jobs.empty():
            raise _Interrupted
