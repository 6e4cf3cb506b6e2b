"""Which tests to try against which mutant, and what need not be tried again."""

import gc
import hashlib
import importlib
import json
import os
from collections import Counter, defaultdict
from functools import cache, partial
from pathlib import Path

from forks import Died, baseline, forked, hunt, observed
from mutations import functions_of
from observe import KINDS

ROOT = Path(__file__).resolve().parents[2]
CACHE = ROOT / ".mutants_cache"
KILLED, UNREACHED, UNSEEN = "killed", "no test reaches it", "changes nothing on the tests' models"


class Log(dict):
    """A dict that appends each entry to a file, so a run can be stopped at any time."""

    def __init__(self, name):
        CACHE.mkdir(exist_ok=True)
        self.path = CACHE / name
        lines = self.path.read_text("utf-8").split("\n")[:-1] if self.path.exists() else []
        super().__init__(map(json.loads, lines))
        self.path.write_text("".join(json.dumps(entry) + "\n" for entry in self.items()), "utf-8")

    def keep(self, key, value):
        self[key] = value
        with self.path.open("a", encoding="utf-8") as file:
            file.write(json.dumps([key, value]) + "\n")


@cache
def digest(*parts):
    texts = (part.read_bytes() if isinstance(part, Path) else part.encode() for part in parts)
    return hashlib.sha256(b"\0".join(texts)).hexdigest()[:16]


def name_of(path):
    return path.relative_to(ROOT).as_posix()


class Campaign:
    def __init__(self, tests, traced):
        """`traced` are all the files that may be mutated."""
        self.tests = {test.nodeid: test for test in tests}
        self.traced = {str(path): name_of(path) for path in traced}
        self.results, self.baselines = Log("results.jsonl"), Log("baselines.jsonl")
        shared = [path for path in sorted(ROOT.glob("[!.]*/**/*.py")) if not path.name.startswith("test_")]
        self.code = digest(*shared, *self.traced.values(), os.environ.get("SEEDS", ""))
        self.everything = digest(self.code, *self.tests, *sorted({test.path for test in tests}))
        self.reaching = defaultdict(set)
        self.kills = Counter(
            (key.partition(":")[0], each["by"]) for key, each in self.results.items() if each["outcome"] == KILLED
        )

    def known(self, mutant):
        """A kill stands while its function and its test's file do. A survivor stands until any code changes."""
        result = self.results.get(mutant.key)
        return result if result and result["stands"] == self._stands(mutant, result["by"]) else None

    def prepare(self, files):
        """Gives the tests that fail with no mutation. They are left out."""
        self.modules = {path: _imported(path) for path in files}
        self.functions = {path: functions_of(path) for path in files}
        _warm_up()
        gc.freeze()
        for name, test in self.tests.items():
            stands = digest(self.code, test.path)
            if self.baselines.get(name, {}).get("stands") != stands:
                # Each in a fork of its own, so that no cache hides a line from it.
                self.baselines.keep(name, forked(baseline, test, self.traced) | {"stands": stands})
            for file, lines in () if self.baselines[name]["failed"] else self.baselines[name]["lines"].items():
                for line in (None, *lines):
                    self.reaching[file, line].add(name)
        return [name for name in self.tests if self.baselines[name]["failed"]]

    def run(self, mutant):
        tests = self._tests_for(mutant)
        install = partial(mutant.install, self.modules[mutant.path], self.functions[mutant.path])
        try:
            killer, changed = forked(hunt, install, tests, self.baselines) if tests else ("", {})
        except Died:
            killer, changed = "a crash or a limit", {}
        outcome, example = (KILLED, "") if killer else self._gravest(changed) if tests else (UNREACHED, "")
        result = {"outcome": outcome, "by": killer, "example": example, "stands": self._stands(mutant, killer)}
        self.results.keep(mutant.key, result)
        self.kills[mutant.key.partition(":")[0], killer] += 1
        return result

    def _stands(self, mutant, killer):
        return digest(mutant.source, self.tests[killer].path if killer in self.tests else self.everything)

    def _tests_for(self, mutant):
        """Its last killer first. Then by kills in this function for the time, and test functions take turns."""
        names = set().union(*(self.reaching[name_of(mutant.path), line] for line in mutant.lines or [None]))
        function, last = mutant.key.partition(":")[0], self.results.get(mutant.key, {}).get("by")
        cost = {name: self.baselines[name]["seconds"] / (1 + 4 * self.kills[function, name]) for name in names}
        spent, turn = Counter(), {}
        for name in sorted(names, key=lambda name: (cost[name], name)):
            spent[family := name.partition("[")[0]] += cost[name]
            turn[name] = spent[family]
        return [self.tests[name] for name in sorted(turn, key=lambda name: (name != last, turn[name]))]

    def _gravest(self, changed):
        for kind in filter(changed.get, KINDS):
            name, now = changed[kind]
            if (usual := forked(observed, self.tests[name])[kind]) != now:
                was, becomes = (min(lines, default="nothing") for lines in (usual - now, now - usual))
                return f"changes {kind}", f"{name}\n    was {was}\n    is  {becomes}"
        return UNSEEN, ""


def _imported(path):
    name = name_of(path).removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    return importlib.import_module(f"graphedit.{name}")


def _warm_up():
    """What the libraries do on first use, so that no fork has to. Our own caches stay empty."""
    import onnx
    from oracle import random_feed, runner

    model = onnx.load(ROOT / "samples" / "fuse-pad.onnx")
    onnx.checker.check_model(model, full_check=True)
    runner(model)(random_feed(model, {}))
