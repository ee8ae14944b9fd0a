"""What a run says of local days, and of the edges that no window saw."""

import pytest
from helpers import random_stream

import dyngraph as dg

DAYS = """source,target,time
1,2,2024-03-09T09:00:00-05:00
1,3,2024-03-09T23:30:00-05:00
4,5,2024-03-11T00:30:00-04:00
4,6,2024-03-11T21:00:00-04:00
"""


@pytest.mark.parametrize("format", ["parquet", "tsv"])
@pytest.mark.parametrize("origin", [(), ("--origin", "2024-03-09T00:00:00-05:00")])
def test_tables_and_the_report_show_local_days(format, origin, command, write, tmp_path):
    options = "--window", "1d", "--timezone", "America/New_York", "--format", format, *origin
    assert command("dyngraph", "run", write("days.csv", DAYS), *options, "--out", tmp_path / "out")[0] == 0
    starts = [str(window.start) for window in dg.read_run(tmp_path / "out").snapshots()]
    assert starts == ["2024-03-09 00:00:00-05:00", "2024-03-11 00:00:00-04:00"]
    assert command("dyngraph", "report", tmp_path / "out")[0] == 0
    assert '["2024-03-09","2024-03-11"]' in (tmp_path / "out" / "report.html").read_text()


@pytest.mark.parametrize(("ttl", "window"), [(5, 20), (19, 20), (20, 20)])
def test_the_summary_counts_the_edges_that_no_window_saw(ttl, window, command, write, tmp_path):
    rows, lives = [row[:3] for row in random_stream(0, n_nodes=8) if row[0] != row[1]], {}
    for u, v, t in rows:
        spans = lives.setdefault(frozenset((u, v)), [])
        spans.append([spans.pop()[0] if spans and t < spans[-1][1] else t, t + ttl])
    looks = [*range(-1, rows[-1][2], window), rows[-1][2]]
    is_seen = [any(birth <= look < death for look in looks) for spans in lives.values() for birth, death in spans]
    events = write("events.csv", "u,v,t\n" + "".join(f"{u},{v},{t}\n" for u, v, t in rows))
    _, _, notes = command("dyngraph", "run", events, "--ttl", ttl, "--window", window, "--out", tmp_path / "out")
    assert ("No window saw" in notes) == (not all(is_seen))
    assert (f"saw {is_seen.count(False)} of the {len(is_seen)} edges" in notes) == (not all(is_seen))


def test_a_table_that_was_cut_short_is_noticed(write, command, tmp_path):
    command("dyngraph", "run", write("events.txt", "a b 1\nb c 2\n"), "--format", "tsv", "--out", tmp_path / "out")
    write("out/edges.tsv", "window\tu\tv\tweight\n0\ta\tb\t1\n")
    with pytest.raises(dg.InputError, match="cut short: 8 bytes are missing"):
        dg.read_run(tmp_path / "out").table("edges")
