"""No command overwrites another's output, or its own input."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import dyngraph as dg
from dyngraph.io import whole_file

EVENTS = "a b 1\nb c 2\nc a 3\na d 11\nb d 21\n"
RUN = "dyngraph run events.txt --window 10 --format tsv --out"
EMBED = "dyngraph embed events.txt --dim 2 --walks-per-node 1 --out"


@pytest.fixture
def run(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    Path("events.txt").write_text(EVENTS)
    with dg.LiveRun("state", dg.Tiles(window=10)) as live:
        live.post(EVENTS)
    for line in (f"{RUN} run", "dyngraph report run", "dyngraph score run --out run/scores.tsv"):
        assert command(*line.split())[0] == 0
    Path("link").symlink_to("state/results")
    return lambda line: command(*line.split())


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_other_output_and_inputs_are_refused(run):
    Path("mine").mkdir()
    Path("mine/edges.tsv").write_text("my own")
    before = contents()
    for line in (
        f"{RUN} state",
        f"{RUN} state/results",
        f"{RUN} link/0000000000",
        f"{RUN} mine",
        "dyngraph run run/edges.tsv --columns t,u,v --format tsv --out run",
        "dyngraph demo --out run",
        "dyngraph report run --out run/memberships.tsv",
        "dyngraph report run --out run/scores.tsv",
        "dyngraph report run --out events.txt",
        "dyngraph report state --out state/journal.sqlite",
        "dyngraph report state --out state/dead-letters.jsonl",
        "dyngraph score run --out run/windows.tsv",
        "dyngraph score state --out state/results/0000000000/scores.parquet",
        f"{EMBED} run/report.html",
        f"{EMBED} events.txt",
        "essential rank --ppi run --out run",
        "essential rank --ppi run --out state",
        "essential fit --ppi run --out state/checkpoint.dyngraph",
        "essential events --ppi run --out run/edges.tsv",
    ):
        status, _, notes = run(line)
        assert (status, "would be overwritten" in " ".join(notes.split())) == (1, True), (line, notes)
    assert contents() == before


def test_a_command_replaces_its_own_output(run):
    lines = [f"{RUN} run", "dyngraph report run", "dyngraph report state", f"{EMBED} v.emb", f"{EMBED} v.csv"]
    lines += [f"dyngraph score run --out run/scores.{ending}" for ending in ("tsv", "tsv.gz", "parquet", "arrow")]
    for line in 2 * lines:
        assert run(line)[0] == 0, line


def test_only_the_leftovers_of_dead_processes_are_deleted(tmp_path):
    code = "import os; from dyngraph.io import whole_file\nwith whole_file('a') as f: f.write_text('a'); os._exit(0)"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    (tmp_path / ".unfinished-old").mkdir()
    os.utime(tmp_path / ".unfinished-old", (0, 0))
    assert len(list(tmp_path.glob(".unfinished-*"))) == 2
    with whole_file(tmp_path / "b") as outer:
        outer.write_text("b")
        with whole_file(tmp_path / "c") as inner:
            inner.write_text("c")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["b", "c"]
