"""List the communities of one moment in bounded memory.

Many cores around a hub each have all its neighbours as their periphery, so together peripheries can be far larger than
the graph. A short list comes straight from the tracker. A long one comes from a snapshot, a batch at a time.
"""

from collections.abc import Iterator

import numpy as np

from dyngraph.communities._journal_kernels import CORE_ROW
from dyngraph.communities.community import Community, Listing
from dyngraph.communities.snapshot import Snapshot
from dyngraph.communities.tracker import Tracker

MAX_MEMBERS = 1 << 21  # held at once, beyond those of one query or one community
MAX_SHORT_LIST = 256
_COMMUNITIES_PER_QUERY = 16


def short_list(tracker: Tracker, offset: int, stop: int) -> list[Community] | None:
    """Those of these ranks by the size of their cores, or None if that is too much to hold."""
    if stop - offset > MAX_SHORT_LIST:
        return None
    ids, found, n_members = list(tracker.core_sizes(stop))[offset:], {}, 0
    for first in range(0, len(ids), _COMMUNITIES_PER_QUERY):
        if n_members > MAX_MEMBERS:
            return None
        for community in tracker.communities(ids[first : first + _COMMUNITIES_PER_QUERY]):
            found[community.id] = community
            n_members += len(community._slots("core")) + len(community._slots("periphery"))
    return [found[id] for id in ids]


def long_list(snapshot: Snapshot, offset: int, stop: int) -> Iterator[Community]:
    """The same, at the cost of one copy of the graph."""
    from scipy import sparse

    names, ids, cores = snapshot._listing.names, snapshot._listing.ids, snapshot._listing.cores
    order, n_slots = np.lexsort((ids, -cores.sizes))[offset:stop], len(names.keys)
    sizes, edges = cores.sizes[order], snapshot._edges
    ends = np.concatenate([[0], sizes.cumsum()])
    members = cores.slots[np.repeat(cores.starts[order] - ends[:-1], sizes) + np.arange(ends[-1])]
    # With indices of 64 bits on one side, SciPy would copy the graph's for each product.
    in_core = sparse.csr_matrix((np.ones(len(members), bool), members, ends), (len(order), n_slots))
    adjacency = sparse.csr_matrix((np.ones(len(edges), bool), (edges["u"], edges["v"])), (n_slots, n_slots))
    adjacency += adjacency.T
    # A periphery has at most as many nodes as its core's degrees sum to.
    batches = (in_core @ np.diff(adjacency.indptr).astype(np.int64)).cumsum() // MAX_MEMBERS
    for rows in np.split(np.arange(len(order)), np.flatnonzero(np.diff(batches)) + 1):
        periphery = in_core[rows] @ adjacency > in_core[rows]
        listed = np.zeros(len(rows), CORE_ROW)
        listed["id"], listed["start"], listed["length"] = ids[order[rows]], ends[rows], sizes[rows]
        listing = Listing(names, listed, members, (periphery.indptr, periphery.indices))
        yield from (Community(listing, row) for row in range(len(rows)))
