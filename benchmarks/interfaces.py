"""The same stream through each way in, some hard shapes, and each command as a whole process."""

import copy
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

import dyngraph as dg
from benchmarks.common import DATA, best_time, command_time, print_header, print_row
from dyngraph.io import write_table

PATH = DATA / "streams" / "sx-mathoverflow.txt.gz"
SETTINGS = {"ttl": "90d", "window": "30d"}


def one_by_one(rows, query, method=dg.Tiles):
    tiles = method(**SETTINGS)
    for u, v, t in rows:
        tiles.add_edge(u, v, t)
        if query:
            tiles.memberships(u)
    tiles.snapshot()


def ways_in(folder):
    numbers = dg.read_events(PATH).to_arrow().drop_columns("op")
    words = numbers.cast(pa.schema({"u": pa.string(), "v": pa.string(), "t": pa.int64()}))
    for kind, table in (("integer", numbers), ("string", words)):
        rows, frame = list(zip(*table.to_pydict().values(), strict=True)), table.to_pandas()
        for title, events in (("Arrow", table), ("pandas", frame), ("tuples", rows)):
            yield f"`update`, {title}, {kind} ids", len(rows), lambda events=events: dg.Tiles(**SETTINGS).update(events)
        yield f"`add_edge`, {kind} ids", len(rows), lambda rows=rows: one_by_one(rows, False)
        yield f"`add_edge` and `memberships`, {kind} ids", 100_000, lambda rows=rows: one_by_one(rows[:100_000], True)


def queries_and_exports(folder):
    events = dg.read_events(PATH).to_arrow()
    tiles, state = dg.Tiles(**SETTINGS), Path(folder, "state")
    tiles.update(events)
    yield "`communities`, with their nodes", 10, lambda: [[c.periphery for c in tiles.communities()] for _ in range(10)]
    for export in ("to_arrow", "edges", "to_networkx"):
        yield f"`snapshot().{export}()`", 10, lambda name=export: [getattr(tiles.snapshot(), name)() for _ in range(10)]
    large = dg.Tiles(graph=dg.planted_stream(1500, 100, 1, degree=14.3).to_arrow())
    yield "`save`, for each of a million edges", large.n_edges, lambda: large.save(state)
    yield "`load`, likewise", large.n_edges, lambda: dg.load(state)
    groups = dg.planted_stream(1500, 100, 3, degree=14.3).to_arrow()
    yield "`run`, on a million planted edges a step", len(groups), lambda: list(dg.Tiles(ttl=1, window=1).run(groups))
    samples = events[:50_000].to_pylist()

    def online():
        features = dg.CommunityFeatures(dg.Tiles(**SETTINGS))
        for sample in samples:
            features.transform_one(sample)
            features.learn_one(sample)

    yield "river, `transform_one` and `learn_one`", len(samples), online
    yield "Leiden, `update`, Arrow", len(events), lambda: dg.Leiden(**SETTINGS).update(events)
    rows = list(zip(*events[:20_000].select(["u", "v", "t"]).to_pydict().values(), strict=True))
    yield "Leiden, `add_edge` and `memberships`", len(rows), lambda: one_by_one(rows, True, dg.Leiden)


def readers(folder):
    events = dg.read_events(PATH).to_arrow().drop_columns("op")
    for name in ("events.csv", "events.tsv.gz", "events.parquet", "events.arrow"):
        write_table(Path(folder, name), events)
    events.to_pandas().to_json(Path(folder, "events.jsonl"), orient="records", lines=True)
    events[:50_000].to_pandas().to_excel(Path(folder, "events.xlsx"), index=False)
    for path in sorted(Path(folder).glob("events.*")):
        yield f"`read_events`, {path.name[6:]}", len(dg.read_events(path)), partial(dg.read_events, path)
    network = DATA / "human" / "biogrid.txt"
    yield "`read_edges`, the human network", len(dg.read_edges(network)), partial(dg.read_edges, network)


def print_commands(folder):
    yeast, run, model = DATA / "yeast", Path(folder, "run"), Path(folder, "model")
    ppi = "--ppi", yeast / "dip.txt"
    series, labels = (*ppi, "--expression", yeast / "expression.txt", "--cycles", 3), ("--labels", yeast / "labels.tsv")
    everything = *series, *labels, "--localization", yeast / "localization.tsv.gz"
    commands = {
        "dyngraph --help": (),
        "dyngraph demo": ("--out", Path(folder, "streams")),
        "dyngraph run": (PATH, "--ttl", "90d", "--window", "30d", "--out", run),
        "dyngraph report": (run,),
        "dyngraph score": (run,),
        "dyngraph embed": (yeast / "dip.txt", "--out", Path(folder, "vectors.parquet")),
        "essential --help": (),
        "essential demo": ("--out", Path(folder, "demo")),
        "essential rank": ppi,
        "essential events": (*series, "--out", Path(folder, "steps.tsv")),
        "essential fit": (*everything, "--out", model),
        "essential predict --trained": (model, *ppi, "--out", Path(folder, "carried")),
        "essential predict": (*everything, "--out", Path(folder, "predicted")),
    }
    print_header("Command", "Seconds")
    for command, options in commands.items():
        program, *words = command.split()
        seconds = command_time(Path(sys.executable).with_name(program), *words, *options, repeats=2)
        print_row(f"`{command}`", f"{seconds:.1f}")


def hard_shapes():
    def job(u, v, t=None, **settings):
        events = {"u": u, "v": v, "t": np.arange(len(u)) if t is None else t}
        return len(u), lambda: list(dg.Tiles(**settings).run(events))

    rng, odd = np.random.default_rng(0), np.arange(1, 1_000_000, 2)
    spokes = np.column_stack([0 * odd, 0 * odd, odd]).ravel(), np.column_stack([odd, odd + 1, odd + 1]).ravel()
    yield "A hub with a million neighbours, in triangles", *job(*spokes)
    yield "The same, then all expire", *job(*spokes, np.append(np.zeros(len(spokes[0]) - 1, int), 9), ttl=5, window=1)
    yield "A clique of 1000, in random order", *job(*rng.permutation(np.transpose(np.triu_indices(1000, 1))).T)
    strip, cut = np.arange(2, 20_000), np.array([[9999, 10_000], [9998, 10_000], [9999, 10_001]])
    pairs = np.concatenate(
        [np.column_stack([strip.repeat(2), (strip[:, None] - [1, 2]).ravel()]), np.tile(cut, (2000, 1))]
    )
    ops = np.concatenate([np.ones(2 * len(strip), int), np.tile([-1, -1, -1, 1, 1, 1], 1000)])
    cuts = {"u": pairs[:, 0], "v": pairs[:, 1], "op": ops}
    yield "A strip of 20,000 nodes, cut and joined 1000 times", len(ops), lambda: list(dg.Tiles().run(cuts))
    yield "Two hubs in 300 near-equal cores, with births and deaths", *near_equal_cores(rng)
    u, large = rng.integers(200_000, size=1_000_000), dg.Tiles(window=1)
    large.update({"u": u, "v": u + rng.integers(1, 40, size=len(u)), "t": 0 * u})
    large.advance(1)

    def tiny_windows():
        u = rng.integers(200_000, size=20_000)
        large.update({"u": u, "v": u + rng.integers(1, 40, size=len(u)), "t": large.time + np.arange(len(u))})

    yield "Windows of one event, on a million edges", 20_000, tiny_windows


def near_equal_cores(rng):
    """Each core keeps a triangle of its own. All share a crowd of 2000 nodes, whose edges come and go."""
    own = [(u, v) for a in range(2, 602, 2) for u, v in ((0, a), (0, a + 1), (a, a + 1))]
    start = dg.Tiles(graph=own, window=5000)
    start.update([(1, a, 0) for a in range(2, 602, 2)] + [(0, 1, 0)])
    u, v = rng.integers(1000, 3000, size=(2, 100_000))
    v = np.where(rng.random(len(u)) < 0.5, v % 2, u + v % 10 + 1)
    events = {"u": u, "v": v, "t": np.arange(len(u)), "op": np.where(rng.random(len(u)) < 0.4, -1, 1)}

    def job():
        *_, last = copy.copy(start).run(events)
        assert sum({0, 1} <= community.core for community in last.communities) >= 300

    return len(u), job


def main():
    print_header("Case", "Events or calls", "Seconds", "µs each")
    with tempfile.TemporaryDirectory() as folder:
        for cases in (ways_in(folder), queries_and_exports(folder), readers(folder), hard_shapes()):
            for title, n_events, job in cases:
                seconds = best_time(job, 2)
                print_row(title, f"{n_events:,}", f"{seconds:.2f}", f"{seconds / n_events * 1e6:.2f}")
        print_commands(folder)
