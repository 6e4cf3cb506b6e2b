import runpy
from pathlib import Path

attempt = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks/fuzz.py"))["attempt"]


def test_damaged_files_end_in_an_answer_or_a_message(tmp_path):
    assert {code for seed in range(40) for code in attempt(seed, tmp_path)} == {0, 1, 2}
