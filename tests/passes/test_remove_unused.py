from oracle import census, unused

from graphedit.passes.catalogue import remove_unused
from graphedit.samples.more_rewrites import BUILDERS
from tests.passes.lowered import plain
from tests.passes.sketch import Sketch, matches, refusal, seeds


@seeds(20)
def test_only_what_the_output_needs_remains(seed, rewrite):
    net = Sketch(seed, form="float")
    tensors = [net.data([2, 3])]
    for _ in range(10):
        tensors.append(net.add(net.pick("Add", "Mul"), net.pick(*tensors), net.pick(*tensors, net.noise(3))))
    net.value(net.noise(5))
    model = net.packaged(net.pick(*tensors[1:]))
    result = rewrite(remove_unused, model).model
    assert unused(model) and not unused(result)


def test_a_node_with_one_result_in_use_stays():
    net, x = plain()
    net.add("Split", x, axis=1, split=[2, 2], outputs=["low", "high"])
    assert matches(remove_unused, net.finish("low")) == []


def test_inputs_and_their_defaults_stay():
    net, x = plain()
    net.weight(net.input("default", [3]), 3)
    assert matches(remove_unused, net.finish(net.add("Relu", x))) == []


def test_a_node_with_bodies_is_refused(rewrite):
    result = rewrite(remove_unused, BUILDERS["remove-unused"]())
    assert (census(result.model)["Conv"], result.refusals) == (2, ["this If has bodies"])


def test_an_unknown_op_has_to_be_asked_for(rewrite):
    net, x = plain()
    net.op("custom:Log", "log", x)
    model = net.model(net.add("Relu", x))
    assert refusal(remove_unused, model) == "custom:Log is not one"
    assert census(rewrite(remove_unused, model, at="log", judge=lambda *_: None).model) == {"Relu": 1}
