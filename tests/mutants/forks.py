"""Running tests in a copy of this process, which has imported and collected everything already."""

import os
import pickle
import resource
import signal
import sys
import time
import traceback

from _pytest.runner import runtestprotocol
from observe import digests, watch

MOST_MEMORY = 3 << 30
MOST_WAITING = 300
"""Seconds on the clock for one test, which only a deadlock takes. The limit that counts is on CPU time."""


class Died(Exception):
    """The copy crashed, or went over a limit."""


def forked(work, *arguments):
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            with os.fdopen(writing, "wb") as pipe:
                pickle.dump(work(*arguments), pipe)
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe:
        reply = pipe.read()
    if os.waitpid(child, 0)[1]:
        raise Died
    if not reply:
        sys.exit("The runner itself failed; see above.")
    return pickle.loads(reply)


def fails(test, seconds):
    signal.setitimer(signal.ITIMER_PROF, seconds)
    signal.alarm(MOST_WAITING)
    test.repr_failure = lambda *_, **__: "failed"  # formatting a traceback takes longer than most tests
    failed = any(report.failed for report in runtestprotocol(test, log=False))
    signal.alarm(0)
    return failed


def lines_run(work, files):
    """By the names that `files` has for their paths."""
    lines = {}

    def on_line(frame, _event, _argument):
        lines.setdefault(files[frame.f_code.co_filename], set()).add(frame.f_lineno)
        return on_line

    sys.settrace(lambda frame, *_: on_line if frame.f_code.co_filename in files else None)
    work()
    sys.settrace(None)
    return {name: sorted(numbers) for name, numbers in lines.items()}


def baseline(test, files, clauses):
    """With no mutation: whether it fails, its CPU seconds, the lines and clauses that it runs, and what it saw."""
    failed, seen, start = [], watch(), time.process_time()
    lines = lines_run(lambda: failed.append(fails(test, MOST_WAITING)), files)
    for file, *clause in clauses:
        lines.setdefault(file, []).append(str(clause))
    return {"failed": any(failed), "seconds": time.process_time() - start, "lines": lines, "seen": digests(seen)}


def observed(test):
    seen = watch()
    fails(test, MOST_WAITING)
    return seen


def hunt(install, tests, baselines, patience):
    """The first test that fails, or else for each kind the first test that saw something else, with what it saw."""
    try:
        install()
    except Exception:
        return "the import", {}
    seen, changed = watch(), {}
    for test in tests:
        usual = baselines[test.nodeid]
        if fails(test, 2 + 10 * usual["seconds"]):
            return test.nodeid, {}
        for kind, digest in digests(seen).items():
            if digest != usual["seen"][kind]:
                changed.setdefault(kind, (test.nodeid, set(seen[kind])))
            seen[kind].clear()
        if time.process_time() > patience:
            break
    return "", changed
