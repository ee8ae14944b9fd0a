"""The Leiden update rule, and its tracker."""

import math
import numbers
from functools import partial
from typing import ClassVar, Unpack

import numpy as np
from numpy.typing import NDArray

from dyngraph.communities._cores_kernels import Cores
from dyngraph.communities._saving_kernels import are_connected
from dyngraph.communities.archive_checks import count, integers, require
from dyngraph.communities.leiden import _saving_kernels as saving
from dyngraph.communities.leiden import _stream_kernels as kernels
from dyngraph.communities.rule import Rule
from dyngraph.communities.tracker import SharedOptions, Tracker
from dyngraph.errors import InputError, option
from dyngraph.graph._live_kernels import Graph
from dyngraph.graph.ids import NodeIds
from dyngraph.io import Archive
from dyngraph.jit import entry

# The fields of a node's record that are saved, by the names that their lists have in a file.
_DRAFT_HISTORY = {"wear": "changed_volume", "doubt": "unchecked_weight"}
_HISTORY = _DRAFT_HISTORY | {"is_dirty": "is_dirty"}
_DRAFT_NUMBERS = ("reworked_volume", "n_updates", "resolution", "implied_resolution")
_NO_PARTITION = "its communities are not a partition of its nodes"


class LeidenRule(Rule):
    few_changes = -1  # any close may find that the whole graph is due to be reworked
    has_drafts = True
    finds_scale: ClassVar[bool] = False  # if its resolution is None

    def __init__(self, resolution: float | None, seed: int) -> None:
        is_number = isinstance(resolution, numbers.Real) and 0 < resolution < math.inf
        if not (is_number or (resolution is None and self.finds_scale)):
            raise InputError(f"{option('resolution', resolution)} must be a number above 0")
        if not isinstance(seed, numbers.Integral) or not 0 <= seed < 2**63:
            raise InputError(f"{option('seed', seed)} must be a whole number from 0")
        self.settings = {"resolution": resolution and float(resolution), "seed": int(seed)}

    def attach(self, ids: NodeIds, graph: Graph, cores: Cores) -> None:
        self._make_state(ids, graph, cores)
        self.apply = partial(entry(kernels.apply), self._state)
        self.replay = partial(kernels.replay_rows, self._state)

    def _make_state(self, ids: NodeIds, graph: Graph, cores: Cores) -> None:
        self._ids, self._graph, self._cores = ids, graph, cores
        self._state = kernels.new_state(
            graph, cores, ids.state, self.settings["resolution"] or 1.0, self.settings["seed"]
        )

    def saved(self, slots: NDArray[np.int64]) -> Archive:
        nodes, _, _, (reworked_volume, n_updates, *_) = saving.saved(self._state)
        arrays = {f"leiden.{name}": nodes[field][slots].astype(np.int64) for name, field in _HISTORY.items()}
        archive = Archive({"leiden": {"reworked_volume": reworked_volume, "n_updates": n_updates}}, arrays)
        has_draft, nodes, numbers = saving.saved_draft(self._state)
        if has_draft:
            archive.header["draft"] = dict(zip(_DRAFT_NUMBERS, numbers, strict=True))
            archive.arrays |= {
                f"draft.{name}": nodes[field][slots].astype(np.int64) for name, field in _DRAFT_HISTORY.items()
            }
        return archive

    def restore(self, archive: Archive) -> None:
        closed, present = (np.zeros(self._ids.n_slots, np.int32) for _ in range(2))
        require(saving.labels_from_cores(self._state, closed, present), _NO_PARTITION)
        self._restore_partitions(archive, closed, present, resolution=self.settings["resolution"], implied=0.0)

    def _restore_partitions(
        self, archive: Archive, *labels: NDArray[np.int32], resolution: float, implied: float
    ) -> None:
        """Given each node's label at the last close, and now."""
        columns = [integers(archive, f"leiden.{name}", 0, 2**53, self._ids.n_slots - 1) for name in _HISTORY]
        volume, n_updates = (count(archive.header["leiden"][name]) for name in ("reworked_volume", "n_updates"))
        history, (closed, present) = np.column_stack(columns).astype(np.int64), labels
        is_sound = saving.restore(self._state, history, closed, present, (volume, n_updates, resolution, implied))
        require(is_sound, _NO_PARTITION)
        if "draft" in archive.header:
            self._restore_draft(archive)

    def _restore_draft(self, archive: Archive) -> None:
        """Windows do not depend on it, but the answers to later queries in the open window do, and so features."""
        n_nodes = self._ids.n_slots - 1
        changed_volume, unchecked_weight = (
            np.array(integers(archive, f"draft.{name}", 0, 2**53, n_nodes), np.int64) for name in _DRAFT_HISTORY
        )
        volume, n_updates, resolution, implied = (archive.header["draft"][name] for name in _DRAFT_NUMBERS)
        require(0 < resolution < math.inf > implied >= 0, "its resolution is out of range")
        numbers = count(volume), count(n_updates), float(resolution), float(implied)
        saving.restore_draft(self._state, changed_volume, unchecked_weight, numbers)

    def check(self) -> None:
        require(are_connected(self._graph, self._cores), "a core is not connected")


class Leiden(Tracker):
    """Track a partition of high modularity. Each node with an edge is in one core, and each core is connected.

    The method is that of Traag, Waltman and van Eck, Scientific Reports 9 (2019), run on the part of the graph
    that changed. Suppose that a node has about as many edges into another community as into its own. Fresh runs of
    Leiden could put it on either side, from one window to the next. Here it changes community only if that raises the
    modularity by more than a small threshold, so fewer nodes move between windows. docs/leiden.md has the thresholds.

    Parameters
    ----------
    resolution
        Above 1 for more and smaller communities, below 1 for fewer and larger.
    seed
        The same seed and events give the same windows, whatever the batching, queries and saving in between.
    **options
        See ``Tracker``. With ``weighted``, it is the weighted modularity.

    Examples
    --------
    >>> leiden = Leiden(window=10)
    >>> leiden.update([(u, v, 0) for u, v in ["ab", "bc", "ca", "cx", "xy", "yz", "zx"]])
    []
    >>> leiden.advance(10)[0].communities
    [Community(id=1, core={'a', 'b', 'c'}, periphery={'x'}), Community(id=2, core={'x', 'y', 'z'}, periphery={'c'})]
    """

    method = "leiden"

    def __init__(self, *, resolution: float = 1.0, seed: int = 0, **options: Unpack[SharedOptions]) -> None:
        super().__init__(LeidenRule(resolution, seed), **options)
