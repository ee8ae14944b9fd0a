"""Arrow must cut a chunk just as ``Dialect.rows`` does, and must be given the usual kinds of untidy text."""

import random

import pytest

from dyngraph.io import rows
from dyngraph.io.rows import Dialect

CELLS = ["", "7", "07", "-3", " a", "b ", "é", "#c", " %d", "e #f", "'=g", "o'h", '"i"', '" j,\t"', '"k\nl"', "u", "v"]


def cut(dialect, chunk, columns, **options):
    block, line_of = dialect.cut(chunk, columns, str, keeps_marked=True, **options)
    cells = [block.text(at).to_pylist() for at in range(len(columns))]
    return cells, block.faults, list(block.marked), list(map(line_of, range(len(block))))


@pytest.mark.parametrize("separator", rows.SEPARATORS)
def test_arrow_agrees_with_the_definition(separator, monkeypatch):
    rng, dialect = random.Random(0), Dialect(separator, "#%", 3, ["u", "v", "v"])
    gaps = [" ", " ", "  ", "\t", " \t"] if separator == rows.SPACES else [separator]
    monkeypatch.setattr(rows, "_THREAD_BYTES", 8)
    for _ in range(1500):
        cells, gap, end = (
            [*rng.sample(CELLS, 2), "12"],
            rng.choice(gaps),
            rng.choice(["\n", "\r\n", "\r", " \n", "\n\n"]),
        )
        chunk = "".join(gap.join(rng.choices(cells, k=3)) + end for _ in range(4)).encode()
        columns = rng.sample(range(3), rng.randint(1, 3))
        monkeypatch.setattr(rows, "_FEW_BYTES", 0)
        found = cut(dialect, chunk, columns, threads=rng.choice([1, 2]))
        monkeypatch.setattr(rows, "_FEW_BYTES", len(chunk))
        assert found == cut(dialect, chunk, columns), chunk


@pytest.mark.parametrize(
    ("separator", "line", "expected"),
    [
        (" ", "1 2 3 \n", ["1", "2", "3"]),
        (" ", "   1\t 2   3\r\n", ["1", "2", "3"]),
        (",", ",2,3\n", ["", "2", "3"]),
        (",", "1,2,5 % off #sale\n", ["1", "2", "5 % off #sale"]),
    ],
)
def test_untidy_text_is_not_cut_line_by_line(separator, line, expected, monkeypatch):
    monkeypatch.delattr(Dialect, "rows")
    block, _ = Dialect(separator, "#%", 3).cut(line.encode() * 100, [0, 1, 2], str)
    assert [column.to_pylist() for column in block.columns] == [[cell] * 100 for cell in expected]


def test_a_mark_after_an_empty_cell_may_begin_data():
    found = cut(Dialect("\t", "#%", 3), b"x\ta\tb\n\t#tag\tb\n\t# a comment\n", [1, 2])
    assert found == ([["a", "#tag"], ["b", "b"]], {}, [1], [0, 1])
