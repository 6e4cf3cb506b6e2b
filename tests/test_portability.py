"""What differs on Windows, as far as it can be shown on any system."""

import ntpath
import os
import pickle
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from shelf import TOUR

from graphedit.session.recipe import recipe_text


@pytest.mark.parametrize(("file", "written"), [("C:/work/w/b.npy", '"w/b.npy"'), ("D:/data/b.npy", 'D:/data/b.npy"')])
def test_a_recipe_names_a_file_on_any_drive(file, written, monkeypatch):
    monkeypatch.setattr("graphedit.session.recipe.os", SimpleNamespace(path=ntpath, sep=ntpath.sep))
    assert written in recipe_text([SimpleNamespace(action={"file": file})], Path("C:/work"))


def test_redirected_output_is_utf8_whatever_the_code_page(tmp_path):
    command = [sys.executable, "-c", "from graphedit.cli.main import main; main()", "explain", TOUR, "-p", "fuse-pad"]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, check=True)
    assert "✓" in done.stdout.decode()


def test_a_busy_engine_ends_when_its_input_closes():
    script = "import time; from graphedit.graph.child import serve; serve(lambda each: map(time.sleep, each))"
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        try:
            child.stdin.write(pickle.dumps([0, 600]))
            child.stdin.flush()
            assert pickle.load(child.stdout) is None
            child.stdin.close()
            child.wait(30)
        finally:
            child.kill()
