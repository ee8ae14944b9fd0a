"""Both commands."""

import ast
import csv
import gzip
import hashlib
import subprocess
import sys

import networkx as nx
import pytest
from helpers import HOSTILE, random_stream

import dyngraph as dg


@pytest.fixture
def stream(tmp_path):
    names = {5: "007", 12: HOSTILE[0], 19: HOSTILE[1], 26: HOSTILE[2], 33: "NA"}
    rows = [(names.get(u, f"n{u}"), names.get(v, f"n{v}"), t, op) for u, v, t, op in random_stream(3, 25, 900, 0.1)]
    with (tmp_path / "events.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("u", "v", "t", "op"), *rows])
    return tmp_path / "events.csv", list(dg.Tiles(ttl=70, window=20).run(rows))


def run(command, path, out, *options):
    return command("dyngraph", "run", path, "--ttl", 70, "--window", 20, "--out", out, *options)


@pytest.mark.parametrize("format", ["parquet", "tsv", "tiles"])
def test_run_writes_what_the_library_gives(command, stream, tmp_path, format):
    path, snapshots = stream
    status, out, notes = run(command, path, tmp_path / "out", "--format", format, "--graphml")
    assert (status, out) == (0, "")
    assert "self-loops" in notes
    assert f"{snapshots[-1].n_unassigned} of {snapshots[-1].n_nodes} nodes are in no community" in notes
    written = dg.read_run(tmp_path / "out")
    assert written.record["inputs"][0]["sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()
    assert written.table("windows")["end"].to_pylist() == [snapshot.end for snapshot in snapshots]
    for window, snapshot in enumerate(snapshots):
        assert written.table("memberships", [window]).drop_columns("window") == snapshot.to_arrow()
        assert written.table("edges", [window]).drop_columns("window") == snapshot.edges()
        assert [tuple(row.values())[1:] for row in written.table("changes", [window]).to_pylist()] == snapshot.changes
    assert sorted(nx.read_graphml(tmp_path / "out/last.graphml")) == snapshots[-1].nodes


def test_the_tiles_authors_format(command, stream, tmp_path):
    path, snapshots = stream
    run(command, path, tmp_path, "--format", "tiles")

    def lists(name):
        lines = gzip.decompress((tmp_path / name).read_bytes()).decode().splitlines()
        return {int(line.split("\t")[0]): ast.literal_eval(line.split("\t")[1]) for line in lines}

    assert {"merge", "split"} <= {change.kind for snapshot in snapshots for change in snapshot.changes}
    for window, snapshot in enumerate(snapshots):
        assert lists(f"strong-communities-{window}.gz") == {c.id: sorted(c.core) for c in snapshot.communities}
        for kind, name in (("merge", "merging"), ("split", "splitting")):
            listed = {(kind, one, other) for other, some in lists(f"{name}-{window}.gz").items() for one in some}
            assert listed == {change for change in snapshot.changes if change.kind == kind}
    assert dg.read_events(tmp_path / "graph-2.gz", "u,v").to_arrow().select(["u", "v"]) == snapshots[2].edges().select(
        ["u", "v"]
    )


@pytest.mark.parametrize(
    "text", ["1 2\n2 3\n1 3\n", "u,v,t\n1,1,2024-01-01T00:00Z\n", "u,v,t\na,b,2024-01-01\n", "u,v,t\n1,2,0.5\n"]
)
@pytest.mark.parametrize("format", ["parquet", "tsv"])
def test_odd_runs_read_back_and_report(command, write, tmp_path, text, format, browse):
    path = write("events.txt", text)
    assert command("dyngraph", "run", path, "--format", format, "--out", tmp_path / "out")[0] == 0
    (snapshot,) = dg.Tiles().run(dg.read_events(path))
    assert dg.read_run(tmp_path / "out").table("windows")["end"].to_pylist() == [snapshot.end]
    assert command("dyngraph", "report", tmp_path / "out")[0] == 0
    page = browse(tmp_path / "out/report.html")
    page.wait_for_selector("#explorer[aria-busy=false]")
    assert page.inner_text("#fact-edges") == str(snapshot.n_edges)


def test_a_failed_run_leaves_earlier_results_whole(command, stream, write, tmp_path):
    out = tmp_path / "out"
    run(command, stream[0], out)
    (out / "mine.txt").write_text("keep")
    before = {path: path.read_bytes() for path in out.iterdir()}
    for path, options, cause in [
        (write("bad.csv", "u,v,t\n1,2,3\n1,2,x\n"), [], "line 3"),
        (write("ms.csv", "u,v,t\n1,2,1700000000000\n"), ["--ttl", "1d"], "milliseconds"),
        (write("untimed.csv", "u,v\n1,2\n"), [], "need a time"),
        (write("none.csv", "u,v,t\n"), [], "no events"),
        (stream[0], ["--ttl", "0"], "above 0"),
        (out / "edges.parquet", ["--columns", "u,v,window"], "is an input"),
    ]:
        status, _, notes = run(command, path, out, *options)
        assert status == 1
        assert cause in notes.splitlines()[-1]
        assert {path: path.read_bytes() for path in out.iterdir()} == before
    assert run(command, stream[0], out)[0] == 0
    assert (out / "mine.txt").read_text() == "keep"


@pytest.mark.parametrize("package", ["dyngraph", "essential"])
def test_help_loads_nothing_heavy(package):
    program = f"import sys, {package}.cli as cli\ntry: cli.main(['--help'])\nfinally: print(*sys.modules)"
    words = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert "Usage:" in words
    assert not {"numba", "torch", "sklearn", "pyarrow"} & set(words)


def test_text_tables_whose_first_windows_are_empty(command, write, tmp_path):
    events = write("events.csv", "u,v,t\n1,2,0\n2,3,10\n1,3,20\n")
    assert command("dyngraph", "run", events, "--window", 10, "--format", "tsv", "--out", tmp_path / "out")[0] == 0
    assert (tmp_path / "out" / "changes.tsv").read_bytes() == b"window\tkind\tcommunity\tother\n2\tbirth\t1\t\n"
