"""The TILES update rule, and its tracker."""

import numbers
from functools import partial
from typing import Unpack

from dyngraph.communities._cores_kernels import Cores
from dyngraph.communities._saving_kernels import are_connected
from dyngraph.communities.archive_checks import require
from dyngraph.communities.rule import Rule
from dyngraph.communities.tiles import _check_kernels as checks
from dyngraph.communities.tiles._merge_kernels import suspect_all
from dyngraph.communities.tiles._state_kernels import new_state
from dyngraph.communities.tiles._stream_kernels import apply, count_memberships, replay_rows
from dyngraph.communities.tracker import SharedOptions, Tracker
from dyngraph.errors import InputError, TooManyMemberships, option
from dyngraph.graph._live_kernels import Graph
from dyngraph.graph.ids import NodeIds
from dyngraph.io import Archive
from dyngraph.jit import entry

_FAULTS = {
    checks.NODE_WITHOUT_TRIANGLE: "a core has a node that is in no triangle of it",
    checks.TRIANGLE_WITHOUT_CORE: "a triangle lies in no core",
    checks.NESTED_CORE: "a core lies inside another",
}


MAX_MEMBERSHIPS = 20_000_000


def _checked_limit(limit: int) -> int:
    if not isinstance(limit, numbers.Real) or not 1 <= limit < 2**63:
        raise InputError(f"{option('max_memberships', limit)} must be a number from 1")
    return int(limit)


class TilesRule(Rule):
    def __init__(self, merge_overlap: float, max_memberships: int) -> None:
        if not 0 < merge_overlap <= 1:
            raise InputError(f"{option('merge_overlap', merge_overlap)} must be a share above 0 and at most 1")
        self.settings = {"merge_overlap": float(merge_overlap), "max_memberships": _checked_limit(max_memberships)}

    def attach(self, ids: NodeIds, graph: Graph, cores: Cores) -> None:
        self._graph, self._cores = graph, cores
        self._state = new_state(ids.state, graph, cores, self.settings["merge_overlap"])
        self.apply = partial(entry(apply), self._state)
        self.replay = partial(replay_rows, self._state)

    def restore(self, archive: Archive) -> None:
        if self.settings["merge_overlap"] < 1:
            suspect_all(self._state)

    def check(self) -> None:
        require(are_connected(self._graph, self._cores), "a core is not connected")
        if fault := checks.first_fault(self._state):
            raise InputError(_FAULTS[fault])

    def check_size(self) -> None:
        limit = self.settings["max_memberships"]
        if (n_memberships := entry(count_memberships)(self._state, limit)) > limit:
            raise TooManyMemberships(
                f"the TILES cores have reached {n_memberships:,} memberships, over the limit of {limit:,}, as they do "
                "in a clustered graph with hubs",
                f"merge near-equal cores with {option('merge_overlap', 0.6)}, or track with "
                f"{option('method', 'overlap')}. With enough memory, {option('max_memberships')} raises the limit",
            )


class Tiles(Tracker):
    """Track overlapping communities of triangles in a stream of interactions.

    At every moment, every core node is in a triangle inside its core, every core is connected, every triangle lies
    inside some core, and no core lies inside another.

    The method is that of Rossetti, Pappalardo, Pedreschi and Giannotti, Machine Learning 106 (2017).

    Parameters
    ----------
    merge_overlap
        Merge a core into a larger one as soon as that holds at least this share of it. On clustered graphs with hubs,
        the exact rule (the default) makes thousands of large, near-equal cores, and 0.6 prevents that.
    max_memberships
        Once the sizes of the cores add up to more, the tracker takes no further events, and raises
        ``TooManyMemberships``. It is checked every few thousand events. Assign to the attribute to go on.
    **options
        See ``Tracker``.

    Examples
    --------
    >>> tiles = Tiles(ttl=20, window=10)
    >>> tiles.update([("ann", "bo", 1), ("bo", "cy", 2), ("cy", "ann", 3), ("cy", "di", 4)])
    []
    >>> [first] = tiles.advance(10)
    >>> first.communities
    [Community(id=1, core={'ann', 'bo', 'cy'}, periphery={'di'})]
    >>> tiles.memberships("di")
    {1: 'periphery'}
    >>> [(snapshot.start, snapshot.changes) for snapshot in tiles.advance(100)]
    [(20, [Change(kind='death', community=1, other=None)])]
    """

    method = "tiles"

    def __init__(
        self, *, merge_overlap: float = 1.0, max_memberships: int = MAX_MEMBERSHIPS, **options: Unpack[SharedOptions]
    ) -> None:
        super().__init__(TilesRule(merge_overlap, max_memberships), **options)

    @property
    def max_memberships(self) -> int:
        """The one setting that can be changed later."""
        return self._rule.settings["max_memberships"]

    @max_memberships.setter
    def max_memberships(self, limit: int) -> None:
        self._rule.settings["max_memberships"] = _checked_limit(limit)
