"""Communities for river: features of an interaction, and alerts when the communities change their pace."""

import copy
from collections.abc import Hashable, Mapping
from typing import Any

from river import base, drift

from dyngraph.communities._reason_kernels import QUERY
from dyngraph.communities.features import features_of_pair
from dyngraph.communities.snapshot import Snapshot
from dyngraph.communities.tiles.rule import Tiles
from dyngraph.communities.tracker import Tracker
from dyngraph.communities.windows import Tick
from dyngraph.errors import InputError


class CommunityFeatures(base.Transformer):
    """Describe an interaction by how its two nodes stand in the graph of those learned before it.

    It counts as supervised because a pipeline lets only such a step transform a sample before it learns from it.
    Otherwise a model would be trained on features that already hold the interaction. ``Tracker.features``
    gives the same values for a whole table at once.

    Parameters
    ----------
    tracker
        What to begin with, such as ``Tiles(ttl="7d")``. A copy of it learns, and is kept as ``tracker_``.
    u, v, t
        The keys of the two nodes and the time in a sample. With a key "op", a sample can remove an edge, and a
        weighted tracker takes the key "weight".
    positives_only
        Add a sample to the graph only if its label is true. For link prediction, whose negatives never happened.

    Examples
    --------
    >>> features = CommunityFeatures()
    >>> for u, v in ["ab", "bc", "ca", "cd"]:
    ...     features.learn_one({"u": u, "v": v})
    >>> {name: round(value, 2) for name, value in features.transform_one({"u": "a", "v": "d"}).items() if value}
    {'min_degree': 1, 'max_degree': 2, 'common_neighbours': 1, 'max_cores': 1, 'one_core': 1, 'adamic_adar': 0.91}
    """

    def __init__(
        self,
        tracker: Tracker | None = None,
        u: Hashable = "u",
        v: Hashable = "v",
        t: Hashable = "t",
        positives_only: bool = False,
    ) -> None:
        self.tracker, self.u, self.v, self.t, self.positives_only = tracker, u, v, t, positives_only
        self.tracker_ = Tiles() if tracker is None else copy.deepcopy(tracker)
        self.tracker_._keep_ages()  # so that it knows when the samples that come before any transform were seen
        self._is_weighted = self.tracker_.settings["weighted"]
        self._ahead: Tracker | None = None  # a copy of it, whose clock has gone on to the time last asked about

    @property
    def _supervised(self) -> bool:
        return True

    def _ends(self, x: Mapping[Any, Any]) -> tuple[Any, Any]:
        try:
            return x[self.u], x[self.v]
        except KeyError as error:
            raise InputError(
                f"the sample has no key {error}, only {list(x)}; name the nodes' keys by u= and v="
            ) from None

    def learn_one(self, x: dict[Any, Any], y: Any = True) -> None:
        """Add a sample's interaction to the graph.

        Parameters
        ----------
        x
            Two nodes and perhaps a time, an ``"op"`` and a ``"weight"``.
        y
            Its label, which matters only with ``positives_only``.

        Raises
        ------
        InputError
            If a node's key is missing, or the time is earlier than that of the last sample learned.

        Examples
        --------
        >>> features = CommunityFeatures()
        >>> features.learn_one({"u": "ann", "v": "bo"})
        >>> features.tracker_.n_edges
        1
        """
        if y or not self.positives_only:
            event = *self._ends(x), x.get(self.t), x.get("op", 1), x.get("weight", 1) if self._is_weighted else 1
            self.tracker_._take_event(*event)
            if self._ahead is not None and self._ahead._clock.now <= self.tracker_._clock.now:
                self._ahead._take_event(*event)

    def _tracker_at(self, t: Any) -> tuple[Tracker, Tick]:
        """Expiry cannot be undone, and an earlier sample may still come to be learned. So time passes in a copy.

        Leiden's answers depend on the queries before them. So while the copy keeps up, it answers all, and is queried
        at the same moments as in ``Tracker.features``.
        """
        learned, clock, ahead = self.tracker_, self.tracker_._clock, self._ahead
        if (scale := clock.scale) is None:
            return learned, clock.now
        tick = clock.now if t is None else max(clock.now, clock.checked_tick(t))
        keeps_up = ahead is not None and ahead._clock.now <= tick and ahead.counts.events == learned.counts.events
        if ahead is not None and keeps_up and ahead._clock.now == tick:
            return ahead, tick
        has_drafts, is_first_fraction = learned._rule.has_drafts, isinstance(tick, float) and not scale.floats
        time_matters = scale.ttl or scale.half_life or (has_drafts and scale.windows) or is_first_fraction
        if tick == clock.now or not (keeps_up or time_matters):
            return learned, tick
        if ahead is None or not keeps_up:
            ahead = self._ahead = copy.deepcopy(learned)
        if has_drafts:
            with ahead._lock:
                ahead._flush(QUERY)
        ahead.advance(t)
        return ahead, tick

    def transform_one(self, x: dict[Any, Any]) -> dict[Any, Any]:
        """The features of a sample, which docs/features.md lists. It adds no edge, and does not move the clock.

        Parameters
        ----------
        x
            Two nodes and perhaps a time. Edges that expire by that time do not count. With no time, or one before the
            last that was learned, the features are as of the last sample learned.

        Returns
        -------
        dict
            Each feature's value, by its name.

        Raises
        ------
        InputError
            If a node's key is missing.

        Examples
        --------
        >>> features = CommunityFeatures(Tiles(ttl=10))
        >>> features.learn_one({"u": "a", "v": "b", "t": 0})
        >>> [features.transform_one({"u": "a", "v": "b", "t": t})["weight"] for t in (10, 9)]
        [0, 1]
        """
        tracker, tick = self._tracker_at(x.get(self.t))
        return features_of_pair(tracker, *self._ends(x), tick)


class ChurnDrift(base.Base):
    """Watch each window's ``churn`` with a drift detector of river's. The first window, whose churn is 1, is left out.

    Parameters
    ----------
    detector
        By default Page-Hinkley, scaled to a share: it alerts once departures of over 0.02 from the mean add up to 1.

    Examples
    --------
    >>> alarm = ChurnDrift()
    >>> churns = [1.0] + [0.1] * 20 + [0.9] * 3
    >>> [at for at, churn in enumerate(churns) if alarm.update({"churn": churn})]
    [22]
    """

    def __init__(self, detector: base.DriftDetector | None = None) -> None:
        self.detector = detector or drift.PageHinkley(min_instances=10, delta=0.02, threshold=1.0)
        self._has_begun = False

    def update(self, window: Snapshot | Mapping[str, Any]) -> bool:
        """Take the next window.

        Parameters
        ----------
        window
            A snapshot, or a window from a service's feed or a run's table: anything with the key ``"churn"``.

        Returns
        -------
        bool
            Whether it brought an alert.

        Examples
        --------
        >>> ChurnDrift().update(Tiles(graph=[(1, 2), (2, 3), (3, 1)]).observe())
        False
        """
        churn = window.churn if isinstance(window, Snapshot) else window["churn"]
        if self._has_begun:
            self.detector.update(churn)
        self._has_begun |= churn > 0
        return self.drift_detected

    @property
    def drift_detected(self) -> bool:
        """Whether the last window brought an alert."""
        return self.detector.drift_detected
