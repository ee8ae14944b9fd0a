"""Small files that each have one trait of real ones, through the command, with the counts that are right."""

import re
import shlex
from pathlib import Path

import pytest

import dyngraph as dg

CASES = Path(__file__).parent / "cases"
TWO_TRIANGLES = {"births": 6, "n_nodes": 6, "n_edges": 6, "n_communities": 2}


@pytest.fixture
def run(command, tmp_path):
    def run(name, *options):
        status, _, notes = command("dyngraph", "run", CASES / name, "--out", tmp_path, "--format", "tsv", *options)
        if status:
            return None, notes
        written = dg.read_run(tmp_path)
        windows = written.table("windows")
        starts = {"starts": [str(start) for start in windows["start"].to_pylist()]}
        return written.record["counts"] | windows.to_pylist()[-1] | starts, notes

    return run


@pytest.mark.parametrize(
    ("case", "expected", "note"),
    [
        ("konect-dynamic.txt", {"births": 6, "deaths": 2, "n_edges": 4, "n_communities": 1}, "u,v,op,t"),
        ("konect-dynamic.txt --columns u,v,_,t", {"deaths": 2}, ""),
        ("konect-bipartite.txt", {"n_nodes": 8, "n_edges": 8, "n_communities": 0}, "no triangle"),
        ("konect-weights-no-times.txt", {"n_edges": 8, "end": None}, "left column 3 unused"),
        ("jodie-users-items.csv", {"n_nodes": 8, "n_edges": 8}, "left 'state_label'"),
        ("jodie-users-items.csv --columns user_id,item_id,timestamp", {"n_nodes": 8}, ""),
        ("jodie-users-items.csv --columns u,v,t", {"n_nodes": 8}, ""),
        ("jodie-users-items.csv --no-bipartite", {"n_nodes": 4}, ""),
        ("onset-terminus.csv", {"births": 7, "deaths": 6, "n_edges": 1}, "last interval's start"),
        ("onset-terminus.csv --window 10", {"births": 7, "deaths": 7}, "No window saw 7 of the 7"),
        ("year-column.csv --window 5", {"starts": ["1990", "1995"]}, ""),
        (
            "year-column.csv --window 1y --time-format %Y",
            {"starts": ["1990-01-01 00:00:00", "1995-01-01 00:00:00"]},
            "",
        ),
        ("ids-with-point-zero.csv", TWO_TRIANGLES, ""),
        ("matrix-market-pattern.mtx", TWO_TRIANGLES, ""),
        ("gzip-named-txt.txt", TWO_TRIANGLES, ""),
        ("from-address-to-address.csv", TWO_TRIANGLES, "left 'hash', 'value' unused"),
        (
            "missing-recipient.csv",
            TWO_TRIANGLES,
            "left out 1 row(s) in which a node id is missing, the first at line 8",
        ),
        ("dynamic.gexf", TWO_TRIANGLES, ""),
        *(
            (
                f"local-days-daylight-saving.csv --window 1d {options}",
                {"starts": ["2024-03-09 00:00:00-05:00", "2024-03-11 00:00:00-04:00"]},
                "",
            )
            for options in ("", "--origin 2024-03-09T00:00:00-05:00", "--timezone America/Toronto")
        ),
    ],
)
def test_the_right_result(run, case, expected, note):
    found, notes = run(*case.split())
    assert found, notes
    assert {name: found[name] for name in expected} == expected
    assert note in notes


@pytest.mark.parametrize(
    ("case", "cause", "expected"),
    [
        ("several-recipients.csv", "line 2: the cell 'user2@example.org;user3@example.org'", TWO_TRIANGLES),
        ("hashtags.csv", "line 3: '#wind' may begin a comment", TWO_TRIANGLES),
        ("two-digit-year-first.csv", "--time-format %d/%m/%y or --time-format %y/%m/%d", TWO_TRIANGLES),
        ("year-column.csv --window 5y", "count y", {"starts": ["1990-01-01 00:00:00", "1995-01-01 00:00:00"]}),
    ],
)
def test_a_refusal_names_a_way_out_that_works(run, case, cause, expected):
    found, notes = run(*case.split())
    assert found is None
    assert cause in notes
    found, notes = run(*case.split(), *shlex.split(re.search(r"add (--\S+ \S+)", notes)[1]))
    assert {name: found[name] for name in expected} == expected


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ("ids-rounded-by-excel.csv", "line 2: the id '1.23457E+17' has lost digits"),
        ("onset-terminus.csv --ttl 2", "a ttl would cut short; leave out --ttl"),
        ("konect-weights-no-times.txt --window 2", "no column seems to be one; its first row is ['1', '2', '12']"),
    ],
)
def test_refusals(run, case, cause):
    found, notes = run(*case.split())
    assert (found, cause in notes) == (None, True), notes


def test_a_network_of_proteins_is_read_by_the_same_names(command):
    status, out, _ = command("essential", "rank", "--ppi", CASES / "apid-table.txt", "--by", "DC")
    assert (status, sorted(re.findall(r"Q9Z\d+", out))) == (0, [f"Q9Z10{number}" for number in range(6)])
