"""Dask, with real worker processes. Every address is 127.0.0.1: left to itself, Dask looks for an outside one."""

import json
import os
import signal
import threading

import pyarrow as pa
import pyarrow.dataset as ds
import pytest
from helpers import random_stream
from pyarrow import parquet
from servers import wait_until

import dyngraph as dg
from dyngraph.runs.writing import TABLES

KEYS = ["007", "7", "a/b", "..", "é =x", "plain"]
OPTIONS = "--by", "site", "--ttl", 50, "--window", 10


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    from distributed import Client, LocalCluster

    addresses = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    folder = str(tmp_path_factory.mktemp("dask"))
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=2, local_directory=folder, silence_logs=50, **addresses
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def events(tmp_path):
    streams = {key: random_stream(seed, 30, 1500, reach=3) for seed, key in enumerate(KEYS)}
    rows = [dict(zip(("u", "v", "t", "op"), row, strict=True), site=key) for key in KEYS for row in streams[key]]
    table = pa.Table.from_pylist(rows).sort_by("t")
    parquet.write_table(table, tmp_path / "all.parquet")
    options = {
        "partitioning": ["site"],
        "partitioning_flavor": "hive",
        "max_rows_per_file": 100,
        "max_rows_per_group": 100,
    }
    ds.write_dataset(table, tmp_path / "by-site", format="parquet", preserve_order=True, **options)
    return streams


def tables(folder):
    runs = [dg.read_run(path) for path in folder.glob("site=*")]
    return {run.record["settings"]["events"]: [run.table(name) for name in TABLES] for run in runs}


def test_a_graph_for_each_key(events, command, client, tmp_path):
    local = tmp_path / "local"
    for _ in range(2):  # the second time, over the first's folders
        assert command("dyngraph", "run", tmp_path / "all.parquet", *OPTIONS, "--out", local)[0] == 0
    found = tables(local)
    for key, stream in events.items():
        changes = [tuple(row.values())[1:] for row in found[f"site={key}"][3].to_pylist()]
        assert changes == [
            change for snapshot in dg.Tiles(ttl=50, window=10).run(stream) for change in snapshot.changes
        ]

    def kill_a_busy_worker():
        [(victim, _), *_] = wait_until(
            lambda: [item for item in client.processing().items() if "_track" in str(item[1])]
        )
        os.kill(pids[victim], signal.SIGKILL)

    pids, killer, out = client.run(os.getpid), threading.Thread(target=kill_a_busy_worker), tmp_path / "spread"
    killer.start()
    arguments = *OPTIONS, "--scheduler", client.scheduler.address, "--out", out
    assert command("dyngraph", "run", tmp_path / "by-site", *arguments)[0] == 0
    killer.join()
    assert tables(out) == found
    assert sorted(path.name for path in out.iterdir()) == sorted(path.name for path in local.iterdir())
    assert (out / "keys.tsv").read_text() == (local / "keys.tsv").read_text()


@pytest.mark.slow
def test_folds_on_a_cluster(client, command, synthetic_files, tmp_path):
    inputs = (
        "--ppi",
        synthetic_files.inputs["ppi"],
        "--labels",
        synthetic_files.labels,
        "--model",
        "deepep",
        "--folds",
        3,
    )
    inputs += "--expression", synthetic_files.inputs["expression"]
    for name, where in {"here": ("--jobs", 1), "there": ("--scheduler", client.scheduler.address)}.items():
        status, _, notes = command("essential", "evaluate", *inputs, *where, "--out", tmp_path / name)
        assert status == 0, notes
    assert json.loads((tmp_path / "here/metrics.json").read_text()) == json.loads(
        (tmp_path / "there/metrics.json").read_text()
    )


def test_mistakes(events, command, write, tmp_path):
    parquet.write_table(
        pa.table({"u": [1, 2], "v": [2, 3], "t": [1, 2], "site": ["a", None]}), tmp_path / "gap.parquet"
    )
    for problem, arguments in {
        "no column 'town'": (tmp_path / "all.parquet", "--by", "town"),
        "needs a Parquet file": (write("events.csv", "u,v,t,site\n1,2,3,a\n"), "--by", "site"),
        "have no site": (tmp_path / "gap.parquet", "--by", "site"),
        "one graph lives on one machine": (tmp_path / "all.parquet", "--scheduler", "tcp://127.0.0.1:1"),
    }.items():
        status, _, notes = command("dyngraph", "run", *arguments, "--out", tmp_path / "out")
        assert (status, problem in notes, (tmp_path / "out").exists()) == (1, True, False), notes
