"""What `explain` shows for a model, read through the public API."""

import tempfile
from pathlib import Path

import onnx

from graphedit import session


def explained(name, model):
    """Of the model's one match or near miss: each line of the maths by its labels, and what each condition found."""
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(model, path := Path(folder, "model.onnx"))
        with session.open(path, verify=False) as document:
            [match] = document.matches(name)
            explanation = document.explain(name, match.at)
    return dict(line.split(": ", 1) for line in explanation.maths), [each.found for each in explanation.conditions]


def results(maths, *labels):
    """The numbers in which those lines end."""
    return [int(maths[label].rpartition(" = ")[2].replace("−", "-")) for label in labels]
