"""Move a source's events into a live run: in small batches, no faster than it takes them, and through any outage."""

import logging
import threading
import time
from collections.abc import Callable, Collection
from functools import partial
from typing import Protocol

from dyngraph.live.sources import Delivery, Source

HELD_BEFORE_PAUSING = 200_000
_LOOK_SECONDS = 0.2
_RETRY_SECONDS = 0.5


class Receiver(Protocol):
    """What following needs of a live run."""

    stopping: threading.Event

    @property
    def stats(self) -> dict[str, int]: ...
    def partitions_ahead(self) -> Collection[int]: ...
    def deliver(self, delivery: Delivery) -> None: ...
    def keep_time(self, is_at_end: bool = False) -> None: ...


def follow(live: Receiver, source: Source, batch_size: int, batch_delay: float) -> None:
    next_look, reported = 0.0, None
    while not (live.stopping.is_set() or source.has_ended):
        started = time.monotonic()
        source.pause(live.partitions_ahead() if live.stats["held"] > HELD_BEFORE_PAUSING else ())
        delivery = source.read(batch_size, batch_delay)
        if delivery is not None:
            _retry_until_stored(live, partial(live.deliver, delivery))
        if started >= next_look:
            _retry_until_stored(live, live.keep_time)
            next_look = time.monotonic() + _LOOK_SECONDS
        if source.trouble != reported:
            logging.getLogger("dyngraph").warning(f"{source.name}: {source.trouble or 'reached again'}")
            reported = source.trouble
        if delivery is None or not delivery.has_more:
            live.stopping.wait(
                _RETRY_SECONDS if delivery is None and reported else started + batch_delay - time.monotonic()
            )
    if (delivery := source.leftover()) is not None:
        _retry_until_stored(live, partial(live.deliver, delivery))
    if source.has_ended:
        _retry_until_stored(live, partial(live.keep_time, is_at_end=True))


def _retry_until_stored(live: Receiver, step: Callable[[], None]) -> None:
    """Nothing more is read until the disk takes this."""
    has_failed = False
    while True:
        try:
            return step()
        except OSError as error:
            if live.stopping.is_set():
                raise
            if not has_failed:
                logging.getLogger("dyngraph").warning(f"Waiting for the disk: {error}")
            has_failed = True
            live.stopping.wait(_RETRY_SECONDS)
