"""Which changes are sent, and noticing that a core has reached a size."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from dyngraph.communities._lifecycle_kernels import KINDS
from dyngraph.communities.community import Change
from dyngraph.communities.tracker import Tracker
from dyngraph.errors import InputError, option
from dyngraph.graph.ids import NodeId
from dyngraph.live.sinks.cores import ClosedCores

# The tracker lists a community's periphery with its core, and around a hub that is large.
_COMMUNITIES_PER_QUERY = 64


def parse_alerts(alerts: Sequence[str]) -> tuple[dict[str, int], list[int]]:
    """For each kind of change that is sent, its least size; and the sizes to watch for. By default all changes go."""
    least: dict[str, int] = {} if alerts else dict.fromkeys(KINDS, 0)
    sizes = set()
    for rule in (rule.strip() for alert in alerts for rule in alert.split(",")):
        if not re.fullmatch(rf"({'|'.join(KINDS)})(:[0-9]{{1,10}})?|size:[1-9][0-9]{{0,9}}", rule):
            raise InputError(
                f"{option('alert', rule)} is not a rule",
                f"give one of {', '.join(KINDS)}, perhaps with a least size as in merge:10; or a size, as in size:50",
            )
        kind, _, number = rule.partition(":")
        size = int(number or 0)
        if kind == "size":
            sizes.add(size)
        else:
            least[kind] = min(size, least.get(kind, size))
    return least, sorted(sizes)


@dataclass
class SizeAlert:
    """Fires once for each community whose core reaches a size.

    An id may change until its window closes. So the members of those that fired in the open window are kept, as text
    since ids may widen, and a core that shares half of the smaller with one whose id has gone counts as the same.
    """

    size: int
    fired: set[int] = field(default_factory=set)
    provisional: dict[int, set[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._last_large = b""

    def in_open_window(self, tracker: Tracker) -> dict[int, list[Any]]:
        """The members of each community that fires now."""
        rows = tracker._live_cores()
        large_ids = rows["id"][rows["length"] >= self.size]
        if large_ids.tobytes() == self._last_large:
            return {}
        self._last_large, large = large_ids.tobytes(), set(large_ids.tolist())
        new = sorted(large - self.fired)
        members = {
            community.id: community.to_arrow().to_pylist()
            for first in range(0, len(new), _COMMUNITIES_PER_QUERY)
            for community in tracker.communities(new[first : first + _COMMUNITIES_PER_QUERY])
        }
        shrunk = self.provisional.keys() - large
        heirs = self._heirs(shrunk, new, members.__getitem__)
        for gone in shrunk and shrunk - set(rows["id"].tolist()):
            del self.provisional[gone]
            if gone < 0:  # a positive id may come back when the window closes
                self.fired.remove(gone)
        self.fired.update(new)
        self.provisional |= {community: set(map(str, nodes)) for community, nodes in members.items()}
        return {community: members[community] for community in new if community not in heirs}

    def at_close(self, cores: ClosedCores, changes: Sequence[Change]) -> dict[int, list[Any]]:
        """The same, for those that reached the size in the batch that closed the window."""
        ended = {change.community for change in changes if change.kind in ("merge", "death")}
        changed, large = {change.community for change in changes} - ended, cores.at_least(self.size)
        self.fired |= self._heirs(self.provisional.keys() - large, changed, cores.members)
        new = sorted(large - self.fired)
        self.fired = {community for community in self.fired - ended if community > 0} | large
        self.provisional, self._last_large = {}, b""
        return {community: cores.members(community) for community in new}

    def _heirs(self, former: Collection[int], cores: Iterable[int], members: Callable[[int], list[Any]]) -> set[int]:
        """Among some cores, for each of some former ones, the one that shares most with it."""
        holders = defaultdict(list)
        for old in former:
            for node in self.provisional[old]:
                holders[node].append(old)
        best: dict[int, tuple[int, int]] = {}
        for new in cores if former else ():
            nodes = members(new)
            for old, shared in Counter(old for node in nodes for old in holders.get(str(node), ())).items():
                if 2 * shared >= min(len(nodes), len(self.provisional[old])):
                    best[old] = max((shared, new), best.get(old, (0, 0)))
        return {new for _, new in best.values()}

    def erase(self, node: NodeId) -> None:
        for nodes in self.provisional.values():
            nodes.discard(str(node))
