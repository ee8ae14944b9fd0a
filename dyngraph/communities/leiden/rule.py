"""The Leiden update rule, and its tracker."""

import math
import numbers
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dyngraph.communities._cores_kernels import Cores
from dyngraph.communities.archiving import count, integers, require
from dyngraph.communities.clock import TimeLike, TimeRules
from dyngraph.communities.leiden import _stream_kernels as kernels
from dyngraph.communities.rule import Rule
from dyngraph.communities.tracker import Tracker
from dyngraph.errors import InputError, option
from dyngraph.events.durations import DurationLike
from dyngraph.events.graphs import frozen_graph
from dyngraph.events.tables import as_columns
from dyngraph.graph._live_kernels import Graph
from dyngraph.graph.ids import NodeIds
from dyngraph.io import Archive
from dyngraph.jit import entry

_HISTORY = ("wear", "doubt", "is_dirty")
_MAX_WEIGHT = 2**31


class LeidenRule(Rule):
    few_changes = -1  # any close may find that the whole graph is due to be reworked

    def __init__(self, resolution: float, seed: int, weighted: bool) -> None:
        if not isinstance(resolution, numbers.Real) or not 0 < resolution < math.inf:
            raise InputError(f"{option('resolution', resolution)} must be a number above 0")
        if not isinstance(seed, numbers.Integral) or not 0 <= seed < 2**63:
            raise InputError(f"{option('seed', seed)} must be a whole number from 0")
        self.settings = {"resolution": float(resolution), "seed": int(seed), "weighted": bool(weighted)}

    def attach(self, ids: NodeIds, graph: Graph, cores: Cores) -> None:
        self._ids = ids
        self._state = kernels.new_state(graph, cores, ids.state, self.settings["weighted"], self.settings["seed"])
        self.apply = partial(entry(kernels.apply), self._state, self.settings["resolution"])

    def start_from(self, graph: Any, add_edges: Callable[[Any], None]) -> None:
        if not (self.settings["weighted"] and _has_weights(graph)):
            add_edges(graph)
            return
        frozen = frozen_graph(graph, "weight")
        once = frozen.rows < frozen.neighbours
        weights = np.asarray(frozen.weights)[once]
        if len(odd := weights[(weights % 1 != 0) | (weights > _MAX_WEIGHT)]):
            raise InputError(f"an edge has weight {odd[0]}, but weights count interactions; scale and round them")
        u, v = frozen.nodes.take(frozen.rows[once]), frozen.nodes.take(frozen.neighbours[once])
        add_edges(pa.table({"u": u, "v": v}))
        if len(weights):
            kernels.add_weights(self._state, self._ids.slots(u), self._ids.slots(v), weights.astype(np.int64) - 1)

    def saved(self, slots: NDArray[np.int64]) -> Archive:
        nodes, reworked_volume, n_updates = kernels.saved(self._state)
        arrays = {f"leiden.{name}": nodes[name][slots].astype(np.int64) for name in _HISTORY}
        return Archive({"leiden": {"reworked_volume": reworked_volume, "n_updates": n_updates}}, arrays)

    def restore(self, archive: Archive) -> None:
        columns = [integers(archive, f"leiden.{name}", 0, 2**53, self._ids.n_slots - 1) for name in _HISTORY]
        counts = (count(archive.header["leiden"][name]) for name in ("reworked_volume", "n_updates"))
        is_partition = kernels.restore(self._state, np.column_stack(columns).astype(np.int64), *counts)
        require(is_partition, "its communities are not a partition of its nodes")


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
        timezone: str | None = None,
        graph: Any = None,
    ) -> None:
        rule = LeidenRule(resolution, seed, weighted)
        super().__init__(rule, TimeRules(ttl, window, origin, time_unit, timezone), graph)


def _has_weights(graph: Any) -> bool:
    if hasattr(graph, "adj"):
        return any(weight is not None for *_, weight in graph.edges(data="weight"))
    return callable(getattr(graph, "edges", None)) or "weight" in (as_columns(graph) or {})
