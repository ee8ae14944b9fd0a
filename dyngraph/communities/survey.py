"""One pass over the edges of a snapshot's cores, which finds their peripheries and counts their ties."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dyngraph.communities._journal_kernels import current_rows
from dyngraph.communities._survey_kernels import survey
from dyngraph.communities.community import Peripheries
from dyngraph.communities.logs import Traits
from dyngraph.threads import LARGE_GRAPH, interruptibly


class Findings(NamedTuple):
    peripheries: Peripheries
    ties: NDArray[Any]  # a row of ``TIES`` for each core
    total_weight: float  # of all edge ends


class Survey:
    """It is made when first needed. It is apart from its snapshot, so that a community need not keep that alive."""

    def __init__(
        self, edge_log: NDArray[Any], traits: Traits, rows: NDArray[Any], members: NDArray[np.int32], n_slots: int
    ) -> None:
        self._edge_log, self._traits = edge_log, traits
        self.rows, self._members, self._n_slots = rows, members, n_slots

    def _make(self) -> Findings:
        edges = current_rows(self._edge_log)
        weights = self._traits.weights(edges["length"].copy()).astype(np.float64, copy=False)
        if self._traits.weight_factor is not None and len(edges):
            # The rows' order depends on batching. On the finest grid that the total allows, all orders give one sum.
            grain = 2.0 ** (math.frexp(2 * math.fsum(weights))[1] - 52)
            weights = np.round(weights / grain) * grain
        offsets, nodes, ties = survey(edges, weights, self.rows, self._members, self._n_slots)
        return Findings((offsets, nodes), ties, 2 * weights.sum())

    @cached_property
    def findings(self) -> Findings:
        return interruptibly(self._make) if len(self._edge_log) > LARGE_GRAPH else self._make()
