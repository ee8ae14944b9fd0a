"""Threads that share a tracker get right answers or an exception, and lose no event."""

import itertools
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import dyngraph as dg

pytestmark = pytest.mark.kernels


@pytest.fixture(autouse=True)
def _frequent_switches():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(before)


def together(*tasks):
    with ThreadPoolExecutor(len(tasks)) as pool:
        return [future.result() for future in [pool.submit(task) for task in tasks]]


@pytest.mark.parametrize("method", [dg.Tiles, dg.Leiden])
@pytest.mark.parametrize("name", [int, str])
def test_writers_and_a_reader_lose_no_event(method, name):
    tracker, n_each, done = method(), 20_000, []

    def rows(writer):
        return [(name(writer * 10**6 + i), name(writer * 10**6 + i + 1), 0) for i in range(n_each)]

    def write(writer):
        try:
            events = rows(writer)
            if writer == 2:
                for at in range(0, n_each, 100):
                    tracker.update(events[at : at + 100])
            elif writer == 3:
                list(tracker.feed(iter(events)))
            else:
                for event in events:
                    tracker.add_edge(*event)
        finally:
            done.append(writer)

    def read():
        while len(done) < 4:
            assert len(tracker.edges_at([name(5)])) <= 2
            assert (counts := tracker.counts).events == counts.births

    together(*(lambda writer=writer: write(writer) for writer in range(4)), read)
    assert (tracker.counts.events, tracker.n_edges, tracker.n_nodes) == (4 * n_each, 4 * n_each, 4 * n_each + 4)


def test_every_accepted_event_is_in_its_own_window_and_each_window_comes_once():
    tracker, ticket = dg.Tiles(window=50), itertools.count()

    def write(how):
        accepted, snapshots = [], []
        for _ in range(3000):
            t = next(ticket)
            try:
                for snapshot in how((t, -1 - t, t)):
                    snapshots.append(snapshot)
            except dg.InputError:  # another thread got further first
                continue
            except RuntimeError:  # another thread applied the event, while this one stood at a snapshot
                pass
            accepted.append(t)
        return accepted, snapshots

    ways = (
        lambda row: tracker.add_edge(*row),
        lambda row: tracker.add_edge(*row),
        lambda row: tracker.update([row]),
        lambda row: tracker.feed(iter([row])),
    )
    results = together(*(lambda how=how: write(how) for how in ways))
    accepted = sorted(t for times, _ in results for t in times)
    snapshots = sorted([*(s for _, found in results for s in found), *tracker.advance(10**6)], key=lambda s: s.start)
    assert tracker.counts.events == len(accepted)
    assert [s.start for s in snapshots] == sorted({t // 50 * 50 for t in accepted})
    assert [s.n_edges for s in snapshots] == [sum(t < s.end for t in accepted) for s in snapshots]
