"""The CPU, in the shape of a compiler: it gives the results that the others are held to."""

from ...graph.engines import ENGINES
from .backend import Compiled, Feed, Options


def compile_and_run(model: bytes, feed: Feed | None, _options: Options) -> Compiled:
    for engine in ENGINES:
        try:
            return Compiled(outputs=engine.start(model)(feed or {}))
        except Exception:  # the engines raise whatever they like
            continue
    return Compiled(not_run="the CPU cannot run it")
