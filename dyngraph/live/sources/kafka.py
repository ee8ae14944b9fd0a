"""All partitions of a Kafka topic. Offsets are stored with the state, so there is no group and nothing is committed."""

import contextlib
import itertools
import logging
import time
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from confluent_kafka import OFFSET_BEGINNING, OFFSET_END, Consumer, KafkaError, KafkaException, Message, TopicPartition

from dyngraph.errors import InputError
from dyngraph.events.format import EventFormat
from dyngraph.live.sources.base import Delivery, Source

_DEFAULTS = {
    "group.id": "dyngraph",  # required, but never joined
    "fetch.wait.max.ms": 50,  # other requests wait behind a fetch
    "fetch.queue.backoff.ms": 10,  # by default a full queue stops fetching for a second
    "max.partition.fetch.bytes": 1 << 17,  # partitions then advance together, and fewer events wait
    "reconnect.backoff.max.ms": 2000,
}
_REQUIRED = {"enable.auto.commit": False, "auto.offset.reset": "error", "enable.partition.eof": True}
_REQUEST_SECONDS = 2.0
_LOOK_SECONDS = 5.0  # between looks for new partitions


class KafkaTopic(Source):
    def __init__(self, address: str, settings: Mapping[str, str]) -> None:
        servers, _, self._topic = address.removeprefix("kafka://").partition("/")
        if not servers or not self._topic or "@" in servers:
            raise InputError(
                "a Kafka source is written kafka://host:9092/topic; credentials go in Kafka's own settings"
            )
        self.name, self.partitions = f"Kafka topic {self._topic}", []
        self._offsets: dict[int, int] = {}  # of the next message
        self._paused: set[int] = set()
        self._losses: list[tuple[str, str]] = []
        self._next_look = 0.0
        self._last_error = ""
        ours = {
            "bootstrap.servers": servers,
            "error_cb": self._note_error,
            "logger": logging.getLogger("dyngraph.kafka"),
        }
        try:
            self._consumer = Consumer({"log_level": 2, **_DEFAULTS, **settings, **_REQUIRED, **ours})
        except KafkaException as error:
            raise InputError(f"the Kafka settings are not accepted: {error.args[0].str()}") from None

    def _note_error(self, error: KafkaError) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            self._last_error = error.str()
        self._next_look = min(self._next_look, time.monotonic())

    def open(self, position: Any, layout: EventFormat, time_unit: str | None) -> None:
        self._offsets, self._layout = {int(at): offset for at, offset in (position or {}).items()}, layout

    def _of(self, partitions: Collection[int], offset: int | None = None) -> list[TopicPartition]:
        offsets = {at: self._offsets.get(at, OFFSET_BEGINNING) if offset is None else offset for at in partitions}
        return [TopicPartition(self._topic, at, offset) for at, offset in offsets.items()]

    def _look_for_partitions(self) -> None:
        try:
            topic = self._consumer.list_topics(self._topic, _REQUEST_SECONDS).topics[self._topic]
            self.trouble = topic.error.str() if topic.error else None
        except KafkaException:
            self.trouble = self.trouble or f"no broker can be reached ({self._last_error or 'no answer'}); still trying"
            return
        if new := sorted(set(topic.partitions) - set(self.partitions)):
            self._consumer.incremental_assign(self._of(new))
            self.partitions = sorted([*self.partitions, *new])
        self._next_look = time.monotonic() + (0 if self.trouble else _LOOK_SECONDS)

    def read(self, limit: int, seconds: float) -> Delivery | None:
        if time.monotonic() >= self._next_look:
            self._look_for_partitions()
        received: list[Any] = self._consumer.consume(min(limit, 1_000_000), seconds)
        signals = list(filter(Message.error, received))
        messages = list(itertools.filterfalse(Message.error, received)) if signals else received
        partitions = np.fromiter(map(Message.partition, messages), np.int32, len(messages))
        lasts = np.flatnonzero(np.diff(partitions, append=-1)).tolist()  # of each run from one partition
        self._offsets |= {int(partitions[at]): messages[at].offset() + 1 for at in lasts}
        for signal in signals:
            self._heed(signal)
        if not messages and not self._losses:
            return None

        def place(at: int) -> str:
            return f"{self._topic}, partition {messages[at].partition()}, offset {messages[at].offset()}"

        values: list[Any] = list(map(Message.value, messages))
        values = values if all(values) else [value or b"null" for value in values]
        losses, self._losses, position = self._losses, [], {str(at): offset for at, offset in self._offsets.items()}
        return Delivery(values, place, position, self._layout, True, partitions, losses).unpacked()

    def _heed(self, signal: Any) -> None:
        error, partition = signal.error(), signal.partition()
        if error.code() == KafkaError._PARTITION_EOF:  # past any markers of transactions, which are no messages
            self._offsets[partition] = max(self._offsets.get(partition, 0), signal.offset())
        elif error.code() == KafkaError._AUTO_OFFSET_RESET:
            self._recover(partition)
        elif error.fatal():
            raise OSError(f"{self.name}: {error.str()}")
        else:
            self._note_error(error)

    def _recover(self, partition: int) -> None:
        """The broker does not have the wanted offset. If it cannot say more, it is asked for the same again."""
        with contextlib.suppress(KafkaException):
            bounds = self._consumer.get_watermark_offsets(self._of([partition])[0], _REQUEST_SECONDS)
            wanted = self._offsets.get(partition)
            if bounds and wanted is not None and wanted > bounds[1]:
                raise InputError(
                    f"{self.name}, partition {partition}, ends at offset {bounds[1]}, but this state has read to "
                    f"{wanted}: the topic was made anew or cut back. Use a new state folder, or a topic of another name"
                )
            if bounds and wanted is not None and wanted < bounds[0]:
                gone = f"offsets {wanted} to {bounds[0] - 1} of partition {partition}"
                self._losses.append((f"the broker deleted {gone} before they were read", ""))
                self._offsets[partition] = bounds[0]
        self._consumer.incremental_unassign(self._of([partition]))
        self._consumer.incremental_assign(self._of([partition]))

    def read_to_end(self) -> Collection[int]:
        try:
            ends = [] if self.trouble else self._consumer.offsets_for_times(self._of(self.partitions, OFFSET_END), 1.0)
        except KafkaException:
            return ()
        return [
            end.partition for end in ends if not end.error and 0 <= end.offset <= self._offsets.get(end.partition, 0)
        ]

    def pause(self, partitions: Collection[int]) -> None:
        wanted = set(partitions)
        if wanted - self._paused:
            self._consumer.pause(self._of(wanted - self._paused))
        if self._paused - wanted:
            self._consumer.resume(self._of(self._paused - wanted))
        self._paused = wanted

    def close(self) -> None:
        self._consumer.close()
