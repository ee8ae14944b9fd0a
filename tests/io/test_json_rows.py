"""The quick readers of JSON lines against the standard library."""

import json

import numpy as np
import pytest

from dyngraph.io import json_rows

SHAPES = [
    ('{"u":%s,"v":%s,"t":%s}', ["u", "v", "t", "absent"]),
    ('{ "t" : %s, "n:1": [2, 1.5e3, null], "a": {"u": %s}, "v": %s, "ok": true }\r', ["a.u", "v", "t"]),
    ('{"u":%s,"\\"u\\": 1":"u","u":%s,"v":%s}', ["u", "v"]),
]
INTEGERS = ["0", "-0", "7", "-12", "1700000000123456789", "-9223372036854775799"]
STRINGS = ['""', '"ann"', '"é: {1}"', '"12"']
OTHERS = ["007", "-", "1.5", "1e3", "9223372036854775807", "92233720368547758070", "null", '"a\\"b"', '"a\tb"', '"a']


def cell(line, key):
    value = json.loads(line)
    for part in key.split("."):
        value = value.get(part)
    return value


def lines_of(shape, choices, seed):
    rng = np.random.default_rng(seed)
    return [shape % tuple(rng.choice(cells) for cells in choices) for _ in range(120)]


def by_pattern(lines, keys, end=""):
    return json_rows._columns_by_pattern(("\n".join(lines) + end).encode(), len(lines), keys)


@pytest.mark.parametrize(("shape", "keys"), SHAPES)
@pytest.mark.parametrize("choices", [[INTEGERS] * 3, [STRINGS] * 3, [INTEGERS, STRINGS, INTEGERS]])
@pytest.mark.parametrize("end", ["", "\n"])
def test_lines_of_one_pattern_are_read_by_the_kernel(shape, keys, choices, end):
    lines = lines_of(shape, choices, 0)
    columns = by_pattern(lines, keys, end)
    assert [column.to_pylist() for column in columns] == [[cell(line, key) for line in lines] for key in keys]


@pytest.mark.parametrize("usual", [INTEGERS, STRINGS])
@pytest.mark.parametrize("at", [0, 60, 119])
def test_any_other_line_is_left_to_the_general_readers(usual, at):
    shape, keys = SHAPES[0]
    lines = lines_of(shape, [usual] * 3, 1)
    odd = [shape % (usual[0], usual[0], other) for other in [*OTHERS, "1" if usual is STRINGS else '"1"']]
    for line in [*odd, "", lines[at][:-1], lines[at] * 2, lines[at] + "\n" + lines[at], lines[at].replace("v", "w")]:
        assert by_pattern([*lines[:at], line, *lines[at + 1 :]], keys) is None, line


def test_a_string_that_is_not_utf8_is_at_fault_alone():
    lines = [b'{"u":"ann","v":"bo"}'] * 200
    lines[150] = b'{"u":"\xff","v":"bo"}'
    block = json_rows.json_block(b"\n".join(lines), lambda: lines, len(lines), ["u", "v"], str)
    assert (list(block.faults), block.columns[0].null_count) == ([150], 1)
