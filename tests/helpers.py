from pathlib import Path

import numpy as np

FORMATS = Path(__file__).parent / "formats"
HOSTILE = ["</script><script>alert(1)</script>", "=1+1", '<img src=x onerror="alert(1)">']


def described(snapshot):
    """A snapshot in the form that the oracle gives."""
    communities = {c.id: (c.core, c.periphery) for c in snapshot.communities}
    edges = [tuple(row.values()) for row in snapshot.edges().to_pylist()]
    assert (snapshot.n_edges, snapshot.n_nodes) == (len(edges), len({node for edge in edges for node in edge[:2]}))
    return snapshot.start, snapshot.end, communities, snapshot.changes, edges


def cores(tracker):
    return {community.core for community in tracker.communities()}


def random_stream(seed, n_nodes=14, n_events=300, removals=0.25, reach=None, hubs=0):
    """Repeats, self-loops, ties and gaps. With ``reach``, edges join nearby nodes, which gives many small cores."""
    rng = np.random.default_rng(seed)
    u = rng.integers(n_nodes, size=n_events)
    v = (
        rng.integers(n_nodes, size=n_events)
        if reach is None
        else (u + rng.integers(reach + 1, size=n_events)) % n_nodes
    )
    if hubs:
        v = np.where(rng.random(n_events) < 0.3, rng.integers(hubs, size=n_events), v)
    t = np.cumsum(rng.choice([0, 1, 2, 60], size=n_events, p=[0.4, 0.5, 0.1 - 1 / n_events, 1 / n_events])) - 20
    op = np.where(rng.random(n_events) < removals, -1, 1)
    names = rng.permutation(n_nodes) * 7 - 30
    return list(zip(names[u].tolist(), names[v].tolist(), t.tolist(), op.tolist(), strict=True))


def large_stream(seed):
    """Enough nodes for ids to be recycled, and few enough changes in a window for most of it to be left alone."""
    rng, t = np.random.default_rng(seed), np.arange(60_000)
    u = t // 6 + rng.integers(1500, size=len(t))
    v = np.where(
        rng.random(len(t)) < 0.1, u + rng.integers(300, size=len(t)), u // 12 * 12 + rng.integers(12, size=len(t))
    )
    return [(f"n{a}", f"n{b}", c, 1) for a, b, c in zip(u.tolist(), v.tolist(), t.tolist(), strict=True)]
