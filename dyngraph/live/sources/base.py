"""The interface of a source. It hands over raw messages, and says where it then stands."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dyngraph.events.batch import Batch
from dyngraph.events.format import EventFormat
from dyngraph.io.json_rows import split_payload


@dataclass(frozen=True)
class Delivery:
    messages: list[bytes]  # each one event, as a JSON object or a row
    place: Callable[[int], str]  # of a message, for its dead letter
    position: Any  # after them; whatever JSON can hold
    layout: EventFormat  # the one given to ``open``, with whatever the source declares
    has_more: bool = False  # the next read need not wait
    partitions: NDArray[np.int32] | None = None  # by message, if there are several
    losses: list[tuple[str, str]] = field(default_factory=list)  # what could not be read: why, and any part of it
    events: Batch | None = None  # in place of messages, from a source that has parsed them itself
    rejects: Sequence[tuple[str, str, str]] = ()  # the rows that such a source set aside: place, reason and text
    timestamps: NDArray[np.int64] | None = None  # by message, the broker's, in milliseconds; negative if it has none

    def with_messages(self, messages: list[bytes], owners: NDArray[np.integer]) -> "Delivery":
        """With other messages, each of which came from the one that ``owners`` numbers."""
        return replace(
            self,
            messages=messages,
            place=lambda at: self.place(int(owners[at])),
            partitions=None if self.partitions is None else self.partitions[owners],
            timestamps=None if self.timestamps is None else self.timestamps[owners],
        )

    def unpacked(self) -> "Delivery":
        """With each message that holds several events split up."""
        joined = b"".join(self.messages)
        if b"\n" not in joined and b"[" not in joined and b"\r" not in joined:
            return self
        parts = [split_payload(message) for message in self.messages]
        owners = np.repeat(np.arange(len(parts)), list(map(len, parts)))
        return self.with_messages([message for messages in parts for message in messages], owners)


class Source(ABC):
    """One that is opened at a position gives exactly the messages that came after it.

    Attributes
    ----------
    name
        Its position is stored under this. It holds no secret.
    trouble
        Why it cannot be read for now. Reading never raises for what may pass.
    """

    name: str
    partitions: Sequence[int] = (0,)
    has_ended = False
    trouble: str | None = None

    def position_in(self, positions: Mapping[str, Any]) -> Any:
        """Its own among the ``positions`` that a state has stored by name, or None."""
        return positions.get(self.name)

    @abstractmethod
    def open(self, position: Any, layout: EventFormat, time_unit: str | None) -> None:
        """Begin at a position that a delivery gave, or for None at the source's start."""

    @abstractmethod
    def read(self, limit: int, seconds: float) -> Delivery | None:
        """About ``limit`` messages at most, within so many seconds."""

    @abstractmethod
    def read_to_end(self) -> Collection[int]:
        """The partitions that are known, just now, to have nothing more."""

    def lag(self) -> dict[int, int]:
        """By partition, how many messages (of a file, bytes) are known to be unread. Any thread may ask, at no cost."""
        return {}

    def pause(self, partitions: Collection[int]) -> None:  # noqa: B027
        """Read from all but these."""

    def leftover(self) -> Delivery | None:
        """What was taken in and cannot be read again, when the run stops."""
        return None

    def close(self) -> None:  # noqa: B027
        """Let go of files and connections."""
