import pytest
from rich.text import Text
from shelf import printed

from graphedit.draw.flow import TwoColumns

ROWS = [("mode", Text("nearest")), ("coordinate_transformation_mode", Text("half_pixel"))]


@pytest.mark.parametrize(
    ("width", "lines"),
    [
        (62, ["mode                           nearest", "coordinate_transformation_mode half_pixel"]),
        (44, ["mode nearest", "coordinate_transformation_mode", "     half_pixel"]),
        (20, ["mode nearest", "coordinate_transform", "ation_mode", "     half_pixel"]),
    ],
)
def test_a_long_name_is_whole_and_leaves_room_for_the_values(width, lines):
    assert printed(TwoColumns(ROWS), width).splitlines() == lines
