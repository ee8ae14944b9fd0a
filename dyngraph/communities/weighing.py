"""A weighted tracker's weights: they take its events, and tell its rule of the edges that count."""

import math
import numbers
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dyngraph.communities._reason_kernels import NO_UPDATE
from dyngraph.communities.archive_checks import floats, integers, require
from dyngraph.communities.clock import Clock
from dyngraph.communities.rule import Rule
from dyngraph.communities.scale import Scale
from dyngraph.communities.time_rules import TimeRules
from dyngraph.communities.windows import Tick
from dyngraph.errors import InputError, option
from dyngraph.events.batch import MAX_WEIGHT
from dyngraph.graph import _weights_saving_kernels as saving
from dyngraph.graph._live_kernels import NEVER, Graph
from dyngraph.graph._turn_kernels import EXPIRIES_PER_CALL, Events
from dyngraph.graph._weights_kernels import decay_since_landmark, new_weights, parts_of, weigh
from dyngraph.io import Archive
from dyngraph.jit import entry

_SUM_PARTS = ("weight", "rest", "lost")


class Weigher:
    """``pairs`` is a graph of all pairs that have a weight, even one under the least. It has the times of sightings."""

    def __init__(self, rule: Rule, graph: Graph, times: TimeRules, min_weight: float | None) -> None:
        if min_weight is not None and not (isinstance(min_weight, numbers.Real) and 0 < min_weight <= MAX_WEIGHT):
            raise InputError(f"{option('min_weight', min_weight)} must be a number above 0; leave it out for none")
        self._rule, self._graph = rule, graph
        self._lists_interactions = times.ttl is not None and times.half_life is None
        self.state = new_weights(graph, float(min_weight or 0), self._lists_interactions)
        self.pairs, self._news = parts_of(self.state)

    def apply(self, n_nodes: int, events: Events, start: int, stop: int, until: int, reason: int) -> tuple[int, ...]:
        """As ``Rule.apply``. Each interaction that expires counts as an expiry, if it changes an edge."""
        reached, n_expired, n_news, due = entry(weigh)(self.state, n_nodes, events, start, stop, until)
        reason = NO_UPDATE if n_expired == EXPIRIES_PER_CALL else reason
        return reached, n_expired, self._rule.apply(n_nodes, self._news, 0, n_news, 0, reason)[2], due

    def decay_until(self, scale: Scale | None, tick: Tick) -> float:
        """The factor that turns the graph's stored weights into those at a time."""
        return entry(decay_since_landmark)(self.state, scale.bits_of(tick)) if scale and scale.half_life else 1.0

    def set_scale(self, scale: Scale, now: Tick, is_first: bool) -> None:
        """The clock starts, or goes from whole to fractional times. The pairs' own times already have."""
        interactions, landmark = saving.interactions_and_landmark(self.state)
        dues = np.where(interactions["due"] == NEVER, np.inf, interactions["due"])
        interactions["due"] = scale.bits(_due_after(scale, now) if is_first else dues)
        saving.set_times(self.state, scale.half_life, scale.bits_of(now if is_first else landmark), scale.bits_of(now))

    def saved(self, u: NDArray[np.int32], v: NDArray[np.int32]) -> Archive:
        """Of the pairs with these node slots."""
        sums, places, lengths, dues, parts, landmark, per_unit = saving.saved(self.state, u, v)
        arrays = {f"weights.{name}": sums[name].copy() for name in _SUM_PARTS}
        arrays |= {"weights.order": places, "weights.n_interactions": lengths}
        arrays |= {"interactions.due": dues, "interactions.weight": parts}
        return Archive({"weights": {"landmark": landmark, "per_unit": per_unit}}, arrays)

    def restore(self, archive: Archive, clock: Clock, u: NDArray[np.int32], v: NDArray[np.int32]) -> None:
        """Those pairs are in place."""
        scale, count = clock.scale, len(u)
        now = scale.bits_of(clock.now) if scale else 0
        saving.set_times(self.state, scale.half_life if scale else 0.0, now, now)
        if "weights" not in archive.header:
            self._migrate(archive, scale, now)
        sums = np.column_stack([floats(archive, f"weights.{name}", count) for name in _SUM_PARTS])
        lengths = integers(archive, "weights.n_interactions", 0, 2**30, count).astype(np.int64)
        dues = integers(archive, "interactions.due", -NEVER - 1, NEVER, int(lengths.sum())).astype(np.int64)
        parts, order = (
            floats(archive, "interactions.weight", len(dues)),
            integers(archive, "weights.order", 0, count, count),
        )
        landmark, per_unit = int(archive.header["weights"]["landmark"]), float(archive.header["weights"]["per_unit"])
        require(min(sums[:, 0].min(initial=0), parts.min(initial=0)) >= 0 < per_unit < math.inf, "a weight is negative")
        require(((lengths > 0) == self._lists_interactions).all(), "its interactions do not fit its ttl")
        require(scale is None or (scale.ticks_of(dues) > clock.now).all(), "an interaction has already expired")
        saving.restore_sums(self.state, u, v, sums, lengths, dues, parts)
        order = order.argsort()
        saving.restore_graph(self.state, self._graph, u[order], v[order], now, landmark, per_unit)

    def _migrate(self, archive: Archive, scale: Scale | None, now: int) -> None:
        """Version 0.1 kept only each edge's count. That becomes one interaction, at the edge's last sighting."""
        weights = integers(archive, "edges.weight", 1).astype(np.float64)
        listed = np.full(len(weights), self._lists_interactions)
        dues = np.ones(len(weights), np.int64)  # until the clock starts
        if scale and listed.any():
            dues = scale.bits([_due_after(scale, seen) for seen in archive.arrays["edges.seen"].to_pylist()])
        arrays: dict[str, Any] = {"weights.weight": weights, "weights.rest": 0 * weights, "weights.lost": 0 * weights}
        arrays |= {"weights.order": np.arange(len(weights)), "weights.n_interactions": listed.astype(np.int64)}
        arrays |= {"interactions.due": dues[listed], "interactions.weight": weights[listed]}
        archive.arrays |= {name: pa.array(values) for name, values in arrays.items()}
        archive.header["weights"] = {"landmark": now, "per_unit": 1.0}


def _due_after(scale: Scale, seen: Tick) -> Tick:
    return seen + (scale.ttl or 0) if scale.floats else min(seen + (scale.ttl or 0), NEVER)
