"""Tables list communities and nodes in the order of Python's ``sorted``, whatever the ids and the sizes."""

import itertools
import random

import pytest

import dyngraph as dg

pytestmark = [pytest.mark.kernels, pytest.mark.both_builds]

IDS = {
    "small integers": lambda rng: rng.randrange(10_000),
    "integers of any sign and size": lambda rng: rng.choice([-1, 1]) * rng.getrandbits(rng.choice([4, 20, 40, 63])),
    "a long common prefix": lambda rng: f"ENSP0000000000{rng.randrange(10**5)}",
    "prefixes of each other": lambda rng: "".join(rng.choices("a\0", k=rng.randrange(1, 24))) + rng.choice(["", "é"]),
    "beyond ASCII": lambda rng: "".join(rng.choices("zé中\U0001f600", k=rng.randrange(1, 8))),
}


@pytest.mark.parametrize("kind", IDS)
@pytest.mark.parametrize("n_nodes", [12, 2000])
def test_rows_are_sorted(kind, n_nodes):
    rng, nodes = random.Random(0), {}
    while len(nodes) < n_nodes:
        nodes[IDS[kind](rng)] = None
    nodes = list(nodes)
    # A strip is one large core. The triangles are small ones, and some have a node of the strip as their periphery.
    strip, rest = nodes[: n_nodes // 4], nodes[n_nodes // 4 :]
    edges = [(strip[i], strip[i - step]) for i in range(len(strip)) for step in (1, 2) if i >= step]
    edges += [pair for i in range(0, len(rest), 3) for pair in itertools.combinations(rest[i : i + 3], 2)]
    edges += zip(strip, rest[::3], strict=False)
    [snapshot] = dg.Tiles().run(edges)
    expected = sorted(
        (community.id, role, node)
        for community in snapshot.communities
        for role in ("core", "periphery")
        for node in getattr(community, role)
    )
    assert len(snapshot.communities) == 1 + n_nodes // 4
    assert snapshot.nodes == sorted(nodes)
    for periphery in (False, True):
        rows = [
            (row["community"], row["role"], row["node"]) for row in snapshot.to_arrow(periphery=periphery).to_pylist()
        ]
        assert rows == [row for row in expected if periphery or row[1] == "core"]
