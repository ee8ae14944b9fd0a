"""The routes for watching a run: counts, metrics and the change feed."""

import asyncio
import json
import math
import time
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any

import prometheus_client
from fastapi import APIRouter, Header, HTTPException, Query, Response
from fastapi.responses import StreamingResponse
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from dyngraph.live.ordering.screening import CAUSES
from dyngraph.live.run import LiveRun
from dyngraph.live.service import replies
from dyngraph.live.service.queries import ask
from dyngraph.live.service.streaming import CHUNK_BYTES
from dyngraph.live.sinks.letters import latest_letters

MAX_READERS = 128  # of the feed; so that they leave connections for posts
_GAUGES = ("held", "nodes", "edges", "undelivered")
_POLL_SECONDS = 0.05
_HEARTBEAT_SECONDS = 15  # so that proxies keep the connection, and a dead one shows


@dataclass(eq=False)
class _Metrics(Collector):
    live: LiveRun

    def collect(self) -> Iterator[Metric]:
        stats = self.live.stats
        set_aside = CounterMetricFamily("dyngraph_dead_letters", "Dead letters", labels=["cause"])
        for name, value in stats.items():
            if name in CAUSES:
                set_aside.add_metric([name], value)
            else:
                family = GaugeMetricFamily if name in _GAUGES else CounterMetricFamily
                yield family(f"dyngraph_{name}", replies.Stats.model_fields[name].description or "", value)
        yield set_aside
        lag = GaugeMetricFamily("dyngraph_lag", "Unread messages; of a file, bytes", labels=["partition"])
        for partition, n_unread in sorted(self.live.source.lag().items()):
            lag.add_metric([str(partition)], n_unread)
        yield lag
        yield GaugeMetricFamily("dyngraph_healthy", "0 while anything is wrong", not self.live.trouble)


async def _changes(live: LiveRun, readers: set[object], window: int) -> AsyncIterator[str]:
    readers.add(reader := object())
    last_sent = -math.inf
    try:
        while not live.stopping.is_set():
            first, items = live.feed.since(window, limit=100)
            if first > window:
                yield f"event: gap\ndata: {json.dumps({'first': window, 'last': first - 1})}\n\n"
            window = first + len(items)
            for at, item in enumerate(items, first):
                # The feed's own text is sent in slices, since a copy for each slow reader would add up.
                for start in range(0, len(item), CHUNK_BYTES):
                    head, tail = f"id: {at}\ndata: " * (start == 0), "\n\n" * (start + CHUNK_BYTES >= len(item))
                    yield head + item[start : start + CHUNK_BYTES] + tail
                last_sent = time.monotonic()
            if time.monotonic() > last_sent + _HEARTBEAT_SECONDS:
                yield ":\n\n"
                last_sent = time.monotonic()
            await asyncio.sleep(0 if items else _POLL_SECONDS)
    finally:
        readers.remove(reader)


def watching_routes(live: LiveRun) -> APIRouter:
    router, registry = APIRouter(), prometheus_client.CollectorRegistry()
    readers: set[object] = set()
    started = datetime.now(UTC)
    registry.register(_Metrics(live))
    prometheus_client.ProcessCollector(registry=registry)

    @router.get("/stats", response_model=replies.Stats)
    async def stats() -> dict[str, Any]:
        """Counts, once all events acknowledged so far are applied and their results written."""
        present: dict[str, Any] = await ask(
            live, lambda tracker: {"communities": tracker.n_communities, "time": tracker.time}
        )
        stats = live.stats
        await asyncio.shield(asyncio.wrap_future(live.written))
        present |= stats | {"windows": live.stats["windows"]}
        settings = {"method": live.method, **live.settings}
        return present | {"source": live.source.name, "settings": settings, "trouble": live.trouble, "started": started}

    @router.get("/dead-letters", response_model=list[replies.DeadLetter])
    def dead_letters() -> list[dict[str, Any]]:
        """The latest that are in the file, the newest first, with long messages cut short."""
        return latest_letters(live.folder)

    @router.get("/metrics", response_class=Response)
    async def metrics() -> Response:
        """For Prometheus."""
        return Response(prometheus_client.generate_latest(registry), media_type="text/plain; version=0.0.4")

    @router.get("/changes", response_class=StreamingResponse, responses={200: {"content": {"text/event-stream": {}}}})
    async def changes(
        last: Annotated[int | None, Query(ge=0, description="Begin with so many past windows; by default all")] = None,
        last_event_id: Annotated[int | None, Header(ge=-1, description="Go on after this window")] = None,
    ) -> Response:
        """A server-sent event for each window. One of type "gap" names windows that are now only in the tables."""
        if len(readers) >= MAX_READERS:
            raise HTTPException(429, f"the feed already has {MAX_READERS} readers, which is the limit")
        window = 0 if last is None else max(live.feed.n_windows - last, 0)
        feed = _changes(live, readers, window if last_event_id is None else last_event_id + 1)
        headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
        return StreamingResponse(feed, media_type="text/event-stream", headers=headers)

    return router
