"""One source gives the same events through a file, a DataFrame, a service's file, a followed file and a request."""

import csv
import gzip
import io
import json
import random
import threading
from datetime import datetime, timedelta

import pandas as pd
import polars as pl
import pytest
from servers import wait_until
from streams import letters

import dyngraph as dg

HEADERS = [("Src", "Dst", "Sent At"), ("from_address", "to_address", "block_timestamp"), ("id1", "id2", "contact_time")]
NAMES = [str, "{}.0".format, "user{}@example.org".format, "Zoë {}".format]
TIMES = [
    lambda t: 1_600_000_000 + t,
    lambda t: t / 4,
    lambda t: (datetime(2024, 3, 13) + timedelta(minutes=t)).isoformat(),
    lambda t: (datetime(2024, 3, 13) + timedelta(minutes=t)).strftime("%d/%m/%Y %H:%M"),
]


def weights(edges):
    return {frozenset((str(row["u"]), str(row["v"]))): row["weight"] for row in edges.to_pylist()}


def source(seed):
    """Its text, its rows, and the graph that it means. A few rows have no partner."""
    rng, (u, v, t) = random.Random(seed), HEADERS[seed % 3]
    name, time, rows, graph = NAMES[seed % 4], TIMES[seed // 4 % 4], [], {}
    for at in range(60):
        ends = [name(node) for node in rng.sample(range(100, 112), 2)]
        if at % 17 == 9:
            ends[1] = "NA" if seed % 4 < 2 else ""
        else:
            pair = frozenset(end.removesuffix(".0") for end in ends)
            graph[pair] = graph.get(pair, 0) + 1
        rows.append({u: ends[0], v: ends[1], t: time(at), "note": rng.choice(["", 'a "b"', "two\nlines", "x;y"])})
    order, text = rng.sample([u, v, t, "note"], 4), io.StringIO()
    writer = csv.DictWriter(text, order, delimiter=",;\t"[seed % 3], lineterminator=rng.choice(["\n", "\r\n"]))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue(), rows, graph


def served(folder, feed):
    with dg.LiveRun(folder, dg.Tiles()) as live:
        feed(live)
        found = live.ask(lambda tracker: tracker.snapshot().edges())
    assert [letter["reason"] for letter in letters(folder)] == ["a node id is missing"] * 3
    return found


def followed(path):
    def feed(live):
        thread = threading.Thread(
            target=live.follow, args=[dg.open_source(path, follow=True)], kwargs={"batch_size": 9}
        )
        thread.start()
        try:
            wait_until(lambda: live.stats["events"] + live.stats["malformed"] >= 60 or not thread.is_alive())
        finally:
            live.stopping.set()
            thread.join()

    return feed


def tracked(events):
    return next(dg.Tiles().run(events)).edges()


@pytest.mark.parametrize("seed", range(16))
def test_every_interface_gives_the_same_graph(seed, write, tmp_path):
    text, rows, graph = source(seed)
    path, separator = write("events.txt", text), ",;\t"[seed % 3]
    packed = write("events.dat", gzip.compress(text.encode("utf-16")))
    nulled = [{key: None if cell == "NA" else cell for key, cell in row.items()} for row in rows]
    lines = write("events.json", "".join(json.dumps(row) + "\n" for row in nulled))
    found = {
        "file": tracked(dg.read_events(path)),
        "packed": tracked(dg.read_events(packed)),
        "json": tracked(dg.read_events(lines)),
        "pandas": tracked(pd.read_csv(path, sep=separator)),
        "polars": tracked(pl.read_csv(path, separator=separator, null_values="NA")),
        "served": served(tmp_path / "a", lambda live: live.follow(dg.open_source(path), batch_size=7)),
        "served packed": served(tmp_path / "b", lambda live: live.follow(dg.open_source(packed))),
        "followed": served(tmp_path / "c", followed(path)),
        "followed json": served(tmp_path / "d", followed(lines)),
        "posted": served(tmp_path / "e", lambda live: live.post(text)),
        "posted json": served(tmp_path / "f", lambda live: live.post(json.dumps(nulled))),
    }
    assert {name: weights(edges) for name, edges in found.items()} == dict.fromkeys(found, graph)
    assert {frozenset(map(str, row.values())) for row in dg.read_edges(path).to_pylist()} == set(graph)


def test_embed_takes_the_nodes_and_not_the_times(command, shared, tmp_path):
    out, options = tmp_path / "vectors.tsv", ["--dim", 2, "--walks-per-node", 1]
    status, _, notes = command("dyngraph", "embed", shared / "streams/primaryschool.csv.gz", "--out", out, *options)
    assert (status, "Wrote 242 vectors" in notes) == (0, True)


def test_a_static_graph_is_what_removals_leave(write):
    path = write("events.txt", "u v t op\n1 2 5 +\n2 3 1 +\n2 1 3 -\n3 2 2 -\n4 5 1 +\n")
    assert dg.read_edges(path).to_pydict() == {"u": [1, 4], "v": [2, 5]}


def test_a_served_file_goes_on_after_a_stop_and_after_it_has_grown(write, tmp_path):
    path = write("events.csv", "u,v,t\n" + "".join(f"{t},{t + 1},{99 - t}\n" for t in range(100)) + "1,2,x\n")
    for n_deliveries in (2, 3, 99, 99):
        with dg.LiveRun(tmp_path / "state", dg.Tiles()) as live:
            deliver, left = live.deliver, iter(range(n_deliveries - 1))
            live.deliver = lambda delivery: (deliver(delivery), next(left, None) is None and live.stopping.set())  # noqa: B023
            live.follow(dg.open_source(path), batch_size=10)
        with path.open("a") as file:
            file.write(f"500,{500 + live.stats['events']},100\n")
    assert (live.stats["events"], live.stats["edges"], live.stats["late"]) == (103, 103, 0)
    assert [(letter["from"][-8:], letter["message"]) for letter in letters(live.folder)] == [("line 102", "1,2,x")]
