"""Messy partitions for live runs, and plainly what must come of them."""

import json

import numpy as np
from helpers import random_stream
from naive import NaiveTiles

import dyngraph as dg
from dyngraph.runs.writing import TABLES

SETTINGS = {"ttl": 60, "window": 25}
LATENESS = 6
OPTIONS = ("--ttl", 60, "--window", 25, "--lateness", LATENESS, "--patience", "1h")


def as_json(event):
    return json.dumps(dict(zip(("u", "v", "t", "op"), event, strict=False)))


def messy_partitions(seed, n_partitions, n_events):
    """Lists of events, jittered so that a few are late, with None for a malformed message.

    Each ends with two self-loops so far ahead that all else is let through. One alone would pass for a stray.
    """
    rng, partitions = np.random.default_rng(seed), [[] for _ in range(n_partitions)]
    events = random_stream(seed, 40, n_events, 0.1, reach=4)
    for u, v, t, op in events:
        jitter = int(rng.choice([0, 2, LATENESS, 3 * LATENESS, 100], p=[0.6, 0.3, 0.06, 0.03, 0.01]))
        partitions[rng.integers(n_partitions)].append(None if rng.random() < 0.01 else (u, v, t - jitter, op))
    return [[*partition, *[(0, 0, events[-1][2] + 1000, 1)] * 2] for partition in partitions]


def messages(partition):
    return ['{"u": 1, "v"' if event is None else as_json(event) for event in partition]


def expected(partitions):
    """The events that reach the tracker, with the time at which they do, in order; and the counts."""
    kept, counts = [], {"events": 0, "late": 0, "malformed": 0}
    for number, partition in enumerate(partitions):
        mark = -np.inf
        for offset, event in enumerate(partition):
            verdict = "malformed" if event is None else "late" if event[2] + SETTINGS["ttl"] <= mark else "events"
            counts[verdict] += 1
            if verdict == "events":
                kept.append((max(event[2], mark), number, offset, event))
                mark = max(mark, event[2] - LATENESS)
    return [(at, event) for at, *_, event in sorted(kept)[: -2 * len(partitions)]], counts


def letters(state):
    path = state / "dead-letters.jsonl"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def assert_as_unbroken(state, partitions, method=dg.Tiles):
    """The results are those of one run that got the events in the expected order, and the graphs are the oracle's."""
    (events, counts), naive, graphs = expected(partitions), NaiveTiles(**SETTINGS), []
    for at, (u, v, t, op) in events:
        graphs += [window[4] for window in naive.late_event(u, v, t, op, at)]
    found = [[tuple(row.values()) for row in window.edges().to_pylist()] for window in dg.read_run(state).snapshots()]
    assert found == graphs
    with dg.LiveRun(state.with_name("unbroken"), method(**SETTINGS)) as live:
        # A self-loop takes the clock to where a late event found it.
        live.post("\n".join(as_json(row) for at, event in events for row in [(0, 0, at)] * (at > event[2]) + [event]))
    for name in TABLES[1:]:
        assert dg.read_run(state).table(name).to_pylist() == dg.read_run(live.folder).table(name).to_pylist(), name
    assert sorted(letter["cause"] for letter in letters(state)) == [
        cause for cause in ("late", "malformed") for _ in range(counts[cause])
    ]
    saved, unbroken = dg.load(state), dg.load(live.folder)
    assert (saved.counts[1:3], saved.snapshot().edges()) == (unbroken.counts[1:3], unbroken.snapshot().edges())
