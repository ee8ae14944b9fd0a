"""Messy partitions for live runs, and plainly what must come of them."""

import json

import numpy as np
from helpers import random_stream

import dyngraph as dg
from dyngraph.io import OutputFolder
from dyngraph.runs.writing import TABLES, write_run

SETTINGS = {"ttl": 60, "window": 25}
LATENESS = 6
OPTIONS = ("--ttl", 60, "--window", 25, "--lateness", LATENESS, "--patience", "1h")


def as_json(event):
    return json.dumps(dict(zip(("u", "v", "t", "op"), event, strict=False)))


def messy_partitions(seed, n_partitions, n_events):
    """Lists of events, jittered so that a few are late, with None for a malformed message.

    Each ends with a self-loop so far ahead that all else is let through.
    """
    rng, partitions = np.random.default_rng(seed), [[] for _ in range(n_partitions)]
    events = random_stream(seed, 40, n_events, 0.1, reach=4)
    for u, v, t, op in events:
        jitter = int(rng.choice([0, 2, LATENESS, 3 * LATENESS], p=[0.6, 0.3, 0.08, 0.02]))
        partitions[rng.integers(n_partitions)].append(None if rng.random() < 0.01 else (u, v, t - jitter, op))
    return [[*partition, (0, 0, events[-1][2] + 1000, 1)] for partition in partitions]


def messages(partition):
    return ['{"u": 1, "v"' if event is None else as_json(event) for event in partition]


def expected(partitions):
    """The events that reach the tracker, in order; and the counts."""
    kept, counts = [], {"events": 0, "late": 0, "malformed": 0}
    for number, partition in enumerate(partitions):
        latest = -np.inf
        for offset, event in enumerate(partition):
            verdict = "malformed" if event is None else "late" if event[2] < latest - LATENESS else "events"
            counts[verdict] += 1
            if verdict == "events":
                latest = max(latest, event[2])
                kept.append((event[2], number, offset, event))
    return [event for *_, event in sorted(kept)[: -len(partitions)]], counts


def letters(state):
    path = state / "dead-letters.jsonl"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def assert_as_unbroken(state, partitions, method=dg.Tiles):
    """The tables are those that the library gives."""
    (events, counts), tracker = expected(partitions), method(**SETTINGS)
    with OutputFolder(state.with_name("unbroken"), "", [], {}) as folder:
        write_run(tracker.feed(events), folder, "parquet", True)
    for name in TABLES:
        unbroken = dg.read_run(folder.path).table(name)
        assert dg.read_run(state).table(name).select(unbroken.column_names).to_pylist() == unbroken.to_pylist(), name
    assert sorted(letter["cause"] for letter in letters(state)) == [
        cause for cause in ("late", "malformed") for _ in range(counts[cause])
    ]
    saved = dg.load(state)
    assert (saved.counts, saved.snapshot().edges()) == (tracker.counts, tracker.snapshot().edges())
