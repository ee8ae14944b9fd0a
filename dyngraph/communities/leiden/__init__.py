"""Leiden: communities of high modularity, brought up to date from the nodes that changed."""

import math
import numbers
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dyngraph.communities._occasion_kernels import GLANCE
from dyngraph.communities.clock import TimeLike
from dyngraph.communities.leiden import _stream_kernels as kernels
from dyngraph.communities.tracker import Tracker
from dyngraph.errors import InputError
from dyngraph.events.durations import DurationLike
from dyngraph.events.graphs import frozen_graph
from dyngraph.events.tables import as_columns
from dyngraph.jit import entry

if TYPE_CHECKING:
    from dyngraph.io.archive import Archive

_HISTORY = ("wear", "doubt", "is_dirty")
_MAX_WEIGHT = 2**31


class Leiden(Tracker):
    """Track a partition of high modularity. Each node with an edge is in one core, and each core is connected.

    The method is that of Traag, Waltman and van Eck, Scientific Reports 9 (2019), run on what changed. A node stays
    where it was unless moving gains enough, so communities are steadier than those of fresh runs.

    Parameters
    ----------
    resolution
        Above 1 for more and smaller communities, below 1 for fewer and larger.
    seed
        The same seed and events give the same windows, whatever the batching, queries and saving in between.
    weighted
        Weigh an edge by its interactions since its birth. The whole-number ``weight`` of a ``graph`` counts as so many.

    See ``Tracker`` for the others.

    Examples
    --------
    >>> leiden = Leiden(window=10)
    >>> leiden.update([(u, v, 0) for u, v in ["ab", "bc", "ca", "cx", "xy", "yz", "zx"]])
    []
    >>> leiden.advance(10)[0].communities
    [Community(id=1, core={'a', 'b', 'c'}, periphery={'x'}), Community(id=2, core={'x', 'y', 'z'}, periphery={'c'})]
    """

    method = "leiden"
    _few_changes = -1  # any close may find that the whole graph is due to be reworked
    _resolution: float
    _seed: int
    _is_weighted: bool

    def __init__(
        self,
        *,
        ttl: DurationLike | None = None,
        window: DurationLike | None = None,
        resolution: float = 1.0,
        seed: int = 0,
        weighted: bool = False,
        origin: TimeLike | str | None = None,
        time_unit: str | None = None,
        graph: Any = None,
    ) -> None:
        if not isinstance(resolution, numbers.Real) or not 0 < resolution < math.inf:
            raise InputError(f"resolution is {resolution!r}, but must be a number above 0")
        if not isinstance(seed, numbers.Integral) or not 0 <= seed < 2**63:
            raise InputError(f"seed is {seed!r}, but must be a whole number from 0")
        self._resolution, self._seed, self._is_weighted = float(resolution), int(seed), bool(weighted)
        super().__init__(ttl=ttl, window=window, origin=origin, time_unit=time_unit, graph=graph)
        self._settings |= {"resolution": self._resolution, "seed": self._seed, "weighted": self._is_weighted}

    def _set_up_rule(self) -> None:
        self._state = kernels.new_state(self._graph, self._cores, self._ids.state, self._is_weighted, self._seed)
        self._apply = partial(entry(kernels.apply), self._state, self._resolution)

    def _start_from(self, graph: Any) -> None:
        if not (self._is_weighted and _has_weights(graph)):
            return super()._start_from(graph)
        frozen = frozen_graph(graph, "weight")
        once = frozen.rows < frozen.neighbours
        weights = np.asarray(frozen.weights)[once]
        if len(odd := weights[(weights % 1 != 0) | (weights > _MAX_WEIGHT)]):
            raise InputError(f"an edge has weight {odd[0]}, but weights count interactions; scale and round them")
        u, v = frozen.nodes.take(frozen.rows[once]), frozen.nodes.take(frozen.neighbours[once])
        super()._start_from(pa.table({"u": u, "v": v}))
        if len(weights):
            us, vs = self._slots(u, v)
            kernels.add_weights(self._state, us, vs, weights.astype(np.int64) - 1)
        return None

    def _save_rule(self, archive: "Archive", slots: NDArray[np.int64]) -> None:
        nodes, reworked_volume, n_updates = kernels.saved(self._state)
        archive.header["leiden"] = {"reworked_volume": reworked_volume, "n_updates": n_updates}
        archive.arrays |= {f"leiden.{name}": nodes[name][slots].astype(np.int64) for name in _HISTORY}

    def _restore_rule(self, archive: "Archive") -> None:
        from dyngraph.communities.saving import count, integers

        columns = [integers(archive, f"leiden.{name}", 0, 2**53, self._ids.n_slots - 1) for name in _HISTORY]
        counts = (count(archive.header["leiden"][name]) for name in ("reworked_volume", "n_updates"))
        self._flush(GLANCE)  # makes room, even for no nodes
        if not kernels.restore(self._state, np.column_stack(columns).astype(np.int64), *counts):
            raise InputError("its communities are not a partition of its nodes")


def _has_weights(graph: Any) -> bool:
    if hasattr(graph, "adj"):
        return any(weight is not None for *_, weight in graph.edges(data="weight"))
    return callable(getattr(graph, "edges", None)) or "weight" in (as_columns(graph) or {})
