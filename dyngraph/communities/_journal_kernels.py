"""Frozen versions of the graph and the cores, at the cost of what changed.

Both are logs of rows, in which a later row for a slot replaces an earlier one. A log is only ever appended to, so a
snapshot is just its length at one moment. A full log is left to the snapshots that share it, and a new one starts
from the present state. So a log is at most a few times as long as what it describes.
"""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from dyngraph.communities._cores_kernels import Cores
from dyngraph.communities._lifecycle_kernels import churn, match
from dyngraph.graph._ids_kernels import Ids
from dyngraph.graph._live_kernels import NEWBORN, Graph, stored_weight
from dyngraph.jit import Int32s, Struct, array_of, hot, kernel, part, record, threaded, tiny
from dyngraph.jit._lists_kernels import contents, items

# An edge's length is its ``stored_weight``. A length of 0 empties the slot.
EDGE_ROW = record(slot=np.int32, u=np.int32, v=np.int32, length=np.int64, aligned=False)
CORE_ROW = record(slot=np.int64, id=np.int64, start=np.int64, length=np.int64)  # where its members stand
CoreRows = Annotated[NDArray[Any], array_of(CORE_ROW)]
_SPARE_ROWS = 1024


class Journal(Struct):
    ids: Ids
    graph: Graph
    cores: Cores  # holds the log of members, since the published cores stand in it
    edge_rows: Annotated[NDArray[Any], array_of(EDGE_ROW)]
    n_edge_rows: int
    core_rows: CoreRows
    n_core_rows: int
    n_members: int
    n_restarts: int
    n_births_shown: int  # of edges that lived to be in a snapshot


@kernel
def new_journal(ids: Ids, graph: Graph, cores: Cores) -> Journal:
    journal = Journal()
    journal.ids, journal.graph, journal.cores = ids, graph, cores
    journal.edge_rows, journal.core_rows = np.zeros(0, EDGE_ROW), np.zeros(0, CORE_ROW)
    return journal


@kernel
def logs(journal: Journal) -> tuple[NDArray[Any], NDArray[Any], Int32s]:
    return journal.edge_rows, journal.core_rows, journal.cores.history


@kernel
def n_births_shown(journal: Journal) -> int:
    return journal.n_births_shown


@hot
def _log_edges(journal: Journal, everything: bool) -> None:
    graph = journal.graph
    for i in range(graph.n_slots if everything else graph.changed.size):
        slot = i if everything else graph.changed.values[i]
        edge = graph.edges[slot]
        journal.n_births_shown += int(graph.news[slot] >= NEWBORN) & int(edge.weight > 0)
        graph.news[slot] = 0
        if edge.weight or not everything:
            row = journal.edge_rows[journal.n_edge_rows]
            row.slot, row.u, row.v, row.length = slot, edge.u, edge.v, stored_weight(graph, slot)
            journal.n_edge_rows += 1
    graph.changed.size = 0


@tiny
def _log_core(journal: Journal, slot: int, community: int, members: Int32s, start: int, n_logged: int) -> None:
    """The first ``n_logged`` members already stand at ``start``."""
    row = journal.core_rows[journal.n_core_rows]
    row.slot, row.id, row.start, row.length = slot, community, start, len(members)
    place = journal.cores.history[start:]
    for k in range(n_logged, len(members)):
        place[k] = members[k]
    journal.n_core_rows += 1


@tiny
def _claim(journal: Journal, room: int) -> int:
    journal.n_members += room
    return journal.n_members - room


@tiny
def _room_to_log(core: Any, publish: bool) -> int:
    """0 for a core that grew within its room. One that outgrew it gets room to spare."""
    if core.has_shrunk or not publish or not core.published_size:
        return core.length
    return 0 if core.length <= core.published_room else 2 * core.length


@kernel
def _restart_cores(journal: Journal, n_coming: int) -> None:
    cores, history = journal.cores, journal.cores.history
    n_members = n_coming
    for slot in range(cores.n_slots):
        n_members += cores.slots[slot].published_room
    journal.core_rows = np.empty(3 * cores.n_slots + _SPARE_ROWS, CORE_ROW)
    cores.history = np.empty(3 * n_members + 16 * _SPARE_ROWS, np.int32)
    journal.n_core_rows = journal.n_members = 0
    journal.n_restarts += 1
    for slot in range(cores.n_slots):
        core = cores.slots[slot]
        members = part(history, core.published_start, core.published_size)
        core.published_start = _claim(journal, core.published_room)  # even an empty core's must lie in the new log
        if core.published_size:
            _log_core(journal, slot, core.published_id, members, core.published_start, 0)


@hot
def log_cores(journal: Journal, publish: bool) -> None:
    """Unpublished rows do no harm to later snapshots: their slots stay touched, and so will be logged again."""
    cores = journal.cores
    touched, n_members = contents(cores.touched), 0
    for slot in touched:
        n_members += _room_to_log(cores.slots[slot], publish)
    has_rows = journal.n_core_rows + len(touched) <= len(journal.core_rows)
    if not has_rows or journal.n_members + n_members > len(cores.history):
        _restart_cores(journal, n_members)
    for slot in touched:
        core = cores.slots[slot]
        room = _room_to_log(core, publish)
        is_in_place = room < core.length
        start = core.published_start if is_in_place else _claim(journal, room)
        _log_core(journal, slot, core.shown_id, items(cores.members, slot), start, is_in_place * core.published_size)
        if publish:
            core.published_room, core.has_shrunk = core.published_room if is_in_place else room, False
            cores.n_published += core.length - core.published_size
            core.published_start, core.published_size = start, core.length
            core.published_id, core.parent, core.touched = core.shown_id if core.length else 0, slot, False
            cores.last_id = max(cores.last_id, core.published_id)
    if publish:
        cores.touched.size = 0


@threaded
def take(journal: Journal, closing: bool, publish: bool) -> tuple[int, tuple[Any, ...]]:
    """Log the present. With ``closing``, ids are given by the rules; with ``publish``, the next match starts here.

    Returns the number of restarts, and what a snapshot needs: the numbers of nodes and edges, the churn, the lengths
    of the logs of edges and cores, and the changes, if any core was touched.
    """
    graph = journal.graph
    changes = match(journal.cores, journal.ids, closing) if journal.cores.touched.size else None
    moved = churn(journal.cores)
    log_cores(journal, publish)
    is_full = journal.n_edge_rows + graph.changed.size > len(journal.edge_rows)
    if is_full:
        journal.edge_rows = np.empty(2 * graph.index.size + graph.n_slots // 8 + _SPARE_ROWS, EDGE_ROW)
        journal.n_edge_rows = 0
        journal.n_restarts += 1
    _log_edges(journal, is_full)
    taken = graph.n_nodes, graph.index.size, moved, journal.n_edge_rows, journal.n_core_rows, changes
    return journal.n_restarts, taken


@threaded
def current_rows(log: NDArray[Any]) -> NDArray[Any]:
    """The last row of each slot that is not empty."""
    n_slots = 0
    for row in log:
        n_slots = max(n_slots, row.slot + 1)
    seen, rows, count = np.zeros(n_slots, np.uint8), np.empty(min(len(log), n_slots), log.dtype), 0
    for i in range(len(log) - 1, -1, -1):
        if not seen[log[i].slot] and log[i].length:
            rows[count] = log[i]
            count += 1
        seen[log[i].slot] = 1
    return rows[:count]
