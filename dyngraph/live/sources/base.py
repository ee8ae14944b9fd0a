"""The interface of a source. It hands over raw messages, and says where it then stands."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dyngraph.events.batch import Batch
from dyngraph.events.format import EventFormat
from dyngraph.io.json_rows import split_payload


@dataclass(frozen=True)
class Delivery:
    """What one ``Source.read`` returns: messages, and the source's position after them.

    Attributes
    ----------
    messages
        Each is one event, as a JSON object or a row of text.
    place
        Gives, for a message's index, the text that says where it came from in its dead letter.
    position
        Where to go on after these messages; anything that JSON can hold.
    layout
        The one given to ``Source.open``, with whatever the source itself declares.
    has_more
        Whether more is ready, so that the next read need not wait.
    partitions
        Each message's partition, if there are several.
    losses
        For whatever could not be read: why, and any part of its text.
    events
        In place of messages, from a source that has parsed them itself.
    rejects
        The rows that such a source set aside, each as its place, the reason and its text.
    timestamps
        The broker's time for each message, in milliseconds; negative if it has none.

    Examples
    --------
    >>> from dyngraph.events.format import EventFormat
    >>> delivery = Delivery([b"ann,bo,1"], lambda at: f"row {at}", position=1, layout=EventFormat())
    >>> delivery.place(0)
    'row 0'
    """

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

    @cached_property
    def _lines(self) -> bytes:
        """The messages, one on each line. One search of these is far quicker than a look at each message."""
        return b"\n".join(self.messages)

    def with_messages(self, messages: list[bytes], owners: NDArray[np.integer]) -> Delivery:
        """A copy with other messages, which were made from these.

        Parameters
        ----------
        messages
            The new messages.
        owners
            For each, the index of the old message whose place, partition and timestamp it takes.

        Returns
        -------
        Delivery
            With the same position.

        Examples
        --------
        >>> from dyngraph.events.format import EventFormat
        >>> delivery = Delivery([b"ping", b"ann,bo,1"], lambda at: f"row {at}", 2, EventFormat())
        >>> delivery.with_messages([b"ann,bo,1"], np.array([1])).place(0)
        'row 1'
        """
        return replace(
            self,
            messages=messages,
            place=lambda at: self.place(int(owners[at])),
            partitions=None if self.partitions is None else self.partitions[owners],
            timestamps=None if self.timestamps is None else self.timestamps[owners],
        )

    def unpacked(self) -> Delivery:
        """Split each message that holds several events, as lines or as a JSON array.

        Returns
        -------
        Delivery
            With one event in each message.

        Examples
        --------
        >>> from dyngraph.events.format import EventFormat
        >>> Delivery([b"ann,bo,1\\nbo,cy,2"], str, 1, EventFormat()).unpacked().messages
        [b'ann,bo,1', b'bo,cy,2']
        """
        n_breaks = np.count_nonzero(np.frombuffer(self._lines, np.uint8) == ord("\n"))
        if n_breaks == max(len(self.messages) - 1, 0) and b"[" not in self._lines and b"\r" not in self._lines:
            return self
        parts = [split_payload(message) for message in self.messages]
        owners = np.repeat(np.arange(len(parts)), list(map(len, parts)))
        return self.with_messages([message for messages in parts for message in messages], owners)


class Source(ABC):
    """Where ``LiveRun.follow`` gets its messages. ``open_source`` makes ours; subclass this for your own.

    A source that is opened at a position must give exactly the messages that came after it.

    Attributes
    ----------
    name
        Its position is stored under this. It holds no secret.
    trouble
        Why it cannot be read for now. Reading never raises for what may pass.
    partitions
        The numbers of the parts that are each in time order. By default there is one.
    has_ended
        Set it once no more can come, and ``follow`` returns.

    Examples
    --------
    >>> import tempfile, dyngraph
    >>> class Rows(Source):
    ...     name, rows = "rows", [b"ann,bo,1", b"bo,cy,2"]
    ...
    ...     def open(self, position, layout, time_unit):
    ...         self.at, self.layout = position or 0, layout
    ...
    ...     def read(self, limit, seconds):
    ...         rows = self.rows[self.at : self.at + limit]
    ...         self.at, self.has_ended = self.at + len(rows), not rows
    ...         return Delivery(rows, str, self.at, self.layout) if rows else None
    ...
    ...     def read_to_end(self):
    ...         return [0] if self.at == len(self.rows) else []
    >>> with tempfile.TemporaryDirectory() as folder, dyngraph.LiveRun(folder, dyngraph.Tiles()) as live:
    ...     live.follow(Rows())
    ...     live.ask(lambda tiles: tiles.n_edges)
    2
    """

    name: str
    partitions: Sequence[int] = (0,)
    has_ended = False
    trouble: str | None = None

    def position_in(self, positions: Mapping[str, Any]) -> Any:
        """Find this source's position among those that a run has stored.

        Parameters
        ----------
        positions
            Positions by the name of their source.

        Returns
        -------
        object
            The one for ``open``, or None if there is none.

        Examples
        --------
        >>> from dyngraph.live.sources import Posts  # the source of a run that only takes posts
        >>> source = Posts()
        >>> source.position_in({source.name: 7}), source.position_in({})
        (7, None)
        """
        return positions.get(self.name)

    @abstractmethod
    def open(self, position: Any, layout: EventFormat, time_unit: str | None) -> None:
        """Get ready to read.

        Parameters
        ----------
        position
            One that a delivery gave, or None for the source's start.
        layout
            The run's options for reading messages, to pass on in each ``Delivery``.
        time_unit
            The tracker's ``time_unit``.

        Examples
        --------
        >>> import pathlib, tempfile, dyngraph
        >>> from dyngraph.events.format import EventFormat
        >>> folder = tempfile.TemporaryDirectory()
        >>> path = pathlib.Path(folder.name, "calls.csv")
        >>> _ = path.write_text("u,v,t\\nann,bo,1\\nbo,cy,2\\n")
        >>> source = dyngraph.open_source(str(path))
        >>> source.open(None, EventFormat(), None)
        >>> source.has_ended
        False
        >>> source.close()
        >>> folder.cleanup()
        """

    @abstractmethod
    def read(self, limit: int, seconds: float) -> Delivery | None:
        """Read the next messages.

        Parameters
        ----------
        limit
            The most to give, roughly.
        seconds
            The longest to wait for them.

        Returns
        -------
        Delivery or None
            None if nothing came.

        Examples
        --------
        >>> import pathlib, tempfile, dyngraph
        >>> from dyngraph.events.format import EventFormat
        >>> folder = tempfile.TemporaryDirectory()
        >>> path = pathlib.Path(folder.name, "calls.csv")
        >>> _ = path.write_text("u,v,t\\nann,bo,1\\nbo,cy,2\\n")
        >>> source = dyngraph.open_source(str(path))
        >>> source.open(None, EventFormat(), None)
        >>> len(source.read(100, 0).events)
        2
        >>> source.close()
        >>> folder.cleanup()
        """

    @abstractmethod
    def read_to_end(self) -> Collection[int]:
        """The partitions that are known, just now, to have nothing more. Only those can count as quiet.

        Returns
        -------
        collection of int
            Their numbers.

        Examples
        --------
        >>> from dyngraph.live.sources import Posts  # the source of a run that only takes posts
        >>> list(Posts().read_to_end())
        [0]
        """

    def lag(self) -> dict[int, int]:
        """How much is known to be unread. Any thread may ask, so it must not block.

        Returns
        -------
        dict
            By partition, a number of messages, or for a file of bytes. By default it is empty.

        Examples
        --------
        >>> from dyngraph.live.sources import Posts  # the source of a run that only takes posts
        >>> Posts().lag()
        {}
        """
        return {}

    def pause(self, partitions: Collection[int]) -> None:  # noqa: B027
        """Stop reading the partitions that are ahead of the others. By default it does nothing.

        Parameters
        ----------
        partitions
            Those to pause. All others are to be read again.

        Examples
        --------
        >>> from dyngraph.live.sources import Posts  # the source of a run that only takes posts
        >>> Posts().pause([0])
        """

    def leftover(self) -> Delivery | None:
        """When the run stops, hand over what was taken in and could not be read a second time.

        Returns
        -------
        Delivery or None
            By default None.

        Examples
        --------
        >>> from dyngraph.live.sources import Posts  # the source of a run that only takes posts
        >>> Posts().leftover() is None
        True
        """
        return None

    def close(self) -> None:  # noqa: B027
        """Let go of files and connections.

        Examples
        --------
        >>> from dyngraph.live.sources import Posts  # the source of a run that only takes posts
        >>> Posts().close()
        """
