"""A Python process that answers requests. Engines run in one, so that a crash or a hang there is only an error here."""

import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterable
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from typing import Any, BinaryIO


class NoAnswer(Exception):
    """The process did not start, crashed, ran too long or was closed. The message is a clause that says which."""


class TooSlow(NoAnswer):
    """It ran too long."""


class Child:
    """Runs `module`, which calls `serve`. The process starts on first use, and again after a crash."""

    def __init__(self, module: str, patience: float) -> None:
        """`patience` is in seconds, for each reply."""
        self._module, self._patience = module, patience
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._deadline = 0.0
        self._closed = False

    def start(self) -> subprocess.Popen[bytes]:
        with self._lock:
            if self._closed:
                raise NoAnswer("the session was closed")
            try:
                # A session of its own, or on Windows a group, keeps Ctrl-C from it. -P keeps the current folder
                # out of its imports.
                self._process = self._process or subprocess.Popen(
                    [sys.executable, "-P", "-m", self._module],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                    creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
                )
            except OSError as error:
                raise NoAnswer(f"the engine's process did not start: {error.strerror}") from None
            return self._process

    def ask(self, request: object, replies: int = 1) -> Generator[Any]:
        """Each reply as it comes. One thread asks at a time; any thread may `close`."""
        process = self.start()
        assert process.stdin and process.stdout
        self._deadline = time.monotonic() + self._patience
        threading.Thread(target=self._watch, args=[process, ended := threading.Event()], daemon=True).start()
        try:
            pickle.dump(request, process.stdin)
            process.stdin.flush()
            while replies:
                reply = pickle.load(process.stdout)
                self._deadline = time.monotonic() + self._patience
                replies -= 1
                yield reply
        except Exception:  # half a reply can fail to unpickle in any way
            if not self._closed and time.monotonic() >= self._deadline:
                raise TooSlow(f"it ran for more than {self._patience:g} s") from None
            raise NoAnswer("the session was closed" if self._closed else "the engine crashed") from None
        finally:
            ended.set()
            if replies:  # or they would be taken for the answer to the next request
                self._discard()

    def close(self) -> None:
        with self._lock:
            self._closed = True
        self._discard()

    def _watch(self, process: subprocess.Popen[bytes], ended: threading.Event) -> None:
        while (left := self._deadline - time.monotonic()) > 0:
            if ended.wait(left):
                return
        process.kill()

    def _discard(self) -> None:
        with self._lock:
            process, self._process = self._process, None
        if process:
            with suppress(OSError), process:
                if sys.platform == "win32":
                    process.kill()
                else:
                    os.killpg(process.pid, signal.SIGKILL)  # with the programs that it has started


def serve(answer: Callable[[Any], Iterable[object]]) -> None:
    """The child's side. It ends when its input closes, as it does when the parent dies, so it cannot outlive us."""
    gc.freeze()
    source, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # on Windows, a library that looks at it would wait for our read
    os.dup2(2, 1)  # whatever an engine prints must not get among the replies
    requests: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_receive, args=[source, requests], daemon=True).start()
    while True:
        for reply in answer(requests.get()):
            pickle.dump(reply, replies)
            replies.flush()


def _receive(source: BinaryIO, requests: SimpleQueue[Any]) -> None:
    """On a thread, so that the end of the input is seen in the middle of a run too."""
    try:
        while True:
            requests.put(pickle.load(source))
    finally:
        os._exit(1)


@contextmanager
def memory_cap(most: int) -> Generator[None]:
    """In bytes. Only on Linux: elsewhere the limit does not count mapped memory, or does not exist."""
    if sys.platform != "linux":
        yield
        return
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (most if hard == resource.RLIM_INFINITY else min(most, hard), hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))
