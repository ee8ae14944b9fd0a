"""What Kafka and Redis share: a start, framed messages, and the broker's own time for each message."""

from abc import abstractmethod
from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from dyngraph.errors import InputError, option
from dyngraph.events.format import EventFormat
from dyngraph.live.sources.base import Delivery, Source
from dyngraph.live.sources.start import Start

if TYPE_CHECKING:
    from dyngraph.live.sources.registry import Registry

TIMESTAMP_KEY = "@timestamp"


def _is_framed(message: bytes) -> bool:
    return len(message) >= 5 and message[0] == 0


def _with_timestamps(delivery: Delivery) -> Delivery:
    """The key goes first in each object, so that the message's own key of that name overrides it."""
    assert delivery.timestamps is not None
    dates = np.datetime_as_string(delivery.timestamps.astype("datetime64[ms]"), timezone="UTC").astype(bytes)
    start = f'{{"{TIMESTAMP_KEY}":"%b",%b'.encode()
    messages = [
        start % (date, body[1:]) if is_known and (body := message.lstrip()).startswith(b"{") else message
        for message, date, is_known in zip(delivery.messages, dates.tolist(), delivery.timestamps >= 0, strict=True)
    ]
    return replace(delivery, messages=messages)


class BrokerSource(Source):
    """A subclass fetches messages as the broker has them. They wait here for as long as the registry is away."""

    def __init__(self, start: Start, registry: "Registry | None") -> None:
        self._start, self._registry = start, registry
        self._fetched: Delivery | None = None
        self._has_had_plain = False
        self._lag: dict[int, int] = {}

    def open(self, position: Any, layout: EventFormat, time_unit: str | None) -> None:
        self._layout, self._needs_timestamps = layout, TIMESTAMP_KEY in layout.keys.values()

    @abstractmethod
    def _fetch(self, limit: int, seconds: float) -> Delivery | None:
        """Like ``read``, and sets ``trouble``. A new position is delivered even if no message comes with it."""

    @abstractmethod
    def _fetched_to_end(self) -> Collection[int]: ...

    def read(self, limit: int, seconds: float) -> Delivery | None:
        self._fetched = self._fetched or self._fetch(limit, seconds)
        try:
            delivery = self._fetched and self._unframed(self._fetched).unpacked()
        except ConnectionError as error:
            self.trouble = f"{error}; still trying"
            return None
        self._fetched = None
        return _with_timestamps(delivery) if delivery and self._needs_timestamps else delivery

    def _unframed(self, delivery: Delivery) -> Delivery:
        if b"\0" not in delivery._lines:
            self._has_had_plain |= bool(delivery.messages)
            return delivery
        self._has_had_plain |= not all(map(_is_framed, delivery.messages))
        messages, owners, rejects = [], [], []
        for at, message in enumerate(delivery.messages):
            try:
                messages.append(self._to_json(message) if _is_framed(message) else message)
                owners.append(at)
            except InputError as error:
                if not (self._registry or self._has_had_plain):  # The whole source would be set aside.
                    raise InputError(f"{delivery.place(at)}: {error.problem}", error.advice) from None
                rejects.append((delivery.place(at), str(error), message.decode(errors="backslashreplace")))
        return replace(delivery.with_messages(messages, np.array(owners, int)), rejects=rejects)

    def _to_json(self, message: bytes) -> bytes:
        if self._registry is None:
            advice = f"add {option('schema_registry', 'http://host:8081')}"
            raise InputError("the message is in Schema Registry framing", advice)
        return self._registry.to_json(message)

    def read_to_end(self) -> Collection[int]:
        return () if self._fetched or self.trouble else self._fetched_to_end()

    def lag(self) -> dict[int, int]:
        return self._lag

    def close(self) -> None:
        if self._registry is not None:
            self._registry.close()
