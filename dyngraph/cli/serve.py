"""``dyngraph serve``."""

import contextlib
import gc
import os
import signal
import sys
import threading
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import dyngraph as dg
from dyngraph.cli.console import say
from dyngraph.cli.options import (
    DEFAULT_METHOD,
    AllowHost,
    Bipartite,
    Columns,
    Comments,
    HalfLife,
    Host,
    Method,
    MinWeight,
    Nodes,
    Origin,
    Port,
    Remember,
    Split,
    TextIds,
    TimeFormat,
    TimeUnit,
    Timezone,
    Token,
    Ttl,
    Weight,
    Weighted,
    is_weighted,
    reading,
    tracker_options,
    with_method_options,
)
from dyngraph.communities.methods import tracker_class


class Clock(StrEnum):
    event = "event"
    wall = "wall"


def _timing(text: str) -> Any:
    return Option(help=text, rich_help_panel="Order and time")


def _sending(text: str) -> Any:
    return Option(help=f"{text} Repeatable.", rich_help_panel="Sending results")


@with_method_options
def serve(
    state: Annotated[Path, Option(help="The folder for the state and the results. A restart goes on from it.")],
    source: Annotated[
        str | None,
        Argument(help="kafka://host:9092/topic, redis://host:6379/stream, a file or -. By default POST /events."),
    ] = None,
    ttl: Ttl = None,
    window: Annotated[str | None, Option(help="The length of an observation window. Results need one.")] = None,
    origin: Origin = None,
    timezone: Timezone = None,
    remember: Remember = None,
    weighted: Weighted = False,
    weight: Weight = None,
    half_life: HalfLife = None,
    min_weight: MinWeight = None,
    method: Annotated[Method | None, Option(help="The community tracker; by default tiles.")] = None,
    periphery: Annotated[bool | None, Option(help="List each window's periphery, as by default.")] = None,
    edges: Annotated[bool | None, Option(help="List each window's edges, as by default.")] = None,
    nodes: Nodes = None,
    keep: Annotated[str | None, Option(help="Delete results older than this, such as 30d. By default none is.")] = None,
    sink: Annotated[
        list[str] | None, _sending("kafka://host:9092/topic, redis://host:6379/stream or a webhook's URL.")
    ] = None,
    alert: Annotated[list[str] | None, _sending("Send only these changes, such as birth,merge:10 or size:50.")] = None,
    checkpoint_every: Annotated[str, Option(help="It bounds the work of a restart. No event depends on it.")] = "1min",
    lateness: Annotated[str | None, _timing("Hold events back this long, so that windows wait for stragglers.")] = None,
    max_future: Annotated[str, _timing("Set aside events this far ahead of the wall clock; or none.")] = "10min",
    clock: Annotated[Clock, _timing("With wall, time passes while the stream is quiet.")] = Clock.event,
    patience: Annotated[str, _timing("How long a stream or a partition must be silent to count as quiet.")] = "5s",
    follow: Annotated[bool, reading("Wait for a file to grow, through rotations.", "--follow")] = False,
    until_end: Annotated[bool, reading("Exit when a file or standard input ends.", "--until-end")] = False,
    backfill: Annotated[
        list[str] | None, reading("History to load first: a file or a quoted pattern. Repeatable.")
    ] = None,
    backfill_columns: Annotated[str | None, reading("As --columns, for the backfill's files.")] = None,
    start: Annotated[str, reading("Where a new state begins in its source: earliest, latest or a time.")] = "earliest",
    schema_registry: Annotated[
        str | None, reading("The URL of the Schema Registry that frames Kafka's messages.")
    ] = None,
    columns: Columns = None,
    time_format: TimeFormat = None,
    time_unit: TimeUnit = None,
    bipartite: Bipartite = None,
    split: Split = None,
    text_ids: TextIds = False,
    comments: Comments = None,
    batch_size: Annotated[int, reading("About the most messages to take from a source at once.")] = 20_000,
    batch_delay: Annotated[str, reading("How long to wait for a batch to fill.")] = "20ms",
    kafka_config: Annotated[Path | None, reading("A file of librdkafka's settings, as name=value lines.")] = None,
    host: Host = "127.0.0.1",
    port: Port = 8000,
    token: Token = None,
    allow_host: AllowHost = None,
    **method_options: Any,
) -> None:
    """Track a live stream, with an HTTP service and a page. No crash loses or repeats an event."""
    stopping = threading.Event()
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda *_: threading.Thread(target=stopping.set).start())  # its lock may be held here
    # Arrow's own allocator takes whole huge pages for each thread, and clearing those stalls events for milliseconds.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    from dyngraph.io import CHECKPOINT
    from dyngraph.live.ordering.screening import CAUSES
    from dyngraph.live.service.rehearsal import rehearse
    from dyngraph.live.service.server import Listener, new_app

    if source is None and (follow or until_end):
        raise dg.InputError("--follow and --until-end are about a file, but no source is given")
    options = tracker_options(
        method or DEFAULT_METHOD,
        method_options,
        ttl=ttl,
        window=window,
        origin=origin,
        time_unit=time_unit,
        timezone=timezone,
        remember=remember,
        half_life=half_life,
        min_weight=min_weight,
    )
    is_as_stored = (state / CHECKPOINT).exists() and not (method or weighted) and set(options.values()) == {None}
    options["weighted"] = is_weighted(weighted, weight, columns)
    tracker = None if is_as_stored else tracker_class(method or DEFAULT_METHOD)(**options)
    attributes = None if nodes is None else dg.read_nodes(nodes)
    kafka = _properties(kafka_config)
    opening: dict[str, Any] = {"follow": follow, "kafka": kafka, "start": start, "registry": schema_registry}
    with contextlib.closing(Listener(host, port, token, allow_host or [])) as listener:
        events = None if source is None else dg.open_source(source, **opening)
        live = dg.LiveRun(
            state,
            tracker,
            lateness=lateness,
            max_future=None if max_future.lower() == "none" else max_future,
            clock=clock.value,
            patience=patience,
            checkpoint_every=checkpoint_every,
            columns=columns,
            time_format=time_format,
            weight=weight,
            bipartite=bipartite,
            split=split,
            text_ids=text_ids,
            comments=comments,
            periphery=periphery,
            edges=edges,
            keep=keep,
            sinks=sink or (),
            alerts=alert or (),
            kafka=kafka,
        )
        try:
            live.stopping, live.source = stopping, events or live.source
            rehearse(live.method)
            gc.freeze()
            sys.setswitchinterval(0.0005)  # by default a thread back from a kernel or the disk can wait 5 ms to run
            with listener.serving(new_app(live, attributes), stopping):
                say(f"Serving {listener.url}, with {live.stats['events']:,} events so far in {state}")
                if backfill:
                    live.backfill(backfill, backfill_columns)
                live.follow(events, batch_size=batch_size, batch_delay=batch_delay)
                if not (until_end or stopping.is_set()):
                    say(f"Read {live.source.name} to its end (--follow waits for more). Still serving; Ctrl-C stops.")
                    stopping.wait()
                while live.ask(lambda _: live.stats.get("undelivered")) and not (live.trouble or stopping.wait(0.1)):
                    pass  # a finite source's results reach the sinks before the exit, unless one is down
        finally:
            live.close(with_open_window=until_end and live.source.has_ended)
    letters = f"{sum(live.stats[cause] for cause in CAUSES):,} dead letters"
    say("Stopped after {events:,} events, {windows:,} windows and {}".format(letters, **live.stats))
    if until_end and live.set_aside:
        raise dg.InputError(f"{live.set_aside}. They are in {state / 'dead-letters.jsonl'}")


def _properties(path: Path | None) -> dict[str, str]:
    lines = enumerate(path.read_text(encoding="utf-8-sig", errors="replace").splitlines() if path else [], 1)
    settings = {number: line.partition("=") for number, line in lines if line.strip() and line.lstrip()[0] != "#"}
    for number in (number for number, (_, sign, _) in settings.items() if not sign):
        raise dg.InputError(f"{path}, line {number}: expected name=value")
    return {name.strip(): value.strip() for name, _, value in settings.values()}
