"""Which tests to try against which mutant, and what need not be tried again."""

import ast
import gc
import hashlib
import importlib
import json
import os
import re
from collections import Counter, defaultdict
from functools import cache, partial
from pathlib import Path

from clauses import clauses_needed, record_clauses
from constants import Constants
from forks import Died, baseline, fails, forked, hunt, lines_run, observed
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


@cache
def _definitions(file):
    body = ast.parse((ROOT / file).read_text("utf-8")).body if (ROOT / file).is_file() else []
    return {each.name: digest(ast.dump(each)) for each in body if hasattr(each, "name")}


def source_of(test):
    """A digest of the function behind a test's id. None if there is none."""
    file, _, name = test.partition("[")[0].partition("::")
    return _definitions(file).get(name.partition("::")[0])


class Campaign:
    def __init__(self, tests, traced, patience):
        """`traced` are all the files that may be mutated. `patience` is the CPU seconds of tests for one mutant."""
        self.patience = patience
        self.tests = {test.nodeid: test for test in tests}
        self.traced = {str(path): name_of(path) for path in traced}
        self.results, self.baselines = Log("results.jsonl"), Log("baselines.jsonl")
        shared = [path for path in sorted(ROOT.glob("[!.]*/**/*.py")) if not path.name.startswith("test_")]
        shared = [path for path in shared if path.parent != Path(__file__).parent]
        self.code = digest(*shared, *self.traced.values(), os.environ.get("SEEDS", ""))
        self.everything = digest(self.code, *self.tests, *sorted({test.path for test in tests}), str(patience))
        self.reaching = defaultdict(set)
        self.kills = Counter(
            (key.partition(":")[0], each["by"]) for key, each in self.results.items() if each["outcome"] == KILLED
        )

    def known(self, mutant):
        """A kill stands while its function and its test's function do. A survivor stands until any code changes."""
        result = self.results.get(mutant.key)
        return result if result and result["stands"] == self._stands(mutant, result["by"]) else None

    def prepare(self):
        """Gives the tests that fail with no mutation. They are left out."""
        modules = [_imported(Path(path)) for path in self.traced]
        self.constants = Constants(modules)
        self.on_import = forked(lines_run, self.constants.work_out, self.traced)
        self.functions = functions_of(self.traced)
        _warm_up(self.tests)
        self.constants.forget()
        gc.freeze()
        stands = {name: digest(self.code, source_of(name)) for name in self.tests}
        if missing := [name for name in self.tests if self.baselines.get(name, {}).get("stands") != stands[name]]:
            forked(self._run_unmutated, missing, stands)
            self.baselines = Log("baselines.jsonl")
        for name in self.tests:
            for file, lines in () if self.baselines[name]["failed"] else self.baselines[name]["lines"].items():
                for line in (None, *lines):
                    self.reaching[file, line].add(name)
        return [name for name in self.tests if self.baselines[name]["failed"]]

    def _run_unmutated(self, names, stands):
        self.constants.work_out()  # as for a mutant, so that only the mistake can be what kills
        clauses = record_clauses(self.functions, self.traced)
        gc.freeze()
        for name in names:  # each in a fork of its own, so that no cache hides a line from it
            found = forked(baseline, self.tests[name], self.traced, clauses)
            self.baselines.keep(name, found | {"stands": stands[name]})

    def run(self, mutant):
        tests = self._tests_for(mutant)
        install = partial(self._install, mutant)
        try:
            killer, changed = forked(hunt, install, tests, self.baselines, self.patience) if tests else ("", {})
        except Died:
            killer, changed = "a crash or a limit", {}
        outcome, example = (KILLED, "") if killer else self._gravest(changed) if tests else (UNREACHED, "")
        result = {"outcome": outcome, "by": killer, "example": example, "stands": self._stands(mutant, killer)}
        self.results.keep(mutant.key, result)
        self.kills[mutant.key.partition(":")[0], killer] += 1
        return result

    def _install(self, mutant):
        tree = mutant.install(self.functions[mutant.path])
        if self._runs_on_import(mutant):
            self.constants.work_out(mutant.path, tree, [*mutant.ancestors, mutant.old][1])
        self.constants.forget()

    def _runs_on_import(self, mutant):
        return not mutant.lines or not {*self.on_import.get(name_of(mutant.path), ())}.isdisjoint(mutant.lines)

    def _stands(self, mutant, killer):
        return digest(mutant.source, source_of(killer) or killer or self.everything)

    def _tests_for(self, mutant):
        """Its last killer first. Then by the chance of a kill for the time, and the seeds of a test wait their turn."""
        file, function = name_of(mutant.path), mutant.key.partition(":")[0]
        near = set().union(*(self.reaching[file, line] for line in mutant.lines or [None]))
        names = {name for name in self.tests if not self.baselines[name]["failed"]}
        if self._runs_on_import(mutant):
            near = self.reaching[file, None] | {name for name in names if "/test_laws" in name}
        else:
            clauses = clauses_needed(mutant)
            names = set().union(*(self.reaching[file, clause] for clause in clauses)) if clauses else near
        words = [word for part in Path(file).with_suffix("").parts[-2:] for word in (part, part.replace("_", "-"))]

        def chance(name):
            is_own = any(f"test_{word}" in name or f"[{word}" in name for word in words)
            return (1 + min(self.kills[function, name], 4)) * (16 if is_own else 1) * (16 if name in near else 1)

        cost = {name: self.baselines[name]["seconds"] / chance(name) for name in names}
        spent, turn, last = Counter(), {}, self.results.get(mutant.key, {}).get("by")
        for name in sorted(names, key=lambda name: (cost[name], name)):
            spent[family := re.sub(r"\[\d+]$", "", name)] += cost[name]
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


def _warm_up(tests):
    """What pytest and the libraries do on first use, so that no fork has to."""
    from graphedit.graph.analysis import runtime_kernel, runtime_server

    # A fork is a process of its own already, and starting another for onnxruntime takes longer than its tests.
    runtime_kernel._answer = runtime_kernel._remembered = lambda request: next(runtime_server._answer(request))
    for name in [name for name in tests if name.endswith(("[fold-constants]", "[fuse-pad]"))]:
        fails(tests[name], 0)
