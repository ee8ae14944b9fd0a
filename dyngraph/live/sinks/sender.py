"""Take one sink's messages to it, in a thread of its own, through any outage."""

import logging
import threading
from collections.abc import Callable, Mapping

from dyngraph.errors import InputError, option
from dyngraph.extras import require_extra
from dyngraph.live.sinks.base import Sink
from dyngraph.live.sinks.store import MessageStore
from dyngraph.live.sinks.webhook import Webhook

SINK_TROUBLE = "Sending to"  # begins the text of a sink's trouble
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 0.1, 10
_LOOK_SECONDS = 1  # between tries to store what a full disk refused


def open_sink(address: str, kafka: Mapping[str, str]) -> Sink:
    scheme = address.partition("://")[0]
    with require_extra():
        if scheme == "kafka":
            from dyngraph.live.sinks.kafka import KafkaSink

            return KafkaSink(address, kafka)
        if scheme in ("redis", "rediss"):
            from dyngraph.live.sinks.redis import RedisSink

            return RedisSink(address)
    if scheme in ("http", "https"):
        return Webhook(address)
    raise InputError(f"each {option('sink')} must begin with kafka://, redis://, rediss://, https:// or http://")


class Sender(threading.Thread):
    """A message leaves the store only once the sink has it. ``store_pending`` is called before each look there."""

    def __init__(self, sink: Sink, store: MessageStore, store_pending: Callable[[], None]) -> None:
        super().__init__(name="sink", daemon=True)
        self._sink, self._store, self._store_pending = sink, store, store_pending
        self.wake, self._finishing = threading.Event(), threading.Event()
        self.trouble: str | None = None

    def run(self) -> None:
        delay, name = _FIRST_RETRY_SECONDS, self._sink.name
        # If a full disk keeps a batch from being removed, it must not be sent over and over.
        sent: dict[int, bytes] = {}
        while True:
            self.wake.clear()
            is_last_try = self._finishing.is_set()
            try:
                self._store_pending()
                while self._store.counts[name]:
                    if not sent:
                        batch = self._store.oldest(name)
                        self._sink.send(list(batch.values()))
                        sent = batch
                    self._store.remove(name, sent)
                    delay, sent = _FIRST_RETRY_SECONDS, {}
                    self._report(None)
            except Exception as error:  # if this thread ended, the backlog would grow with nobody told
                self._report(f"{SINK_TROUBLE} {name} fails: {error}")
                self._finishing.wait(delay)
                delay = min(2 * delay, _LAST_RETRY_SECONDS)
            if is_last_try:
                return self._sink.close()
            if not self.trouble:
                self.wake.wait(_LOOK_SECONDS)

    def _report(self, trouble: str | None) -> None:
        if bool(trouble) != bool(self.trouble):
            logging.getLogger("dyngraph").warning(trouble or f"{SINK_TROUBLE} {self._sink.name} works again")
        self.trouble = trouble

    def finish(self) -> None:
        """End once all is sent, or at the next failure."""
        self._finishing.set()
        self.wake.set()
