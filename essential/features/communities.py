"""The TILES cores of the dynamic network, and the Leiden and Overlap communities of the whole, as columns."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

import dyngraph as dg
from dyngraph.errors import option
from essential.data.protein_data import ProteinData

RESOLUTIONS = (1, 10, 50)


@dataclass(frozen=True)
class Cores:
    """The distinct cores of all windows. ``matrix`` is 0/1, by protein and core; ``first_seen`` is (step, id)."""

    matrix: sparse.csr_array
    first_seen: list[tuple[int, int]]
    history: NDArray[np.int64]  # a row for each community of each window: the step, its id, and its core's column


def step_graphs(data: ProteinData) -> list[pa.Table]:
    """The live edges at each step."""
    if data.events is None:
        raise dg.InputError(
            f"this model needs a dynamic network; read the data with {option('expression')} in time order, or from "
            "several snapshots"
        )
    by_step = {snapshot.start: snapshot.edges() for snapshot in dg.Tiles(window=1).run(data.events)}
    graphs = [data.edge_table()[:0]]
    for step in range(len(data.events.steps)):
        graphs.append(by_step.get(step, graphs[-1]))  # a step with no event has no snapshot
    return graphs[1:]


def snapshots(data: ProteinData, without_step: int | None = None) -> list[dg.Snapshot]:
    """The TILES communities of a dataset's dynamic network, window by window.

    Parameters
    ----------
    data
        The dataset. If it has no dynamic network, its whole network is the only window.
    without_step
        A step to leave out, counted from 0.

    Returns
    -------
    list of dyngraph.Snapshot
        One for each window in which an edge was born or died.

    Raises
    ------
    InputError
        If the dataset has no network, or no such step.

    Examples
    --------
    >>> import essential as es
    >>> snapshots(es.Dataset.read([("a", "b"), ("b", "c"), ("c", "a")]))[0].communities
    [Community(id=1, core={'a', 'b', 'c'}, periphery={})]
    """
    events: dg.StepEvents | None = data.events
    if without_step is not None:
        graphs = step_graphs(data)
        if not 0 <= without_step < len(graphs):
            raise dg.InputError(f"there is no step {without_step} to leave out; they go from 0 to {len(graphs) - 1}")
        events = dg.graph_events(graphs[:without_step] + graphs[without_step + 1 :])
    if events is None:
        return [dg.Tiles(graph=data.network()).observe()]
    return list(dg.Tiles(window=data.dynamics.observe_every).run(events))


def cores(data: ProteinData, without_step: int | None) -> Cores:
    columns: dict[frozenset[str], int] = {}
    first_seen: list[tuple[int, int]] = []
    history = []
    for snapshot in snapshots(data, without_step) if len(data.edges) else ():
        step = snapshot.start if isinstance(snapshot.start, int) else 0
        for community in snapshot.communities:
            if (column := columns.setdefault(community.core, len(columns))) == len(first_seen):
                first_seen.append((step, community.id))
            history.append((step, community.id, column))
    return Cores(_members(data, list(columns)), first_seen, np.array(history, np.int64).reshape(-1, 3))


def can_be_active(data: ProteinData) -> NDArray[np.bool_]:
    """The proteins of which the inputs can tell whether they are in a core."""
    return (data.degrees > 0) & (data.has_expression if isinstance(data.events, dg.ExpressionEvents) else True)


def partitions(data: ProteinData) -> list[sparse.csr_array]:
    """The whole network's Leiden communities, from coarse to fine."""
    snapshots = (dg.Leiden(graph=data.network(), resolution=resolution).observe() for resolution in RESOLUTIONS)
    spread = sparse.eye_array(len(data), format="csc")[:, data.degrees > 0]
    return [sparse.csr_array(spread @ snapshot.membership_matrix()) for snapshot in snapshots]


def strengths(data: ProteinData) -> sparse.csr_array:
    """By protein and by each of the whole network's overlapping communities, the strength of its membership."""
    rows = dg.Overlap(graph=data.network()).observe().to_arrow(periphery=False)
    proteins = np.searchsorted(data.proteins, np.array(rows["node"].to_pylist(), str)).astype(np.int32)
    ids, columns = np.unique(rows["community"].to_numpy(), return_inverse=True)
    return sparse.csr_array((rows["strength"].to_numpy(), (proteins, columns.astype(np.int32))), (len(data), len(ids)))


def _members(data: ProteinData, groups: list[frozenset[str]]) -> sparse.csr_array:
    rows = np.searchsorted(data.proteins, np.array([protein for group in groups for protein in group], str))
    columns = np.repeat(np.arange(len(groups)), list(map(len, groups))).astype(np.int32)
    return sparse.csr_array((np.ones(len(rows)), (rows.astype(np.int32), columns)), shape=(len(data), len(groups)))
