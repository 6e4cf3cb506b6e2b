"""A figure's numbers must be those of the model: each is held against onnxruntime or numpy."""

import itertools
import random

import numpy as np
import pytest
from oracle import runner

from graphedit.draw.figure import Drawing
from graphedit.graph.errors import UserError
from graphedit.graph.ir.assemble import assemble
from graphedit.session.session import Session
from graphedit.teach.by_hand import small_input
from graphedit.teach.figures import layout
from graphedit.teach.knobs import CHOICES
from graphedit.teach.lesson import Stage
from graphedit.teach.scenes import SCENES


def drawn(picture, scene, seed, fixed):
    choose = random.Random(seed)
    while True:
        knobs = {name: choose.choice(CHOICES[name][:6]) for name in SCENES[scene].defaults if choose.random() < 0.5}
        stage = Stage(scene, knobs | fixed)
        try:
            session = Session(stage.model(), stage.rules(), verify=False)
            return stage.figure(picture, session), session
        except UserError:
            continue


def numbers(figure, name):
    return [cell.number for cell in figure.named(name)]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("picture", "scene", "fixed", "rows"),
    [
        ("stamps", "transposed-conv", {"axes": 1}, ["y"]),
        ("stamps", "transposed-conv", {"axes": 2}, ["y"]),
        ("sub-pixel", "transposed-conv", {"axes": 1}, ["y"]),
        ("phases", "flatten-atrous", {"axes": 1}, ["y", "y′"]),
        ("matrix", "fuse-pad", {}, ["y"]),
        ("matrix", "transposed-conv", {"axes": 1}, ["y"]),
        ("normalised", "fold-batchnorm", {}, ["y", "y′"]),
    ],
)
def test_the_outputs_are_those_of_onnxruntime(picture, scene, fixed, rows, seed):
    figure, session = drawn(picture, scene, seed, fixed)
    x = np.zeros(session.facts[session.model.main.find("x")].shape, np.float32)
    for index in np.ndindex(x.shape):
        x[index] = small_input(index[2:])
    [y] = runner(assemble(session.model))({"x": x})
    for row in rows:
        np.testing.assert_allclose(numbers(figure, row), y.ravel(), atol=1e-4)


def test_the_merged_kernel_is_the_one_that_the_pass_writes():
    figure, session = drawn("kernels", "merge-branches", 0, {"wide": 3, "shortcut": "yes", "relu": "no"})
    session.apply_all(session.rules[0])
    [conv] = session.model.main.sorted_nodes()
    assert numbers(figure, "w′") == session.facts.constant(session.model.main.find(conv.inputs[1])).ravel().tolist()


def test_orders_in_memory_and_perms_are_numpys():
    figure = layout.memory(3, 2, 4)
    planes = np.reshape(numbers(figure, "NCHW"), (3, 2, 4))
    assert numbers(figure, "NHWC") == planes.transpose(1, 2, 0).ravel().tolist()
    x = np.zeros((2, 3, 4, 5))
    for first, second in itertools.product([(0, 2, 3, 1), (0, 1, 3, 2), (3, 0, 2, 1)], repeat=2):
        figure, shape = layout.permutations(x.shape, [first, second]), x.transpose(first).transpose(second).shape
        assert tuple(numbers(figure, "shape2")) == x.transpose(numbers(figure, "merged")).shape == shape


def test_a_concealed_figure_holds_no_result_and_no_sum():
    figure, _ = drawn("stamps", "transposed-conv", 0, {"axes": 1, "size": 3, "kernel": 3})
    concealed = figure.concealed(figure.named("y[1]"))
    assert not any(cell.says for cell in concealed.cells)
    assert {cell.text for cell in concealed.grids[-1].cells} == {"", "?"}


@pytest.mark.parametrize("width", [40, 78, 120])
def test_a_figure_shrinks_to_fit_and_every_cell_can_be_reached_by_the_arrows(width):
    figure, _ = drawn("deal", "flatten-atrous", 0, {"size": 6, "block": 2, "kernel": 1})
    drawing = Drawing(figure, width, 22)
    assert drawing.fits
    reached, waiting = set(), [figure.start]
    while waiting:
        if (cell := waiting.pop()) and cell not in reached:
            reached.add(cell)
            waiting += [drawing.next_to(cell, *way) for way in ((0, 1), (0, -1), (1, 0), (-1, 0))]
    assert reached == set(drawing.places)
