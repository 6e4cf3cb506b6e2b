from pathlib import Path

import pytest

from graphedit.graph.io.toml_file import parse_toml

TEXT = '''# size = 0
about = """
size = 1
[[step]]
"""
[[step]]
size = 2
[[step]]
names = [
  "size",
]
size = { max = 3 }
'''


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_key_is_found_at_its_own_line_and_not_at_a_namesake(newline):
    top = parse_toml(TEXT.replace("\n", newline), Path("f"), first_line=11)
    first, second = top.tables("step")
    places = [(top, "about"), (first, "size"), (second, "names"), (second, "absent"), (second.table("size"), "max")]
    assert [str(table.mistake(key, "is odd")) for table, key in places] == [
        "f, line 12: about is odd.",
        "f, line 17: step[1].size is odd.",
        "f, line 19: step[2].names is odd.",
        "f, line 18: step[2].absent is odd.",
        "f, line 22: step[2].size.max is odd.",
    ]
