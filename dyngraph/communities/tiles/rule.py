"""The TILES update rule, and its tracker."""

from functools import partial
from typing import Any

from dyngraph.communities._cores_kernels import Cores
from dyngraph.communities.clock import TimeLike, TimeRules
from dyngraph.communities.rule import Rule
from dyngraph.communities.tiles import _check_kernels as checks
from dyngraph.communities.tiles._state_kernels import new_state
from dyngraph.communities.tiles._stream_kernels import apply
from dyngraph.communities.tracker import Tracker
from dyngraph.errors import InputError, option
from dyngraph.events.durations import DurationLike
from dyngraph.graph._live_kernels import Graph
from dyngraph.graph.ids import NodeIds
from dyngraph.jit import entry

_FAULTS = {
    checks.NODE_WITHOUT_TRIANGLE: "a core has a node that is in no triangle of it",
    checks.TRIANGLE_WITHOUT_CORE: "a triangle lies in no core",
    checks.NESTED_CORE: "a core lies inside another",
}


class TilesRule(Rule):
    def __init__(self, merge_overlap: float) -> None:
        if not 0 < merge_overlap <= 1:
            raise InputError(f"{option('merge_overlap', merge_overlap)} must be a share above 0 and at most 1")
        self.merge_overlap = float(merge_overlap)
        self.settings = {"merge_overlap": self.merge_overlap}

    def attach(self, ids: NodeIds, graph: Graph, cores: Cores) -> None:
        self._state = new_state(graph, cores)
        self.apply = partial(entry(apply), self._state)

    def check(self) -> None:
        if fault := checks.first_fault(self._state):
            raise InputError(_FAULTS[fault])


class Tiles(Tracker):
    """Track overlapping communities of triangles in a stream of interactions.

    At every moment, every core node is in a triangle inside its core, every core is connected, every triangle lies
    inside some core, and no core lies inside another.

    The method is that of Rossetti, Pappalardo, Pedreschi and Giannotti, Machine Learning 106 (2017).

    Parameters
    ----------
    merge_overlap
        At each close, merge a core into a larger one that holds at least this share of it.

    See ``Tracker`` for the others.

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
        self,
        *,
        ttl: DurationLike | None = None,
        window: DurationLike | None = None,
        origin: TimeLike | str | None = None,
        time_unit: str | None = None,
        timezone: str | None = None,
        merge_overlap: float = 1.0,
        graph: Any = None,
    ) -> None:
        super().__init__(TilesRule(merge_overlap), TimeRules(ttl, window, origin, time_unit, timezone), graph)
