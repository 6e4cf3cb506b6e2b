"""The process, the narrowing and the repairs, before the back end in fake_compiler.py."""

import json
from dataclasses import replace

import numpy as np
import onnx
import pytest
from oracle import assert_equivalent, census
from shelf import saved

from graphedit.graph.analysis.facts import Facts
from graphedit.graph.errors import UserError
from graphedit.graph.ir.assemble import assemble
from graphedit.graph.ir.model import Model
from graphedit.samples.net import Net
from graphedit.session.compilation import fix_by_compiler
from graphedit.session.index import no_progress
from graphedit.session.recipe import replay
from graphedit.session.session import Session
from graphedit.session.set_target import set_target
from graphedit.targets import load_target
from graphedit.targets.compilers.backend import BACKENDS
from graphedit.targets.compilers.judge import judge
from graphedit.targets.compilers.narrowing import culprits
from graphedit.targets.compilers.process import Compiler, OutOfTime


@pytest.fixture(scope="module")
def compiler(fake_backend):
    with Compiler(fake_backend) as shared:
        yield shared


def chain(*ops, shape=(1, 4, 6, 6)):
    net = Net()
    x = net.input("x", shape)
    for index, op in enumerate(ops):
        x = net.op(op, f"{op.lower()}{index}", x)
    return net.model(x)


def faults(compiler, model):
    found = judge(compiler, Facts(Model(model)), no_progress).faults
    return sorted((fault.problem.value, *(node.label for node in fault.nodes)) for fault in found)


def upsampler(net, x):
    return net.deconv("up", x, 4, 4, (3, 3), strides=[2, 2], pads=[1] * 4, output_padding=[1, 1], group=4)


@pytest.mark.parametrize(
    ("ops", "wanted"),
    [
        (["Relu", "Tanh"], []),
        (["Sin", "Relu", "Tanh", "Sin"], [("refused", "sin0"), ("refused", "sin3")]),
        (["Relu", "Cos", "Tanh"], [("cpu", "cos1")]),
        (["Relu", "Erf", *["Tanh"] * 30], [("wrong", "erf1")]),  # and nothing downstream of it
        (["Relu", "Erf", "Sign"], [("wrong", "erf1")]),  # though the output is right
        (["Relu", "Tanh", "Abs", "Neg", "Tanh", "Tanh"], [("wrong", "abs2", "neg3")]),
        (["Sin", "Cos", "Erf"], [("cpu", "cos1"), ("refused", "sin0"), ("wrong", "erf2")]),
    ],
)
def test_each_fault_is_narrowed_to_its_nodes(ops, wanted, compiler):
    assert faults(compiler, chain(*ops)) == wanted


def test_a_crash_is_a_refusal_and_the_rest_is_judged(compiler):
    assert faults(compiler, chain("Tan", "Erf")) == [("refused", "tan0"), ("wrong", "erf1")]


@pytest.mark.parametrize("length", range(2, 12))
def test_any_run_of_nodes_that_fails_together_is_found_exactly(length):
    for run in (range(start, stop) for stop in range(1, length + 1) for start in range(stop)):
        assert culprits(range(length), lambda part, run=run: {*run} <= {*part}) == [run]


def test_a_quantized_op_is_judged_with_its_q_and_dq(compiler):
    net = Net()
    x, grid = net.input("x", [1, 8]), [net.constant("scale", np.float32(0.02)), net.constant("zero", np.int8(0))]
    for op in ("Relu", "Erf", "Tanh"):
        x = net.op(op, op, net.op("DequantizeLinear", f"dq{op}", net.op("QuantizeLinear", f"q{op}", x, *grid), *grid))
    assert faults(compiler, net.model(x)) == [("wrong", "Erf")]


@pytest.mark.parametrize(("op", "wanted"), [("Sigmoid", []), ("Exp", [("wrong", "tiny")])])
def test_only_a_probability_may_vanish(op, wanted, compiler):
    net = Net()
    low = net.op("Sub", "low", net.input("x", [1, 8]), net.constant("by", np.float32(20)))
    assert faults(compiler, net.model(net.op(op, "tiny", low))) == wanted


def test_at_run_time_sizes_it_says_that_no_numbers_were_compared(compiler):
    found = judge(compiler, Facts(Model(chain("Erf", shape=["n", 4]))), no_progress)
    assert (found.faults, found.error) == ([], None) and "--shape" in found.not_compared


def test_a_hang_meets_the_time_limit(fake_backend, compiler, monkeypatch):
    faults(compiler, chain("Relu"))  # so that it has started
    with monkeypatch.context() as patch:
        patch.setattr(compiler._child, "_patience", 0.3)
        with pytest.raises(OutOfTime, match="--time-limit"):
            compiler.compile(chain("Sinh").SerializeToString(), None)
    assert faults(compiler, chain("Cos")) == [("cpu", "cos0")]


def test_giving_up_does_not_wait_for_the_compiler(fake_backend):
    def impatient():
        raise UserError("Stopped")

    with pytest.raises(UserError, match="Stopped"), Compiler(fake_backend) as compiler:
        compiler.compile(chain("Sinh").SerializeToString(), None, impatient)
    assert compiler._child._process is None


def test_a_broken_install_is_not_taken_for_a_refusal(fake_backend):
    with Compiler(replace(fake_backend, module="no_such_module")) as broken, pytest.raises(UserError, match="start"):
        faults(broken, chain("Relu"))


def test_fix_repairs_until_the_compiler_agrees_and_its_steps_replay(fake_target, compiler, worker):
    net = Net()
    y = upsampler(net, net.input("x", [1, 4, 5, 5]))
    model = net.model(net.op("Sin", "sin", net.op("Concat", "joined", y, y, y, y, axis=1)))
    session, again = (Session(Model(model), worker=worker) for _ in range(2))
    set_target(session, fake_target)

    fixed, _ = fix_by_compiler(session, load_target(fake_target), compiler)

    assert [repair.at for repair in fixed.repairs] == ["up", "joined"]
    assert [each.node.label for each in fixed.remaining] == ["sin"]
    assert_equivalent(model, assemble(session.model))
    replay(again, [step.action for step in session.history.applied])
    assert census(assemble(again.model)) == census(assemble(session.model))


def test_a_repair_that_goes_wrong_among_its_neighbours_is_taken_back_alone(fake_target, compiler, worker):
    net = Net()
    y = net.op("Elu", "elu", net.pad("crop", net.input("x", [1, 4, 6, 6]), [(-1, 0), (0, 0)]))
    session = Session(Model(net.model(net.op("Concat", "joined", y, y, y, y, axis=1))), worker=worker)
    fixed, _ = fix_by_compiler(session, load_target(fake_target), compiler)
    assert [repair.at for repair in fixed.repairs] == ["joined"]
    assert [(each.node.label, each.limit.measure, each.repair) for each in fixed.remaining] == [("crop", "refused", ())]


def test_lint_and_fix_on_the_command_line(fake_target, cli, tmp_path):
    net = Net()
    path, out = saved(net.model(upsampler(net, net.input("x", [1, 4, 5, 5]))), tmp_path), tmp_path / "out.onnx"
    code, said, _ = cli("lint", path, "--target", fake_target, "--compile", "--json")
    [found] = json.loads(said)
    assert (code, found["measure"], found["region"], found["pass"]) == (1, "wrong", ["up"], "hoist-pad")
    code, said, _ = cli("fix", path, "--target", fake_target, "--compile", "-o", out)
    assert code == 0 and "0 violations" in said and "off the CPU's by 0.00%" in said
    assert_equivalent(onnx.load(path), onnx.load(out))


def test_the_compilers_words_stay_text_and_name_our_nodes(fake_target, cli, tmp_path):
    assert (
        "no kernel for sin0 [/x]" in cli("lint", saved(chain("Sin"), tmp_path), "--target", fake_target, "--compile")[1]
    )


def test_the_sweep_counts_what_the_limits_miss(fake_target, cli, tmp_path):
    code, said, _ = cli("sweep", "--target", fake_target, "--count", 12, "--json")
    right = json.loads(said)
    assert (code, right["agree"], right["clean_and_right"]) == (0, 12, 12) and right["repaired"] == right["faulty"] > 0
    (lax := tmp_path / "lax.toml").write_text('version = 1\n[compiler]\nname = "fake"')
    code, said, _ = cli("sweep", "--target", lax, "--count", 12)
    assert (code, said.count("\n      ✗ missed")) == (1, right["faulty"])
    assert f"on {12 - right['faulty']} of 12" in said


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--target", "ti-tidl", "--compile"], "has no compiler"),
        (["--target", "qnn-htp", "--compile"], "pip install '.[qnn]'"),
        (["--target", "tosa", "--time-limit", "5"], "add --compile"),
    ],
)
def test_what_cannot_be_compiled_says_why(options, message, cli, tmp_path, monkeypatch):
    monkeypatch.setitem(BACKENDS, "qnn-htp", replace(BACKENDS["qnn-htp"], packages=("not_installed",)))
    code, _, said = cli("lint", saved(chain("Relu"), tmp_path), *options)
    assert code == 2 and message in " ".join(said.split())
