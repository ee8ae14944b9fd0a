"""Intervals and the choice of rows, against their definitions."""

import itertools

import numpy as np
import pyarrow as pa
import pytest

from dyngraph.runs import intervals
from dyngraph.runs.rows import selected, without_node

IDS = {
    "small": pa.array([-3, 0, 1, 2, 10]),
    "large": pa.array([-(2**63), -1, 2**31, 2**32, 2**63 - 1]),
    "text": pa.array(["", "a", "ab", "b", "é"], pa.large_string()),
}


def random_windows(name, ids, rng):
    """Few keys and values, so that rows stay, change, go and come back. Some windows are empty."""
    cells = {"community": pa.array([-1, 1, 2]), "role": pa.array(["core", "periphery"])}
    keys = {column: cells.get(column, ids) for column in intervals.KEYS[name]}
    every = np.array(list(itertools.product(*(range(len(values)) for values in keys.values()))))
    for window in range(30):
        chosen = every[rng.random(len(every)) < rng.choice([0, 0.1, 0.7, 0.7, 0.9])]
        columns = {column: values.take(places) for (column, values), places in zip(keys.items(), chosen.T, strict=True)}
        values = {"weight": rng.choice([1, 1, 1, 2], len(chosen)), "share": rng.choice([0.5] * 5 + [1], len(chosen))}
        yield pa.table({"window": np.full(len(chosen), window)} | columns | values)


def by_definition(windows, name):
    held = [[tuple(row.values())[1:] for row in rows.to_pylist()] for rows in windows]
    found = [
        (first, len(list(itertools.takewhile(lambda later, row=row: row in later, held[first:]))), *row)
        for first, rows in enumerate(held)
        for row in rows
        if first == 0 or row not in held[first - 1]
    ]
    return sorted(found, key=lambda row: (row[2 : 2 + len(intervals.KEYS[name])], row[0]))


@pytest.mark.parametrize("name", intervals.KEYS)
@pytest.mark.parametrize("kind", IDS)
def test_each_row_is_stored_once_for_its_successive_windows(name, kind, monkeypatch):
    monkeypatch.setattr(intervals, "_ROWS_PER_GROUP", 16)
    windows = list(random_windows(name, IDS[kind], np.random.default_rng(0)))
    growing = intervals.GrowingIntervals(name, intervals.as_intervals(windows[0][:0]), 0)
    for start, stop in itertools.pairwise([0, 1, 2, 7, 8, 12, 13, 21, 30]):
        growing.add(windows[start:stop])
        stored = pa.concat_tables(growing.sorted_pieces())
        assert [tuple(row.values()) for row in stored.to_pylist()] == by_definition(windows[:stop], name)
        assert stored == intervals.merged(intervals.as_intervals(pa.concat_tables(windows[:stop])), name)
        if stop in (7, 13):  # as after a restart
            growing = intervals.GrowingIntervals(name, stored, stop)


@pytest.mark.parametrize("kind", [pa.int64(), pa.large_string()])
@pytest.mark.parametrize("node", [7, "7", "07", "+7", "7.0", "-0", 0, "ann", -(2**63), str(2**63)])
def test_an_id_equals_only_its_own_text(kind, node):
    rows = pa.table({"node": pa.array([7, 0, None, -(2**63)]).cast(kind)})
    is_it = [str(cell) == str(node) for cell in rows["node"].to_pylist()]
    assert selected(rows, None, {"node": node}) == rows.filter(is_it)
    assert without_node(rows, ["node"], node) == rows.filter(np.logical_not(is_it))
