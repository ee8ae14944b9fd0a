"""All partitions of a Kafka topic. Offsets are stored with the state, so there is no group and nothing is committed.

The position also holds the topic's id, since the client goes on at its old offsets in a topic that was made again.
"""

import itertools
import logging
import operator
import time
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from confluent_kafka import (
    OFFSET_BEGINNING,
    OFFSET_END,
    Consumer,
    KafkaError,
    KafkaException,
    Message,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient

from dyngraph.errors import InputError
from dyngraph.events.format import EventFormat
from dyngraph.live.sources.base import Delivery
from dyngraph.live.sources.broker import BrokerSource
from dyngraph.live.sources.start import Start, milliseconds_of

if TYPE_CHECKING:
    from dyngraph.live.sources.registry import Registry

_DEFAULTS = {
    "group.id": "dyngraph",  # required, but never joined
    "fetch.wait.max.ms": 50,  # other requests wait behind a fetch
    "fetch.queue.backoff.ms": 10,  # by default a full queue stops fetching for a second
    "max.partition.fetch.bytes": 1 << 17,  # partitions then advance together, and fewer events wait
}
_REQUIRED = {"enable.auto.commit": False, "auto.offset.reset": "error", "enable.partition.eof": True}
_LOGIN_ERRORS = (KafkaError._AUTHENTICATION, KafkaError.SASL_AUTHENTICATION_FAILED)
_REQUEST_SECONDS = 2.0
_LOOK_SECONDS = 2.0  # between looks at the topic's id and partitions


class KafkaTopic(BrokerSource):
    def __init__(self, address: str, settings: Mapping[str, str], start: Start, registry: "Registry | None") -> None:
        super().__init__(start, registry)
        servers, _, self._topic = address.removeprefix("kafka://").partition("/")
        if not servers or not self._topic or "@" in servers:
            raise InputError(
                "a Kafka source is written kafka://host:9092/topic; credentials go in Kafka's own settings"
            )
        self.name, self.partitions = f"Kafka topic {self._topic}", []
        self._received: list[Any] = []  # They wait until the topic is known to be the same.
        self._faults: dict[int, str] = {}  # by partition, until it is read again
        self._losses: list[tuple[str, str]] = []
        self._next_look = 0.0
        self._client_error: KafkaError | None = None
        self._settings: dict[str, Any] = {"log_level": 2, "reconnect.backoff.max.ms": 2000, **settings}
        self._settings |= {"bootstrap.servers": servers, "logger": logging.getLogger("dyngraph.kafka")}
        try:
            self._connect()
        except KafkaException as error:
            raise InputError(f"the Kafka settings are not accepted: {error.args[0].str()}") from None

    def _connect(self) -> None:
        self._consumer = Consumer({**_DEFAULTS, **self._settings, **_REQUIRED, "error_cb": self._note_error})
        self._admin = AdminClient(self._settings)
        self._assigned: set[int] = set()
        self._paused: set[int] = set()

    def _note_error(self, error: KafkaError) -> None:
        """A refused login or a fatal error says more than the lost connections that follow it."""
        is_kept = self._client_error and (self._client_error.fatal() or self._client_error.code() in _LOGIN_ERRORS)
        if error.fatal() or not (is_kept or error.code() == KafkaError._ALL_BROKERS_DOWN):
            self._client_error = error
        self._next_look = 0.0

    def open(self, position: Any, layout: EventFormat, time_unit: str | None) -> None:
        super().open(position, layout, time_unit)
        self._stored, self._has_begun = position, position is not None
        self._id = (position or {}).get("id")
        # By partition, the offset of the next message.
        self._offsets = {int(at): offset for at, offset in (position or {}).items() if at != "id"}

    def _of(self, partitions: Collection[int], offset: int | None = None) -> list[TopicPartition]:
        offsets = {at: self._offsets.get(at, OFFSET_BEGINNING) if offset is None else offset for at in partitions}
        return [TopicPartition(self._topic, at, offset) for at, offset in offsets.items()]

    def _offsets_at(self, partitions: Collection[int], moment: int) -> dict[int, int]:
        """At a time in milliseconds, ``OFFSET_BEGINNING`` or ``OFFSET_END``. It is negative after the last message."""
        found = self._consumer.offsets_for_times(self._of(partitions, moment), _REQUEST_SECONDS)
        for error in filter(None, (partition.error for partition in found)):
            raise KafkaException(error)
        return {partition.partition: partition.offset for partition in found}

    def _start_offsets(self, partitions: Collection[int]) -> dict[int, int]:
        offsets = self._offsets_at(partitions, OFFSET_BEGINNING if self._start == "earliest" else OFFSET_END)
        if isinstance(self._start, str):
            return offsets
        found = self._offsets_at(partitions, milliseconds_of(self._start, self._layout.timezone))
        return offsets | {at: offset for at, offset in found.items() if offset >= 0}

    def _topic_id(self) -> str | None:
        """Brokers before Kafka 2.8 give an id of zeros."""
        self._admin.poll(0)  # Its log lines would otherwise pile up.
        asked = self._admin.describe_topics(TopicCollection([self._topic]), request_timeout=_REQUEST_SECONDS)
        found = asked[self._topic].result().topic_id
        return str(found) if found and found.get_most_significant_bits() else None

    def _look(self) -> None:
        """Find the partitions, and whether the topic is still the same one."""
        cluster = self._consumer.list_topics(self._topic, _REQUEST_SECONDS)
        topic = cluster.topics[self._topic]
        if topic.error:  # All that a topic will hold came after the start, if it is yet to be made.
            self._has_begun |= topic.error.code() == KafkaError.UNKNOWN_TOPIC_OR_PART
            raise KafkaException(topic.error)
        found = self._topic_id() if cluster.controller_id in cluster.brokers else None
        if found and self._id and found != self._id:
            reason = "the topic was deleted and made again, so the new one is read from its start"
            self._losses.append((f"{reason}; whatever was unread in the old one is lost", ""))
            self._offsets, self._received, self._faults = {}, [], {}
            self._consumer.close()  # It remembers the old topic's leaders and their epochs.
            self._connect()
        self._id = found or self._id
        if not self._has_begun:
            self._offsets, self._has_begun = self._start_offsets(topic.partitions), True
        self.partitions = sorted(topic.partitions)
        if waiting := set(self.partitions) - self._assigned:
            self._check_offsets(waiting & set(self._faults) & set(self._offsets))
            self._consumer.incremental_assign(self._of(waiting))
            self._assigned |= waiting

    def _check_offsets(self, partitions: Collection[int]) -> None:
        """A fetch may have failed because the broker does not have the wanted offset."""
        for at in partitions:
            first, end = (self._offsets_at([at], moment)[at] for moment in (OFFSET_BEGINNING, OFFSET_END))
            if (wanted := self._offsets[at]) > end:
                raise InputError(
                    f"{self.name}, partition {at}, ends at offset {end}, but this state has read to {wanted}: the "
                    "topic was made anew or cut back. Use a new state folder, or a topic of another name"
                )
            if wanted < first:
                gone = f"offsets {wanted} to {first - 1} of partition {at}"
                self._losses.append((f"the broker deleted {gone} before they were read", ""))
                self._offsets[at] = first

    def _is_confirmed(self) -> bool:
        """Whether what was received may be delivered. If not, ``trouble`` says why."""
        cause = self._client_error
        if cause and (cause.fatal() or (cause.code() in _LOGIN_ERRORS and not self.partitions)):
            raise InputError(f"{self.name}: {cause.str()}; check the Kafka settings")
        try:
            if time.monotonic() >= self._next_look:
                self._look()
                self._next_look, self._client_error = time.monotonic() + _LOOK_SECONDS, None
                if cause:
                    logging.getLogger("dyngraph").warning(f"{self.name}: {cause.str()}")
        except KafkaException as failure:
            error = failure.args[0]  # The client's own codes are negative, and its callback has said more of them.
            problem = f"cannot be reached ({(cause or error).str()})" if error.code() < 0 else error.str()
            is_news = error.code() >= 0 or not self.trouble or (cause and cause.code() in _LOGIN_ERRORS)
            self.trouble = f"{problem}; still trying" if is_news else self.trouble
            return False
        return True

    def _fetch(self, limit: int, seconds: float) -> Delivery | None:
        self._received = self._received or self._consumer.consume(min(limit, 1_000_000), seconds)
        messages = []
        if self._is_confirmed():
            messages, self._received = self._without_signals(self._received), []
            self.trouble = next(iter(self._faults.values()), None)
        partitions = np.fromiter(map(Message.partition, messages), np.int32, len(messages))
        for at in np.flatnonzero(np.diff(partitions, append=-1)).tolist():  # the last of each run from one partition
            self._advance(int(partitions[at]), messages[at].offset() + 1)
        self._measure_lag()
        position = {str(at): offset for at, offset in self._offsets.items()} | ({"id": self._id} if self._id else {})
        if not self._has_begun or (position == self._stored and not self._losses):
            return None

        def place(at: int) -> str:
            return f"{self._topic}, partition {messages[at].partition()}, offset {messages[at].offset()}"

        values: list[Any] = list(map(Message.value, messages))
        times = np.array([message.timestamp()[1] for message in messages], np.int64) if self._needs_timestamps else None
        losses, self._losses, self._stored = self._losses, [], position
        delivery = Delivery(values, place, position, self._layout, True, partitions, losses, timestamps=times)
        if all(values):
            return delivery
        kept = np.flatnonzero([value is not None for value in values])  # A tombstone only marks a key for compaction.
        return delivery.with_messages([values[at] or b"null" for at in kept], kept)

    def _advance(self, partition: int, offset: int) -> None:
        self._offsets[partition] = max(self._offsets.get(partition, 0), offset)
        if partition in self._assigned:
            self._faults.pop(partition, None)

    def _without_signals(self, received: list[Any]) -> list[Any]:
        """After an error the client may skip messages, so its partition stops there, until the next look."""
        if not any(errors := list(map(Message.error, received))):
            return received
        is_kept = list(map(operator.not_, errors))
        for at, error in itertools.compress(enumerate(errors), errors):
            assert error is not None
            if (partition := received[at].partition()) not in self._assigned:
                self._note_error(error)
            elif error.code() == KafkaError._PARTITION_EOF:  # past any markers of transactions, which are no messages
                self._advance(partition, received[at].offset())
            else:
                self._consumer.incremental_unassign(self._of([partition]))
                self._assigned.remove(partition)
                self._next_look = self._next_look if partition in self._faults else 0.0
                self._faults[partition] = f"partition {partition}: {error.str()}; still trying"
                for later in range(at, len(received)):
                    is_kept[later] &= received[later].partition() != partition
        return list(itertools.compress(received, is_kept))

    def _measure_lag(self) -> None:
        """Each reply to a fetch says where the partition ends, so this makes no request."""
        lag = dict(self._lag)
        for partition in self._of(self._assigned):
            bounds = self._consumer.get_watermark_offsets(partition, cached=True)
            if bounds and bounds[1] >= 0:
                lag[partition.partition] = max(bounds[1] - max(partition.offset, bounds[0], 0), 0)
        self._lag = lag

    def _fetched_to_end(self) -> Collection[int]:
        try:
            ends = self._offsets_at(self.partitions, OFFSET_END) if self.partitions else {}
        except KafkaException:
            return ()
        return [at for at, end in ends.items() if 0 <= end <= self._offsets.get(at, 0)]

    def pause(self, partitions: Collection[int]) -> None:
        wanted = set(partitions)
        if wanted - self._paused:
            self._consumer.pause(self._of(wanted - self._paused))
        if self._paused - wanted:
            self._consumer.resume(self._of(self._paused - wanted))
        self._paused = wanted

    def close(self) -> None:
        super().close()
        self._consumer.close()
