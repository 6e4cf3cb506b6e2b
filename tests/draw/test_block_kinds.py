"""What a block is called, where its layers alone do not tell."""

import re

import pytest
import zoo

from graphedit.draw.graph.cards import title_of
from graphedit.graph.analysis.facts import Facts
from graphedit.graph.blocks import kinds
from graphedit.graph.blocks.overview import Overview
from graphedit.graph.blocks.units import Unit
from graphedit.graph.ir.model import Model
from graphedit.session.index import no_progress


def repvgg(net, x):
    for at in "abc":
        x = net.then(
            "Relu", at, net.then("Add", at, net.layer(f"{at}/p", x, 8, 1, act=""), net.layer(at, x, 8, act=""))
        )
    return x


def darknet(net, x):
    for at in "abc":
        x = net.then("Add", at, net.layer(at, net.layer(f"{at}/p", x, 8, 1), 8), x)
    return x


def convnext(net, x):
    for at in "abc":
        y = net.layer(f"{at}/p", net.layer(f"{at}/d", x, 8, 7, act="", group=8), 32, 1)
        x = net.then("Add", at, net.layer(f"{at}/q", y, 8, 1, act=""), x)
    return x


def aspp(net, x):
    pooled = net.layer("g", net.then("GlobalAveragePool", "g", x), 8, 1)
    branches = net.layer("p", x, 8, 1), *(net.layer(at, x, 8) for at in "abc")
    return net.then("Concat", "all", net.then("Resize", "g", pooled, sizes=[1, 8, 16, 16]), *branches)


@pytest.mark.parametrize(
    ("build", "title"),
    [
        (repvgg, "3 × parallel convs"),
        (darknet, "3 × bottleneck block"),
        (convnext, "3 × ConvNeXt block"),
        (aspp, "atrous spatial pyramid"),
    ],
)
def test_blocks_with_like_layers_are_told_apart_by_their_wiring(build, title):
    net = zoo.Builder((1, 8, 16, 16))
    model = zoo.nameless(net.classifier(build(net, net.pool("first", "input", 3, 1))))
    overview = Overview(Facts(Model(model)), no_progress)
    assert title in "|".join(title_of(overview, part) for part in overview.hierarchy.root.parts)


@pytest.mark.parametrize(
    ("word", "kind"), [("||m/asam||+mm+", "transformer layer"), ("/ddd|", "conv block"), ("*/pc*p+|", "coupling layer")]
)
def test_a_word_is_read_as_practitioners_would(word, kind):
    unit = Unit((), None, {}, {}, [], word, len(word), len(re.findall("[a-z]", word)), False)
    assert kinds.title_of(unit) == kind
