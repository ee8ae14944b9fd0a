"""The Overlap update rule, and its tracker."""

import numbers
from functools import partial
from typing import Unpack

import numpy as np
from numpy.typing import NDArray

from dyngraph.communities._cores_kernels import Cores
from dyngraph.communities.archive_checks import count, integers, require
from dyngraph.communities.leiden import _saving_kernels as partitions
from dyngraph.communities.leiden.rule import LeidenRule
from dyngraph.communities.overlap import _stream_kernels as kernels
from dyngraph.communities.tracker import SharedOptions, Tracker
from dyngraph.errors import InputError, option
from dyngraph.graph._live_kernels import Graph
from dyngraph.graph.ids import NodeIds
from dyngraph.io import Archive
from dyngraph.jit import entry

_HOMES = ("overlap.closed_home", "overlap.home")


class OverlapRule(LeidenRule):
    has_strengths = finds_scale = True

    def __init__(self, resolution: float | None, significance: float, seed: int) -> None:
        super().__init__(resolution, seed)
        if not isinstance(significance, numbers.Real) or not 0 <= significance <= 0.5:
            raise InputError(f"{option('significance', significance)} must be a chance from 0 to 0.5")
        self.settings["significance"] = float(significance)

    def attach(self, ids: NodeIds, graph: Graph, cores: Cores) -> None:
        self._make_state(ids, graph, cores)
        self._overlap = kernels.new_state(self._state, self.settings["significance"], not self.settings["resolution"])
        self.apply = partial(entry(kernels.apply), self._overlap)
        self.replay = partial(kernels.replay_rows, self._overlap)

    def mark_needed(self, needed: NDArray[np.uint8]) -> None:
        """A node that was in no core may still have a home."""
        for homes in partitions.saved(self._state)[1:3]:
            needed[np.flatnonzero(homes)] = 1

    def saved(self, slots: NDArray[np.int64]) -> Archive:
        archive = super().saved(slots)
        _, *homes, (*_, resolution, implied) = partitions.saved(self._state)
        labels = np.unique(np.concatenate([[0], *(labels[slots] for labels in homes)]))
        archive.arrays |= {name: labels.searchsorted(own[slots]) for name, own in zip(_HOMES, homes, strict=True)}
        level = kernels.closed_level(self._overlap)
        archive.header["overlap"] = {"resolution": resolution, "implied_resolution": implied, "volume_level": level}
        return archive

    def restore(self, archive: Archive) -> None:
        n_nodes, header = self._ids.n_slots - 1, archive.header["overlap"]
        homes = (np.append(0, integers(archive, name, 0, 2 * n_nodes, n_nodes)).astype(np.int32) for name in _HOMES)
        resolution, implied = float(header["resolution"]), float(header["implied_resolution"])
        require(0 < resolution < np.inf > implied >= 0, "its resolution is out of range")
        self._restore_partitions(archive, *homes, resolution=resolution, implied=implied)
        is_same = kernels.restore(self._overlap, min(count(header["volume_level"]), 200))
        require(is_same, "its communities do not follow from its graph")

    def check(self) -> None:
        """Restoring has worked out every core anew."""


class Overlap(Tracker):
    """Track communities that may overlap, at a scale that it finds itself.

    Each node has a home in a Leiden partition, whose resolution gives the shortest description of the graph. It is
    also in every community to which it has at least three ties, and more than chance explains. A node whose ties to
    its home are few and could be chance is in no community. See docs/overlap.md.

    Parameters
    ----------
    resolution
        Leiden's, for a scale of your own: the higher, the smaller the communities. By default it is found, from 1 up.
    significance
        A node joins a further community if chance would give it so many ties there less often than this. With 0, no
        communities overlap.
    seed
        The same seed and events give the same windows, whatever the batching, queries and saving in between.
    **options
        See ``Tracker``.

    Examples
    --------
    >>> from itertools import combinations
    >>> teams = [range(first, first + 12) for first in range(0, 120, 12)]
    >>> edges = [pair for team in teams for pair in combinations(team, 2)]
    >>> overlap = Overlap(graph=edges + [(0, other) for other in range(12, 21)])
    >>> [len(community.core) for community in overlap.observe().communities[:3]]
    [12, 13, 12]
    >>> overlap.strengths(0)
    {1: 0.55, 2: 0.45}
    """

    method = "overlap"

    def __init__(
        self,
        *,
        resolution: float | None = None,
        significance: float = 0.005,
        seed: int = 0,
        **options: Unpack[SharedOptions],
    ) -> None:
        super().__init__(OverlapRule(resolution, significance, seed), **options)
