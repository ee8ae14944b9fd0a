"""A live run that follows a source in a thread, for the tests of each kind of source."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

from servers import wait_until

import dyngraph as dg
from dyngraph.events.format import EventFormat

SOURCE_OPTIONS = ("start", "registry", "kafka")


@contextlib.contextmanager
def following(folder, address, tracker=None, **options):
    source = dg.open_source(
        address, follow=True, **{name: options.pop(name) for name in SOURCE_OPTIONS & options.keys()}
    )
    with dg.LiveRun(folder / "state", tracker or dg.Tiles(), **options) as live, ThreadPoolExecutor(1) as thread:
        live.followed = thread.submit(live.follow, source, batch_delay="5ms")
        try:
            yield live
        finally:
            live.stopping.set()
            live.followed.result()


def wait_for(live, **counts):
    wait_until(lambda: counts.items() <= live.stats.items() or live.followed.done())
    assert counts.items() <= live.stats.items()


def nodes_of(live):
    return live.ask(lambda tracker: tracker.snapshot().nodes)


@contextlib.contextmanager
def opened(address, position=None, **options):
    """A source on its own, with no run behind it."""
    with contextlib.closing(dg.open_source(address, follow=True, **options)) as source:
        source.open(position, EventFormat(), None)
        yield source


def next_delivery(source, limit=1000):
    return wait_until(lambda: source.read(limit, 0.01))


def next_messages(source, limit=1000):
    return wait_until(lambda: next_delivery(source, limit).messages)
