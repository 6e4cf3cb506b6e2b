"""`latency.py MODEL INPUT=1,3,48,192` prints the milliseconds of a run, and then its ratios after onnxsim and `tidy`.

All versions keep their dynamic sizes, and run with onnxruntime's own optimisations on, in one thread. Each round runs
them in turn and takes CPU time, so that a busy machine slows all alike. A figure is the median of the rounds' ratios.
"""

import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from operator import truediv
from pathlib import Path
from typing import Any, cast

import numpy as np
import onnx

from graphedit.cli.arguments import parse_shapes
from graphedit.cli.main import run

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
ROUNDS = 30


def simplified(model: Path) -> onnx.ModelProto:
    return cast(Any, __import__("onnxsim")).simplify(onnx.load(model))[0]


def tidied(model: Path, *flags: str) -> onnx.ModelProto:
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(sys.stderr):
        out = Path(folder, "out.onnx")
        if run(["apply", str(model), "-p", "tidy", "--no-verify", *flags, "-o", str(out)]):
            sys.exit(1)
        return onnx.load(out)


def timer(model: onnx.ModelProto, feed: dict[str, Any]) -> Callable[[], float]:
    runtime = cast(Any, __import__("onnxruntime"))
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = runtime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])

    def seconds() -> float:
        session.run(None, feed)  # the others have had the caches since
        start = time.thread_time()
        session.run(None, feed)
        return time.thread_time() - start

    return seconds


def main(model: Path, shape: str) -> None:
    random = np.random.default_rng(0)
    feed = {name: random.standard_normal(sizes, np.float32) for name, sizes in parse_shapes([shape]).items()}
    versions = [onnx.load(model), simplified(model), tidied(model), tidied(model, "--opset", "17")]
    timers = [timer(version, feed) for version in versions]
    original, *others = zip(*([seconds() for seconds in timers] for _ in range(ROUNDS)), strict=True)
    print(statistics.median(original) * 1e3, *(statistics.median(map(truediv, each, original)) for each in others))


main(Path(sys.argv[1]), sys.argv[2])
