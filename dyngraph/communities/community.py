"""A community, a change in one's life, and what two nodes have in common."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dyngraph.graph.ids import Names

Role = Literal["core", "periphery"]
ROLES: tuple[Role, Role] = ("core", "periphery")
type Peripheries = tuple[NDArray[np.int64], NDArray[np.int32]]  # offsets, and node slots end to end


class Groups(NamedTuple):
    """Group i is ``slots[starts[i] : starts[i] + sizes[i]]``."""

    starts: NDArray[np.int64]
    sizes: NDArray[np.int64]
    slots: NDArray[np.int32]


class Change(NamedTuple):
    """What happened to a community since the window before.

    Attributes
    ----------
    kind
        ``"birth"``, ``"split"``, ``"growth"``, ``"contraction"``, ``"merge"`` or ``"death"``; with ``remember``, also
        ``"resurgence"``.
    community
        Its id.
    other
        The community that it merged into or split from, and None for the other kinds.

    Examples
    --------
    >>> from dyngraph import Tiles
    >>> tiles = Tiles(graph=[(1, 2), (2, 3), (3, 1), (3, 4)])
    >>> tiles.observe().changes
    [Change(kind='birth', community=1, other=None)]
    """

    kind: Literal["birth", "split", "growth", "contraction", "merge", "death", "resurgence"]
    community: int
    other: int | None = None


class Relation(NamedTuple):
    """What two nodes, u and v, have in common. ``Tracker.relation`` returns it.

    Attributes
    ----------
    weight
        That of the edge between them, or 0 if there is none.
    degree_u, degree_v
        The number of neighbours of each.
    common_neighbours
        The number of neighbours that they share.
    cores_u, cores_v
        The number of cores that each is in.
    both_core
        The number of communities with both in the core.
    one_core
        The number with one in the core and the other in the periphery.
    both_periphery
        The number with both in the periphery.

    Examples
    --------
    >>> from dyngraph import Tiles
    >>> tiles = Tiles(graph=[(1, 2), (2, 3), (3, 1), (3, 4)])
    >>> tiles.relation(1, 2).both_core, tiles.relation(1, 4).one_core
    (1, 1)
    """

    weight: float  # of the edge between them; 0 for none
    degree_u: int
    degree_v: int
    common_neighbours: int
    cores_u: int
    cores_v: int
    both_core: int
    one_core: int  # and the other in the periphery
    both_periphery: int


class Listing:
    """The communities of one moment, as node slots. Peripheries may be given as a function, to call if needed."""

    def __init__(
        self,
        names: Names,
        rows: NDArray[Any],
        members: NDArray[np.int32],
        peripheries: Peripheries | Callable[[], Peripheries],
    ) -> None:
        self.names, self.ids = names, rows["id"]
        self.cores = Groups(rows["start"].copy(), rows["length"].copy(), members)
        self._peripheries = peripheries

    @cached_property
    def peripheries(self) -> Groups:
        offsets, slots = self._peripheries() if callable(self._peripheries) else self._peripheries
        return Groups(offsets[:-1], offsets[1:] - offsets[:-1], slots)

    def communities(self) -> list[Community]:
        return [Community(self, row) for row in np.argsort(self.ids).tolist()]


class Community:
    """A community at one moment. It does not change afterwards.

    Attributes
    ----------
    id
        Stays the same from window to window. Negative for one that has not yet seen a window close.
    core
        The nodes that make up the community.
    periphery
        Their neighbours outside the core.

    Examples
    --------
    >>> from dyngraph import Tiles
    >>> tiles = Tiles(graph=[(1, 2), (2, 3), (3, 1), (3, 4)])
    >>> tiles.observe().communities
    [Community(id=1, core={1, 2, 3}, periphery={4})]
    """

    def __init__(self, listing: Listing, row: int) -> None:
        self._listing, self._row = listing, row

    @property
    def id(self) -> int:
        """The same from window to window. It is negative until the community has seen a window close."""
        return int(self._listing.ids[self._row])

    @cached_property
    def core(self) -> frozenset[Any]:
        """The nodes that make up the community."""
        return frozenset(self._listing.names.to_list(self._slots("core")))

    @cached_property
    def periphery(self) -> frozenset[Any]:
        """The core's neighbours outside the core."""
        return frozenset(self._listing.names.to_list(self._slots("periphery")))

    def to_arrow(self, role: Role = "core") -> pa.Array:
        """The nodes in one role. For many nodes, this is far quicker than a set.

        Parameters
        ----------
        role
            ``"core"`` or ``"periphery"``.

        Returns
        -------
        pyarrow.Array
            Their ids, sorted.

        Examples
        --------
        >>> from dyngraph import Tiles
        >>> tiles = Tiles(graph=[(1, 2), (2, 3), (3, 1), (3, 4)])
        >>> tiles.communities()[0].to_arrow().to_pylist()
        [1, 2, 3]
        """
        return self._listing.names.take(self._slots(role)).sort()

    def _slots(self, role: Role) -> NDArray[np.int32]:
        groups = self._listing.cores if role == "core" else self._listing.peripheries
        return groups.slots[groups.starts[self._row] :][: groups.sizes[self._row]]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Community):
            return NotImplemented
        return (self.id, self.core, self.periphery) == (other.id, other.core, other.periphery)

    def __hash__(self) -> int:
        return hash((self.id, self.core))

    def __repr__(self) -> str:
        return f"Community(id={self.id}, core={_brief(self.core)}, periphery={_brief(self.periphery)})"


def _brief(nodes: frozenset[Any]) -> str:
    shown = [repr(node) for node in sorted(nodes)[:6]]
    return "{" + ", ".join(shown + [f"... {len(nodes):,} in all"] * (len(nodes) > 6)) + "}"
