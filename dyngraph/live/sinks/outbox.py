"""Changes and alerts on their way to sinks."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from dyngraph.communities.snapshot import Snapshot
from dyngraph.communities.tracker import Tracker
from dyngraph.graph.ids import NodeId
from dyngraph.io import Archive


class Outbox:
    """The engine's thread calls all but ``trouble`` and ``stats``. After a crash it makes the same calls again."""

    trouble: str | None = None

    def __init__(self, folder: Path, sinks: Sequence[str], alerts: Sequence[str], kafka: Mapping[str, str]) -> None:
        self.stats: dict[str, int] = {}

    def start(self, tracker: Tracker, checkpoint: Archive | None) -> None:
        pass

    def add_window(self, number: int, snapshot: Snapshot) -> None:
        pass

    def after_entry(self, number: int, tracker: Tracker) -> None:
        pass

    def settle(self) -> Archive:
        return Archive()

    def erase(self, node: NodeId) -> None:
        pass

    def close(self) -> None:
        pass
