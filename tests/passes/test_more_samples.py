import pytest

from graphedit.graph.errors import UserError
from graphedit.passes.catalogue import RULES, rules_named
from graphedit.passes.kit.rule import Purpose
from graphedit.samples.more_rewrites import BUILDERS


def test_passes_are_listed_by_purpose_and_each_has_a_sample():
    purposes = [rule.purpose for rule in RULES]
    assert purposes == sorted(purposes, key=list(Purpose).index)
    assert list(BUILDERS) == [rule.name for rule in RULES if rule.purpose != Purpose.CORE]


@pytest.mark.parametrize("name", BUILDERS)
def test_a_sample_holds_a_match_and_a_near_miss(name, rewrite):
    sizes = [{"height": 7, "width": 10, "time": 9, "channels": 8}]
    result = rewrite(*rules_named(name), BUILDERS[name](), sizes)
    assert result.steps > 0
    assert len(result.refusals) == (name not in ("conv1d-to-conv2d", "nest-concat"))


@pytest.mark.parametrize(
    ("names", "way_out"), [("fusepad", "did you mean fuse-pad?"), ("zzz", "lists them."), (" ,", "lists them.")]
)
def test_an_unknown_name_is_told_the_way_out(names, way_out):
    with pytest.raises(UserError) as error:
        rules_named(names)
    assert str(error.value).endswith(way_out)
