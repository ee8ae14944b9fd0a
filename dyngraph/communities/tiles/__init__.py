"""TILES: overlapping communities, kept up to date edge by edge."""

from functools import partial

from dyngraph.communities.tiles._state_kernels import new_state
from dyngraph.communities.tiles._stream_kernels import apply
from dyngraph.communities.tracker import Tracker
from dyngraph.jit import entry


class Tiles(Tracker):
    """Track overlapping communities of triangles in a stream of interactions.

    At every moment, every core node is in a triangle inside its core, every core is connected, every triangle lies
    inside some core, and no core lies inside another. See ``Tracker`` for the parameters.

    The method is that of Rossetti, Pappalardo, Pedreschi and Giannotti, Machine Learning 106 (2017).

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

    def _set_up_rule(self) -> None:
        self._settings["merge_overlap"] = float(self._recorder.merge_overlap)
        self._apply = partial(entry(apply), new_state(self._graph, self._cores))
