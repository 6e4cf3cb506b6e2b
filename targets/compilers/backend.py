"""What a compiler is to graphedit, and the two that it knows."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec

from ...graph.analysis.sizes import Array

Feed = Mapping[str, Array]
Options = Mapping[str, int]


@dataclass(frozen=True)
class Request:
    """All that the compiler's process is told."""

    module: str
    model: bytes
    """Empty to find out whether the module loads."""
    feed: Feed | None
    options: Options
    folder: str
    """For whatever the compiler leaves lying about."""


@dataclass(frozen=True)
class Compiled:
    """What a compiler made of a model."""

    refusal: str = ""
    """In its own words. Empty if it took the model."""
    on_cpu: tuple[str, ...] = ()
    """The names of the nodes that it left to the CPU."""
    outputs: list[Array] | None = None
    """None if the model was not run."""
    not_run: str = ""
    """Why a model that it took could not be run."""


@dataclass(frozen=True)
class Backend:
    """A compiler. It is only ever imported in the compiler's process."""

    name: str
    module: str
    """It has `compile_and_run(model: bytes, feed: Feed | None, options: Options) -> Compiled`."""
    tolerance: float
    """How far a right result may be off, as a share of the tensor's largest value."""
    smallest: float = 2.0**-126
    """It may take a number below this for 0."""
    packages: tuple[str, ...] = ()
    install: str = ""
    options: Options = field(default_factory=dict[str, int])
    """Those that a target may set, with their values."""

    @property
    def is_installed(self) -> bool:
        return all(map(find_spec, self.packages))


BACKENDS = {
    "qnn-htp": Backend(
        "Qualcomm's HTP compiler",
        f"{__package__}.qnn",
        tolerance=0.03,  # it computes in float16
        smallest=2.0**-14,
        packages=("onnxruntime_qnn",),
        install="In graphedit's folder, run `pip install '.[qnn]'`; Qualcomm's own licence applies to it.",
        options={"htp_arch": 75, "soc_model": 57},
    ),
    "tosa": Backend(
        "the TOSA compiler",
        f"{__package__}.tosa",
        tolerance=0.01,
        packages=("torch_mlir", "tosa_tools"),
        install="In graphedit's folder, run `pip install '.[tosa]'` and `pip install --no-deps tosa-tools`.",
    ),
}
