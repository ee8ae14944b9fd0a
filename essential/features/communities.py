"""The TILES cores of the dynamic network, as columns."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

import dyngraph as dg
from essential.data.dataset import Dataset


@dataclass(frozen=True)
class Cores:
    """The distinct cores of all windows. ``matrix`` is 0/1, by protein and core; ``first_seen`` is (step, id)."""

    matrix: sparse.csr_array
    first_seen: list[tuple[int, int]]


def snapshots(data: Dataset) -> list[dg.Snapshot]:
    """One for each window of the dynamic network. With no expression, the whole network is the only one."""
    if data.events is None:
        return [dg.Tiles(graph=data.edge_table()).observe()]
    return list(dg.Tiles(window=data.dynamics.observe_every).run(data.events))


def cores(data: Dataset) -> Cores:
    found: dict[frozenset[str], tuple[int, int]] = {}
    for snapshot in data.computed(snapshots):
        step = snapshot.start if isinstance(snapshot.start, int) else 0
        for community in snapshot.communities:
            found.setdefault(community.core, (step, community.id))
    rows = np.searchsorted(data.proteins, np.array([protein for core in found for protein in core], str))
    columns = np.repeat(np.arange(len(found)), [len(core) for core in found]).astype(np.int32)
    matrix = sparse.csr_array((np.ones(len(rows)), (rows.astype(np.int32), columns)), shape=(len(data), len(found)))
    return Cores(matrix, list(found.values()))
