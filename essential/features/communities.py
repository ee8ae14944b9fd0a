"""The TILES cores of the dynamic network, as columns."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy import sparse

import dyngraph as dg
from essential.data.dataset import Dataset


@dataclass(frozen=True)
class Cores:
    """The distinct cores of all windows. ``matrix`` is 0/1, by protein and core; ``first_seen`` is (step, id)."""

    matrix: sparse.csr_array
    first_seen: list[tuple[int, int]]


def step_graphs(data: Dataset) -> list[pa.Table]:
    """The live edges at each step."""
    data.require_expression()
    assert data.events is not None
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
    rows = np.searchsorted(data.proteins, np.array([protein for core in found for protein in core], str))
    columns = np.repeat(np.arange(len(found)), [len(core) for core in found]).astype(np.int32)
    matrix = sparse.csr_array((np.ones(len(rows)), (rows.astype(np.int32), columns)), shape=(len(data), len(found)))
    return Cores(matrix, list(found.values()))
