"""The models that ship with graphedit. `python -m graphedit.samples.catalogue` writes them again."""

import inspect
from pathlib import Path

import onnx

from . import core_rewrites, more_rewrites, tour

FOLDER = Path(__file__).parent
BUILDERS = {"tour": tour.tour, **core_rewrites.BUILDERS, **more_rewrites.BUILDERS}
EXPORTED = {"keras-atrous": "Two dilated Keras convs as tf2onnx wrote them, with run-time sizes."}


def samples() -> list[tuple[str, Path, str]]:
    """Name, file and a line about each."""
    built = [(name, (inspect.getdoc(builder) or "").partition("\n")[0]) for name, builder in BUILDERS.items()]
    core = 1 + len(core_rewrites.BUILDERS)
    return [(name, FOLDER / f"{name}.onnx", about) for name, about in (*built[:core], *EXPORTED.items(), *built[core:])]


def is_sample(path: Path) -> bool:
    return path.resolve().parent == FOLDER.resolve()


if __name__ == "__main__":
    for sample, build in BUILDERS.items():
        onnx.save(build(), FOLDER / f"{sample}.onnx")
