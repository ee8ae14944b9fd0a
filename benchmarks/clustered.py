"""TILES on co-authorship graphs, where the exact rule makes many near-equal cores."""

import numpy as np

import dyngraph as dg
from benchmarks.common import best_time, print_header, print_row


def coauthorship(n_edges, seed=0):
    """Teams of about four. Each author is new, or is drawn by how much they have written."""
    rng, written, n_authors, edges = np.random.default_rng(seed), [], 0, []
    while len(edges) < n_edges:
        team = set()
        for _ in range(2 + rng.poisson(2)):
            is_new = len(written) < 10 or rng.random() < 0.3
            team.add(n_authors if is_new else written[rng.integers(len(written))])
            n_authors += is_new
        written += team
        edges += [(u, v) for u in team for v in team if u < v]
    u, v = np.array(edges[:n_edges]).T
    return {"u": u, "v": v, "t": np.arange(n_edges)}


def last_window(tracker, events):
    *_, last = tracker.run(events)
    return last


def main():
    print_header("Edges", "Leiden, s", "merge_overlap 0.6, s", "Its memberships", "Exact, s", "Its memberships")
    for n_edges in (20_000, 200_000, 2_000_000):
        events, cells = coauthorship(n_edges), []
        for new in (dg.Leiden, lambda: dg.Tiles(merge_overlap=0.6), dg.Tiles):
            try:
                n_memberships = sum(len(c.to_arrow()) for c in last_window(new(), events).communities)
            except dg.TooManyMemberships:
                cells += ["refused", ""]
                continue
            seconds = best_time(lambda new=new, events=events: last_window(new(), events), repeats=1, least_seconds=1)
            cells += [f"{seconds:.3f}", f"{n_memberships:,}"]
        print_row(f"{n_edges:,}", cells[0], *cells[2:])
