"""Models that many tests use."""

import io
from pathlib import Path

import onnx
from rich.console import Console

from graphedit.graph.ir.assemble import assemble
from graphedit.samples.catalogue import FOLDER
from graphedit.samples.net import Net

MODELS = Path(__file__).parent / "models"
TOUR = FOLDER / "tour.onnx"
SHUFFLENET = Path(onnx.__file__).parent / "backend/test/data/light/light_shufflenet.onnx"
EVERY_FILE = [*sorted(MODELS.glob("*.onnx")), *sorted(FOLDER.glob("*.onnx")), SHUFFLENET]

HOSTILE = ["[/x]", "esc\x1b[31m\x1b]0;title\x07", "<script>alert(1)</script>", "```", "宽字符 w[i]"]


def hostile():
    """Matches and near misses whose every name is markup of some kind."""
    net = Net()
    x = net.input(HOSTILE[0] + "in", [1, 2, 6, 6])
    for index, name in enumerate(HOSTILE):
        x = net.conv(name, net.pad(f"{name}pad", x, [(1, 1), (1, 1)], fill=index % 2), 2, 2)
    return net.model(x)


def saved(model, folder, name="model.onnx"):
    onnx.save(model, folder / name)
    return folder / name


def bytes_of(session):
    return assemble(session.model).SerializeToString()


def printed(renderable, width=80):
    console = Console(file=io.StringIO(), width=width)
    console.print(renderable)
    return console.file.getvalue()
