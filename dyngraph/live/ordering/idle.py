"""When to go on without events: past a partition that has gone quiet or, on the wall clock, past all of them."""

import time
from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import replace

from dyngraph.communities.windows import Tick
from dyngraph.live.ordering.entries import Entry, Progress
from dyngraph.live.ordering.screening import Screen
from dyngraph.live.ordering.watermarks import stop_waiting
from dyngraph.live.sources import Source

# A quiet partition's jump in time needs no second event to confirm it, if it lands this near the wall clock.
_PRESENT_SECONDS = 600


class IdleTimeout:
    """A quiet partition's watermark goes to where the others' were ``seconds`` ago: an event may be on its way."""

    def __init__(self, screen: Screen, seconds: float, follows_wall: bool) -> None:
        self._screen, self._seconds, self._follows_wall = screen, seconds, follows_wall
        self._last_heard: dict[int, float] = defaultdict(time.monotonic)
        self._history: deque[tuple[float, Tick]] = deque()  # the latest time that had come, at each look
        self._last: Entry | None = None

    def heard(self, partitions: Iterable[int]) -> None:
        self._last_heard.update(dict.fromkeys(partitions, time.monotonic()))

    def entry(self, progress: Progress, source: Source, is_at_end: bool, n_held: int) -> Entry | None:
        kinds, partitions, long_ago = progress.kinds, source.partitions, time.monotonic() - self._seconds
        if kinds is None or progress.latest is None:
            return None
        if is_at_end:
            return stop_waiting(
                progress, partitions, partitions, max(progress.latest, progress.newest or progress.latest)
            )
        self._history.append((time.monotonic(), progress.latest))
        while len(self._history) > 1 and self._history[1][0] <= long_ago:
            self._history.popleft()
        if source.trouble:  # Silence counts from the end of an outage, so that senders too have time to come back.
            self.heard(partitions)
        silent = {at for at in partitions if self._last_heard[at] <= long_ago}
        for at, pace in (
            (at, pace) for at, pace in progress.paces.items() if at in silent and pace.suspect > pace.latest
        ):
            if pace.suspect >= self._screen.wall_tick(time.time() - self._seconds - _PRESENT_SECONDS, kinds):
                lateness = self._screen.in_ticks(self._screen.lateness, "lateness", kinds)
                paces = progress.paces | {at: pace._replace(latest=pace.suspect)}
                progress = replace(progress, paces=paces, latest=max(progress.latest, pace.suspect))
                return stop_waiting(progress, partitions, [at], pace.suspect - lateness)
        if not silent or self._history[0][0] > long_ago or not (self._follows_wall or (n_held and len(partitions) > 1)):
            return None
        quiet = silent & set(source.read_to_end())
        self.heard(silent - quiet)  # so that a partition that is behind is asked again only after the patience

        lateness = self._screen.in_ticks(self._screen.lateness, "lateness", kinds)
        until, is_ticking = self._history[0][1], self._follows_wall and len(quiet) == len(partitions)
        if is_ticking:
            until = max(until, self._screen.wall_tick(time.time() - self._seconds, kinds))
        entry = stop_waiting(progress, partitions, quiet, until - lateness)
        if is_ticking and entry.release:
            entry = replace(entry, advance=entry.release[0])
        is_news = entry.progress != progress or entry != self._last
        self._last = entry
        return entry if quiet and is_news else None
