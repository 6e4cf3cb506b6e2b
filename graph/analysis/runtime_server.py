"""The process behind `runtime_kernel`: it runs each model that it is sent, with no inputs."""

import re
from collections.abc import Iterator

import numpy as np

from ..child import memory_cap, serve
from ..engines import in_onnxruntime
from ..limits import CHECK_MEMORY
from .sizes import Array

COPIES = 6
"""How often an engine may hold a model: as bytes, parsed, as tensors and packed for its kernels."""


def _answer(model: bytes) -> Iterator[list[Array] | str]:
    try:
        with memory_cap(CHECK_MEMORY + COPIES * len(model)):
            results = in_onnxruntime(model)({})
    except Exception as error:  # onnxruntime's errors share no base class
        yield re.sub(r"^.* : |^.*Status Message: ", "", str(error).partition("\n")[0]).strip(" .")[:200] or "it failed"
    else:
        yield results if all(isinstance(each, np.ndarray) for each in results) else "its result is no tensor"


if __name__ == "__main__":
    serve(_answer)
