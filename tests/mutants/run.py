"""Make each small mistake in the rules and their maths, and fail if the tests let one through. See docs/testing.md."""

import argparse
import os
import random
import sys
import tempfile
import tomllib
from collections import Counter
from pathlib import Path

os.environ |= {"MUTANTS": "1", "ORT_DISABLE_TELEMETRY": "1", "OPENBLAS_NUM_THREADS": "1"}

import pytest
from campaign import KILLED, ROOT, Campaign, name_of
from mutations import mutants_of

SOURCES = [ROOT / "passes", ROOT / "maths" / "window.py", ROOT / "graph" / "analysis" / "geometry.py"]
PATTERNS = (
    "passes",
    "maths/test_window.py",
    "graph/test_geometry.py",
    "proof/test_toml_*.py",
    "proof/test_verdicts.py",
)
TESTS = [path for pattern in PATTERNS for path in sorted((ROOT / "tests").glob(pattern))]
HARMLESS = Path(__file__).with_name("harmless.toml")


def python_files(paths):
    return sorted({file.resolve() for path in paths for file in (path.rglob("*.py") if path.is_dir() else [path])})


def cpu_seconds():
    return sum(os.times()[:4])


class InPlaceOfTheTests:
    """A pytest plug-in that takes over once the tests are collected."""

    def __init__(self, mutants, harmless, patience):
        self.mutants, self.harmless, self.patience, self.passed = mutants, harmless, patience, False

    def pytest_runtestloop(self, session):
        if session.testsfailed:
            raise session.Interrupted("the tests cannot be collected")
        files = sorted({mutant.path for mutant in self.mutants})
        campaign = Campaign(session.items, python_files([*SOURCES, *files]), self.patience)
        waiting = [each for each in self.mutants if each.key not in self.harmless and not campaign.known(each)]
        broken = campaign.prepare() if waiting else []
        for name in broken:
            print(f"left out, as it fails with no mutation: {name}")
        start, counts = cpu_seconds(), Counter()
        for mutant in self.mutants:
            result = {} if mutant.key in self.harmless else campaign.known(mutant) or campaign.run(mutant)
            counts[outcome := result.get("outcome", "listed as harmless")] += 1
            if result and outcome != KILLED:
                print(f"{mutant.key}\n    line {mutant.old.lineno}: {outcome} {result['example']}".rstrip(), flush=True)
        print(f"{len(self.mutants)} mutants", *(f"{count:6} {what}" for what, count in counts.most_common()), sep="\n")
        if waiting:
            each = (cpu_seconds() - start) / len(waiting)
            print(f"{len(waiting)} were run, in {each:.2f} CPU seconds each, after {start:.0f} to prepare")
        self.passed = not broken and counts.keys() <= {KILLED, "listed as harmless"}
        return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=SOURCES, help="the files or folders to mutate")
    parser.add_argument("--tests", nargs="+", type=Path, default=TESTS, help="the tests to run")
    parser.add_argument("--only", default="", metavar="TEXT", help="the mutants whose key holds this")
    parser.add_argument("--sample", type=int, metavar="N", help="this many, chosen at random")
    parser.add_argument("--seed", type=int, default=0, help="of the sample")
    parser.add_argument("--patience", type=float, default=60, help="CPU seconds of tests after which a mutant survives")
    parser.add_argument("--list", action="store_true", help="print the keys, and run nothing")
    options = parser.parse_args()
    if wrong := [path for path in options.paths if not (path.exists() and path.resolve().is_relative_to(ROOT))]:
        parser.error(f"the project has no {wrong[0]}")
    names = {name_of(path): path for path in python_files(options.paths)}
    mutants = [mutant for name, path in names.items() for mutant in mutants_of(path, name)]

    groups = tomllib.loads(HARMLESS.read_text("utf-8")).get("harmless", [])
    harmless = {key: group["why"] for group in groups for key in group["mutants"]}
    unmatched = harmless.keys() - {mutant.key for mutant in mutants}
    stale = [key for key in unmatched if (file := key.split()[0]) in names or not (ROOT / file).exists()]
    for key in sorted(stale):
        print(f"in {HARMLESS.name}, but no longer a mutant: {key}")

    mutants = [mutant for mutant in mutants if options.only in mutant.key]
    if options.sample is not None and options.sample < len(mutants):
        mutants = random.Random(options.seed).sample(mutants, max(options.sample, 0))
    if not mutants:
        parser.error("that leaves no mutant")
    if options.list:
        print(*(mutant.key for mutant in mutants), sep="\n")
        return 0
    plugin = InPlaceOfTheTests(mutants, harmless, options.patience)
    with tempfile.TemporaryDirectory() as folder:
        settings = ["-qq", "-s", "--assert=plain", f"--basetemp={folder}", "-pno:cacheprovider", "-pno:faulthandler"]
        pytest.main([*map(str, options.tests), *settings], [plugin])
    return int(bool(stale) or not plugin.passed)


if __name__ == "__main__":
    sys.exit(main())
