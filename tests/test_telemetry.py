"""onnxruntime reads its switch once, when it is imported."""

import os
import subprocess
import sys

import pytest

SPY = """
import os, sys

class Spy:
    def find_spec(self, name, *_):
        if name == "onnxruntime":
            print(os.environ.get("ORT_DISABLE_TELEMETRY"), flush=True)
            os._exit(0)

sys.meta_path.insert(0, Spy())
"""


def switch_at_import(code, **variables):
    others = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    return subprocess.check_output([sys.executable, "-c", SPY + code], env=others | variables, text=True).strip()


@pytest.mark.parametrize(
    "code",
    [
        "import graphedit.session.check.server",
        "import graphedit.graph.engines",
        "from graphedit.session import open; import onnxruntime",
        "from graphedit.passes import rewrite; import onnxruntime",
        "import graphedit.cli.main, onnxruntime",
    ],
)
def test_telemetry_is_off_before_onnxruntime_is_imported(code):
    assert switch_at_import(code) == "1"


def test_the_user_has_the_last_word():
    assert switch_at_import("import graphedit.graph.engines", ORT_DISABLE_TELEMETRY="0") == "0"
