"""What a tracker asks of the rule that keeps its cores up to date."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from dyngraph.communities._cores_kernels import Cores
from dyngraph.communities._replay_kernels import Replay
from dyngraph.graph._live_kernels import Graph
from dyngraph.graph._turn_kernels import Events
from dyngraph.graph.ids import NodeIds
from dyngraph.io import Archive

# Up to this many events and expiries are quick to apply, in any graph.
FEW_CHANGES = 1024


class Rule(ABC):
    """An update rule. Its constructor checks its options, and ``settings`` gives them back.

    ``apply(n_nodes, events, start, stop, until, reason)`` is its kernel. That applies some of the events, kills the
    edges due by ``until``, and brings the cores up to date if there is a reason. It returns the next event to apply,
    the number of edges that expired, the number that live, and when the next will. It stops short, with the cores
    not updated, only if ``EXPIRIES_PER_CALL`` expired.

    ``replay(replay, n_nodes)`` is a loop around that kernel, which describes the chosen rows of a ``Replay`` and
    applies their events. It returns the number of events and expiries, and the number of edges that live.
    """

    apply: Callable[[int, Events, int, int, int, int], tuple[int, int, int, int]]
    replay: Callable[[Replay, int], tuple[int, int]]
    settings: dict[str, Any]
    has_strengths: ClassVar[bool] = False  # tables of memberships have a column for them by default
    has_drafts: ClassVar[bool] = False  # what a query finds depends on when queries came and windows closed
    few_changes: ClassVar[int] = FEW_CHANGES  # closing a window after no more than this many is quick

    @abstractmethod
    def attach(self, ids: NodeIds, graph: Graph, cores: Cores) -> None:
        """Set ``apply`` and ``replay``, to work on these."""

    def check_size(self) -> None:  # noqa: B027 (a rule need have no limit)
        """Raise ``TooManyMemberships`` if the cores have outgrown the rule's limit."""

    def mark_needed(self, needed: NDArray[np.uint8]) -> None:  # noqa: B027
        """Mark the node slots that the rule still refers to, beyond those with an edge or in a published core."""

    def saved(self, slots: NDArray[np.int64]) -> Archive:
        """What the rule keeps beyond the graph and the cores. ``slots`` are those of the nodes that are saved."""
        return Archive()

    def restore(self, archive: Archive) -> None:  # noqa: B027
        """The graph and the cores are in place, and the archive's nodes have the slots from 1."""

    def check(self) -> None:  # noqa: B027
        """Raise ``InputError`` if the restored cores break an invariant of the rule."""
