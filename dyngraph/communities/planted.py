"""A stream with planted communities that are born, grow, merge, split and die."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dyngraph.communities.community import Change
from dyngraph.errors import InputError, option
from dyngraph.events.batch import Batch, EventStream
from dyngraph.events.tables import batch_of

_KINDS = ("birth", "growth", "contraction", "merge", "split", "death")
_SMALLEST = 6


class PlantedStream(EventStream):
    """Made-up events, and the communities that they were drawn from. ``planted_stream`` returns it.

    Attributes
    ----------
    truth
        For each step, ``{id: nodes}``.
    changes
        For each step, a ``Change`` for each thing that happened.

    Examples
    --------
    >>> stream = planted_stream(n_communities=3, n_steps=2)
    >>> len(stream.truth[0]), stream.changes[0][0].kind
    (3, 'birth')
    """

    def __init__(
        self, batches: list[Batch], truth: list[dict[int, frozenset[int]]], changes: list[list[Change]]
    ) -> None:
        super().__init__(batches, sum(map(len, batches)))
        self.truth, self.changes = truth, changes


def planted_stream(
    n_communities: int = 12,
    size: int = 30,
    n_steps: int = 20,
    *,
    degree: float = 12,
    mixing: float = 0.1,
    change_rate: float = 0.1,
    overlap: float = 0.0,
    memberships: int = 2,
    seed: int = 0,
) -> PlantedStream:
    """Interactions at times 0, 1, 2, ..., drawn afresh at each. Track them with ``ttl=1, window=1``.

    Parameters
    ----------
    n_communities, size
        How many there are at first, and their mean size.
    n_steps
        The number of steps.
    degree
        A node's mean number of interactions in a step.
    mixing
        The share of interactions that go to any node, rather than to one of the same community.
    change_rate
        The share of communities to which something happens in a step.
    overlap, memberships
        The share of nodes that are in several communities, and in how many each of those is. Such a node spreads its
        interactions evenly over them.
    seed
        The same seed gives the same stream.

    Returns
    -------
    PlantedStream
        The events, with each step's true communities.

    Raises
    ------
    InputError
        If a number is out of its range; ``size`` must be at least 6.

    Examples
    --------
    >>> stream = planted_stream(n_communities=4, n_steps=3, change_rate=0)
    >>> len(stream.truth), [change.kind for change in stream.changes[0]]
    (3, ['birth', 'birth', 'birth', 'birth'])
    """
    if (
        min(n_communities, n_steps) < 1
        or size < _SMALLEST
        or degree <= 0
        or not all(0 <= share <= 1 for share in (mixing, change_rate, overlap))
    ):
        raise InputError(f"counts and degree must be above 0, size at least {_SMALLEST}, and shares from 0 to 1")
    if overlap and not 2 <= memberships <= n_communities:
        raise InputError(f"{option('memberships', memberships)} must be from 2 to the number of communities")
    world = _World(np.random.default_rng(seed), size, overlap, memberships)
    batches, truth, changes = [], [], [[world.birth() for _ in range(n_communities)]]
    for step in range(n_steps):
        if step:
            changes.append(sorted(world.step(change_rate, n_communities), key=lambda change: change.community))
        groups = world.with_guests()
        truth.append({name: frozenset(members.tolist()) for name, members in groups.items()})
        u, v = world.interactions(list(groups.values()), degree, mixing)
        batches.append(batch_of(u, v, np.full(len(u), step)))
    return PlantedStream(batches, truth, changes)


class _World:
    """``groups`` is a partition, to which the changes happen. A node in several is a *guest* in the others.

    A guest follows one of the group's own nodes, its host, so that it goes along when the group splits or merges.
    """

    def __init__(self, rng: np.random.Generator, size: int, overlap: float, memberships: int) -> None:
        self._rng, self._size, self._n_nodes, self._last_id = rng, size / (1 + overlap * (memberships - 1)), 0, 0
        self._overlap, self._n_hosts, self._n_drawn = overlap, memberships - 1, 0
        self._hosts: dict[int, list[int]] = {}
        self.groups: dict[int, NDArray[np.int64]] = {}

    def _newcomers(self, count: int) -> NDArray[np.int64]:
        self._n_nodes += count
        return np.arange(self._n_nodes - count, self._n_nodes)

    def _found(self, members: NDArray[np.int64]) -> int:
        self._last_id += 1
        self.groups[self._last_id] = members
        return self._last_id

    def birth(self) -> Change:
        return Change(
            "birth", self._found(self._newcomers(max(round(self._size * self._rng.uniform(0.7, 1.3)), _SMALLEST)))
        )

    def step(self, rate: float, usual_count: int) -> Iterator[Change]:
        """Each community has a part in one change at most. Their number and sizes stay near those at the start."""
        waiting = self._rng.permutation(list(self.groups)).tolist()
        for kind in self._rng.choice(_KINDS, self._rng.binomial(len(waiting), rate)).tolist():
            if not waiting:
                return
            if kind in ("birth", "death"):
                kind = (
                    "birth"
                    if len(self.groups) < usual_count + self._rng.integers(2) or len(self.groups) == 1
                    else "death"
                )
            few = sorted(waiting[-4:], key=lambda name: len(self.groups[name]))
            name = few[-1 if kind in ("split", "contraction") else 0]
            waiting.remove(name)
            members, share = self._rng.permutation(self.groups[name]), max(len(self.groups[name]) // 5, 1)
            if kind == "birth":
                yield self.birth()
            elif kind == "death":
                del self.groups[name]
                yield Change("death", name)
            elif kind == "merge" and len(few) > 1:
                waiting.remove(few[1])
                self.groups[few[1]] = np.concatenate([self.groups[few[1]], self.groups.pop(name)])
                yield Change("merge", name, few[1])
            elif kind == "split" and 2 * share >= _SMALLEST:
                self.groups[name] = members[2 * share :]
                yield Change("split", self._found(members[: 2 * share]), name)
            elif kind == "contraction" and len(members) - share >= _SMALLEST:
                self.groups[name] = members[share:]
                yield Change("contraction", name)
            else:
                self.groups[name] = np.concatenate([members, self._newcomers(share)])
                yield Change("growth", name)

    def with_guests(self) -> dict[int, NDArray[np.int64]]:
        """A guest whose host has gone, or has come into one of its other groups, gets a new host."""
        if not self._overlap:
            return self.groups
        homes = {node: name for name, members in self.groups.items() for node in members.tolist()}
        drawn = self._n_drawn + np.flatnonzero(self._rng.random(self._n_nodes - self._n_drawn) < self._overlap)
        self._n_drawn, self._hosts = self._n_nodes, self._hosts | {node: [] for node in drawn.tolist()}
        guests: dict[int, list[int]] = {name: [] for name in self.groups}
        nodes = list(homes)
        for node in (node for node in self._hosts if node in homes):
            hosts = {homes[host]: host for host in [*self._hosts[node], node] if host in homes}
            while len(hosts) <= min(self._n_hosts, len(guests) - 1):
                host = nodes[self._rng.integers(len(nodes))]
                hosts.setdefault(homes[host], host)
            del hosts[homes[node]]
            self._hosts[node] = list(hosts.values())
            for name in hosts:
                guests[name].append(node)
        return {name: np.append(members, np.array(guests[name], np.int64)) for name, members in self.groups.items()}

    def interactions(self, groups: list[NDArray[np.int64]], degree: float, mixing: float) -> tuple[NDArray[Any], ...]:
        """Each node begins as many as any other, in one of its groups. There every member is as likely a partner."""
        members, sizes = np.concatenate(groups), np.array(list(map(len, groups)))
        first, size = np.repeat(sizes.cumsum() - sizes, sizes), np.repeat(sizes, sizes)
        n_nodes = sum(map(len, self.groups.values()))
        u = self._rng.permutation(np.resize(self._rng.permutation(n_nodes), max(round(n_nodes * degree / 2), 1)))
        if self._overlap:
            counts = np.unique(members, return_counts=True)[1]
            u = members.argsort(kind="stable")[(counts.cumsum() - counts)[u] + self._rng.integers(counts[u])]
        strays = self._rng.random(len(u)) < mixing
        first, size = np.where(strays, 0, first[u]), np.where(strays, len(members), size[u])
        return members[u], members[first + (u - first + self._rng.integers(1, size)) % size]
