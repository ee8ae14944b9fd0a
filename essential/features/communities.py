"""The TILES cores of the dynamic network, and the Leiden communities of the whole, as columns."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy import sparse

import dyngraph as dg
from dyngraph.errors import option
from essential.data.dataset import Dataset

RESOLUTIONS = (1, 10, 50)


@dataclass(frozen=True)
class Cores:
    """The distinct cores of all windows. ``matrix`` is 0/1, by protein and core; ``first_seen`` is (step, id)."""

    matrix: sparse.csr_array
    first_seen: list[tuple[int, int]]


def step_graphs(data: Dataset) -> list[pa.Table]:
    """The live edges at each step."""
    if data.events is None:
        raise dg.InputError(
            f"this model needs a dynamic network; read the data with {option('expression')}, or from several snapshots"
        )
    by_step = {snapshot.start: snapshot.edges() for snapshot in dg.Tiles(window=1).run(data.events)}
    graphs = [data.edge_table()[:0]]
    for step in range(len(data.events.steps)):
        graphs.append(by_step.get(step, graphs[-1]))  # a step with no event has no snapshot
    return graphs[1:]


def snapshots(data: Dataset, without_step: int | None = None) -> list[dg.Snapshot]:
    """One for each window of the dynamic network. With no expression, the whole network is the only one."""
    events: dg.StepEvents | None = data.events
    if without_step is not None:
        graphs = step_graphs(data)
        if not 0 <= without_step < len(graphs):
            raise dg.InputError(f"there is no step {without_step} to leave out; they go from 0 to {len(graphs) - 1}")
        events = dg.graph_events(graphs[:without_step] + graphs[without_step + 1 :])
    if events is None:
        return [dg.Tiles(graph=data.edge_table()).observe()]
    return list(dg.Tiles(window=data.dynamics.observe_every).run(events))


def cores(data: Dataset, without_step: int | None) -> Cores:
    found: dict[frozenset[str], tuple[int, int]] = {}
    for snapshot in snapshots(data, without_step):
        step = snapshot.start if isinstance(snapshot.start, int) else 0
        for community in snapshot.communities:
            found.setdefault(community.core, (step, community.id))
    return Cores(_members(data, list(found)), list(found.values()))


def partitions(data: Dataset) -> list[sparse.csr_array]:
    """The whole network's Leiden communities, from coarse to fine."""
    snapshots = (dg.Leiden(graph=data.edge_table(), resolution=resolution).observe() for resolution in RESOLUTIONS)
    return [sparse.csr_array(snapshot.membership_matrix() * 1.0) for snapshot in snapshots]


def _members(data: Dataset, groups: list[frozenset[str]]) -> sparse.csr_array:
    rows = np.searchsorted(data.proteins, np.array([protein for group in groups for protein in group], str))
    columns = np.repeat(np.arange(len(groups)), list(map(len, groups))).astype(np.int32)
    return sparse.csr_array((np.ones(len(rows)), (rows.astype(np.int32), columns)), shape=(len(data), len(groups)))
