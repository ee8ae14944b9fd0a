"""A Kafka topic as a sink."""

import logging
from collections.abc import Mapping, Sequence

from confluent_kafka import KafkaError, KafkaException, Producer

from dyngraph.errors import InputError, option
from dyngraph.live.sinks.base import REQUEST_SECONDS, Sink

_KEY = b"dyngraph"  # Kafka keeps order only within a partition, and one key means one partition
_DEFAULTS = {"log_level": 2, "reconnect.backoff.max.ms": 2000, "compression.type": "lz4"}
_REQUIRED = {"enable.idempotence": True, "message.timeout.ms": 1000 * REQUEST_SECONDS, "partitioner": "murmur2"}


class KafkaSink(Sink):
    def __init__(self, address: str, settings: Mapping[str, str]) -> None:
        self._servers, _, self._topic = address.removeprefix("kafka://").partition("/")
        if not self._servers or not self._topic or set("@?#") & set(address):
            raise InputError(
                "a Kafka sink is written kafka://host:9092/topic", f"credentials go in {option('kafka_config')}"
            )
        self.name = address
        self._settings = {**_DEFAULTS, **settings, **_REQUIRED, "logger": logging.getLogger("dyngraph.kafka")}
        self._producer: Producer | None = None
        self._last_error = ""
        try:
            Producer(self._settings | {"bootstrap.servers": ""})  # it checks the settings, and connects to nothing
        except KafkaException as error:
            raise InputError(f"the Kafka settings are not accepted: {error.args[0].str()}") from None

    def _note_error(self, error: KafkaError) -> None:
        """A message only ever times out. The reason, such as a wrong password, comes here."""
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            self._last_error = f" ({error.str()})"

    def send(self, messages: Sequence[bytes]) -> None:
        outcomes: list[KafkaError | None] = []
        try:
            if self._producer is None:
                ours = {"bootstrap.servers": self._servers, "error_cb": self._note_error}
                self._producer = Producer(self._settings | ours)
            for message in messages:
                self._producer.produce(self._topic, message, _KEY, on_delivery=lambda error, _: outcomes.append(error))
            n_unanswered = self._producer.flush(2 * REQUEST_SECONDS)
            problem = next((error.str() for error in outcomes if error), "no answer" if n_unanswered else None)
        except (KafkaException, BufferError) as error:
            problem = str(error)
        if problem:
            problem, self._last_error = problem + self._last_error, ""
            self.close()  # some errors are final for a producer, and what it still holds must not follow the retry
            raise OSError(problem)

    def close(self) -> None:
        if self._producer is not None:
            self._producer.purge()
            self._producer.poll(0)
        self._producer = None
