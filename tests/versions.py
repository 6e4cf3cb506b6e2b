"""Whether a library is older than the one that `make test` installs, as under `make test-lowest`."""

import re
from importlib.metadata import version
from pathlib import Path

from packaging.version import Version

_PINS = dict(re.findall(r"(.+)==(.+)", (Path(__file__).parents[1] / "constraints.txt").read_text("utf-8")))

IS_OLD_ONNX, IS_OLD_RUNTIME = (Version(version(name)) < Version(_PINS[name]) for name in ("onnx", "onnxruntime"))
