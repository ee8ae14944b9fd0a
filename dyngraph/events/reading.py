"""Whole tables through the parser. No decision rests on the first rows: one that later rows overturn is taken back."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from dyngraph.errors import InputError, option
from dyngraph.events.batch import EventStream
from dyngraph.events.columns import refusal
from dyngraph.events.format import EventFormat, settle
from dyngraph.events.id_cells import TEXT, near_twins, stray_text
from dyngraph.events.intervals import interval_events
from dyngraph.events.lateness import Lateness
from dyngraph.events.parse import parse
from dyngraph.events.parsed import Parsed
from dyngraph.events.spool import Spool
from dyngraph.events.time_cells import NUMBERS
from dyngraph.events.verdicts import COMMENT, COMMENTED_OUT, MALFORMED, NO_PARTNER, Refusal
from dyngraph.events.zones import Offsets
from dyngraph.io import Block, Table
from dyngraph.io.table import EmptyFile

type Opener = Callable[[], tuple[Table, EventFormat]]  # gives the table afresh, and the format that it starts from
_SAMPLE = 1000  # rows in which to look for ids that may be misspelled
_LEFT_OUT = {NO_PARTNER: "in which a node id is missing", COMMENTED_OUT: "that a comment's mark hides"}


class _Overturned(Exception):
    """Events were stored under a decision that no longer holds."""


@dataclass
class Reading:
    """How to read, and then what was found.

    Parameters
    ----------
    needs_times
        Whether a table with no column of times is an error.
    is_static
        The rows make one graph, so times are read only if there are removals.
    sets_aside
        Keep bad rows in ``set_aside`` (place, reason and text), rather than stop at the first.
    progress
        Called with the number of rows in each block. After a decision is taken back, they come again.
    lateness
        How far a time may lag behind the latest before it. By default any distance.
    """

    needs_times: bool = False
    is_static: bool = False
    sets_aside: bool = False
    in_memory: bool = False
    progress: Callable[[int], object] | None = None
    lateness: Lateness | None = None

    _text_ids: bool = False
    _why_text: str | None = None  # a note, if the ids seemed to be integers
    _ruled_out: set[str] = field(default_factory=set)  # readings of times

    def read(self, openers: Sequence[Opener]) -> Reading:
        """Each decision is overturned at most once, so no table is read more than a few times."""
        while True:
            try:
                self._read(openers)
            except _Overturned:
                continue
            return self

    def _read(self, openers: Sequence[Opener]) -> None:
        self.notes: list[str] = []
        self.spools: list[Spool] = []  # one for each table, or only the first if they have times
        self.set_aside: list[tuple[str, str, str]] = []
        self.format, self._offsets, self._has_left_out = EventFormat(), Offsets(), False
        self._doubts: dict[tuple[str, ...], InputError] = {}  # by the readings that disagreed, the one used first
        self._latest: Any = None  # the latest time so far, if there is a lateness
        self._kinds: set[str] = set()
        self._have_weights: set[bool] = set()
        for number, opener in enumerate(openers):
            self.spools.append(Spool(self.in_memory))
            try:
                table, given = opener()
            except EmptyFile:
                if len(openers) == 1:
                    raise
                continue  # a step with no edges
            n_notes = len(table.notes)
            before, format = self.format.readings, self._format_of(table, given, is_one_of_many=len(openers) > 1)
            # The files of one stream spell dates alike, so one can settle the order in another.
            if not set(before).isdisjoint(set(format.readings) - set(NUMBERS)):
                self._rule_out(set(before) - set(format.readings))
            self.format = format
            if number:  # the first table's note on its columns stands for all
                table.notes[n_notes:] = [note for note in table.notes[n_notes:] if note.endswith("title")]
            self._read_table(table, format)
            self.notes += table.notes
        for error in self._doubts.values():
            raise error
        if self.set_aside and not any(spool.n_events for spool in self.spools):
            raise InputError("{}: {}".format(*self.set_aside[0]))
        self._settle_zone()
        self.notes += filter(None, [self._why_text])
        if self.format.bipartite:
            self.notes.append(
                "The two columns are two kinds of node, so their ids begin with u: and v:. Such a graph has no "
                "triangle, so TILES finds no community in it; Leiden does. "
                f"If they are one kind, add {option('bipartite', False)}"
            )

    def _format_of(self, table: Table, given: EventFormat, is_one_of_many: bool) -> EventFormat:
        format = settle(table, given, self.is_static)
        roles = format.places or {}
        if is_one_of_many and not (given.places or given.keys) and table.header is None and "t" in roles:
            advice = (
                f"add {option('columns', 'u,v')} if each file is the graph at one step, "
                f"or {option('columns', 'u,v,t')} (or as fits) if the files are parts of one stream"
            )
            raise InputError(f"{table.name} is one of several, and {table.top_row()}", advice)
        if self.needs_times and "t" not in roles and not is_one_of_many:
            error = refusal(table, "events need a time when there is a ttl or a window, but no column seems to be one")
            raise (
                error
                if table.width > 2
                else InputError(error.problem, f"leave out {option('ttl')} and {option('window')}")
            )
        readings = tuple(reading for reading in format.readings if reading not in self._ruled_out)
        return replace(format, text_ids=self._text_ids or format.text_ids, readings=readings or format.readings)

    def _read_table(self, table: Table, format: EventFormat) -> None:
        roles, left_out = format.places or {}, Counter[str]()
        first_places: dict[str, str] = {}
        spool, n_before = self.spools[0 if "t" in roles else -1], sum(spool.n_events for spool in self.spools)

        def work(block: Block) -> tuple[Block, EventFormat, Parsed]:
            return block, (assumed := self.format), parse(block, roles, assumed)

        ids = [] if format.text_ids or format.split else [roles["u"], roles["v"]]
        counts = [roles[role] for role in ("t", "sign") if role in roles and set(format.readings) <= set(NUMBERS)]
        for block, assumed, parsed in table.map(work, list(roles.values()), ids=ids, counts=counts, lenient=True):
            if assumed is not self.format and parsed.format != self.format:  # a block before it has shown more
                parsed = parse(block, roles, self.format)
            self._revise(block, parsed)
            for rows, cause, _ in self._judge(block, parsed):
                left_out[cause] += len(rows)
                if cause not in first_places:  # finding a row's line may take as long as reading its block
                    first_places[cause] = block.place(parsed.row(rows[0]))
            is_first = not (spool.n_events or format.ids_as_typed)
            if is_first and parsed.u.type == TEXT and (twins := near_twins(parsed.u[:_SAMPLE], parsed.v[:_SAMPLE])):
                table.notes.append("{}: took {!r:.60} and {!r:.60} as two nodes".format(table.name, *twins))
            if parsed.verdicts.ok.any():
                self._store(block, parsed, spool if parsed.times else self.spools[-1])
            if self.lateness:
                self._latest = self.lateness.check(block, parsed, self._latest)
            if self.progress:
                self.progress(len(block))
        if format.needs_order and not spool.is_sorted:
            raise refusal(table, "its first rows are sorted but later ones are not, so the column of times is in doubt")
        if left_out[NO_PARTNER] and sum(spool.n_events for spool in self.spools) == n_before:
            raise refusal(table, "a node id is missing in every row")
        for cause, place in first_places.items():
            where = place.removeprefix(f"{table.name}, ")
            table.notes.append(
                f"{table.name}: left out {left_out[cause]:,} row(s) {_LEFT_OUT[cause]}, the first at {where}"
            )

    def _revise(self, block: Block, parsed: Parsed) -> None:
        """Integers that were stored can become text as they are. But an NA that was left out is then an id."""
        before, after = self.format, parsed.format
        widens = bool(after.text_ids) and not self._text_ids
        self.format, self._text_ids = after, self._text_ids or widens
        is_unasked = widens and block.from_text and not (before.text_ids or before.bipartite)
        if is_unasked and (stray := stray_text(parsed.u, parsed.v, parsed.verdicts.ok)):
            self._why_text = f"{block.place(parsed.row(stray[0]))}: {stray[1]} is no plain integer, so all ids are text"
        if widens and self._has_left_out:
            raise _Overturned
        self._rule_out(set(before.readings) - set(after.readings))
        if parsed.doubt and after.readings not in self._doubts:
            self._doubts[after.readings] = _placed(block, parsed.row(parsed.doubt[0]), parsed.doubt[1])

    def _rule_out(self, readings: set[str]) -> None:
        if news := readings - self._ruled_out:
            self._ruled_out |= news
            if any(used in news for used, *_ in self._doubts):
                raise _Overturned
            self._doubts = {key: error for key, error in self._doubts.items() if len(set(key) - self._ruled_out) > 1}

    def _judge(self, block: Block, parsed: Parsed) -> list[Refusal]:
        """Stop at a bad row, or set it aside. Returns the rows that are left out, by their cause."""
        verdicts = parsed.verdicts
        if parsed.is_untimed is not None:
            verdicts.refuse(parsed.is_untimed, lambda _: "the time is missing")
        refusals = sorted(
            (found for found in verdicts.refusals if found.cause != COMMENT), key=lambda found: found.rows[0]
        )
        self._has_left_out |= bool(refusals)
        if self.sets_aside:
            names = list(self.format.keys.values())
            rows = sorted((parsed.row(at), str(found.reason(at))) for found in refusals for at in found.rows.tolist())
            self.set_aside += [(block.place(row), reason, block.row_text(row, names)) for row, reason in rows]
            return []
        for found in (found for found in refusals if found.cause == MALFORMED):
            raise _placed(block, parsed.row(found.rows[0]), found.reason(int(found.rows[0])))
        return refusals

    def _store(self, block: Block, parsed: Parsed, spool: Spool) -> None:
        batch, ok = parsed.batch(), parsed.verdicts.ok
        times = "no times" if batch.times is None else "dates" if batch.times.dates else "numbers as times"
        self._kinds.add(times if parsed.ends is None else f"intervals of {times}")
        if len(self._kinds) > 1:
            raise block.error(0, f"the rows so far do not agree: some have {' and some '.join(sorted(self._kinds))}")
        if batch.times and batch.times.dates and (parsed.offsets is not None or batch.times.zone is None):
            self._offsets.add(batch.times.ticks, None if parsed.offsets is None else parsed.offsets[ok])
        self._check_weights(block, parsed)
        try:
            spool.add(batch, None if parsed.ends is None else parsed.ends.filter(ok))
        except InputError as error:
            raise block.error(0, f"in this row or a later one, {error}") from None

    def _check_weights(self, block: Block, parsed: Parsed) -> None:
        """Unless weights were asked for, a fault in them is left for a weighted tracker to raise."""
        self._have_weights.add(parsed.weights is not None)
        fault = parsed.weight_fault
        if len(self._have_weights) > 1:
            fault = fault or (0, "some of these files have a column of weights, and others have none")
        if fault and self.format.weight:
            raise block.error(parsed.row(fault[0]), fault[1])
        if fault and not self.spools[0].weight_error:
            self.spools[0].weight_error = str(block.error(parsed.row(fault[0]), fault[1]))

    def _settle_zone(self) -> None:
        offsets = self._offsets.distinct
        if self.format.timezone is not None or not offsets:
            return
        if self._offsets.has_none and offsets != {0}:
            problem = "some times have an offset from UTC and others have none, so the zone of those is in doubt"
            raise InputError(
                problem, f"name it, as in {option('timezone', 'Europe/Paris')} or {option('timezone', 'UTC')}"
            )
        self.spools[0].zone = (zone := self._offsets.zone()) or "UTC"
        if len(offsets) > 1:
            fit = f"those of {zone}, so days are its days" if zone else "those of no one zone, so days are UTC's"
            self.notes.append(f"The times' offsets from UTC are {fit}; {option('timezone')} chooses another")

    @property
    def has_times(self) -> bool:
        return self._kinds != {"no times"}

    def stream(self, is_sorted: bool = True) -> EventStream:
        """The events of all tables. Intervals always come in time order."""
        spool = self.spools[0]
        if self.format.has_intervals and spool.n_events:
            batch = interval_events(*spool.whole())
            return EventStream([batch], len(batch))
        return EventStream(spool if is_sorted or not spool.n_events else [spool.whole()[0]], spool.n_events)

    def say(self, level: int = logging.INFO) -> None:
        """Rows that were left out are a warning, which Python shows even where logging is not set up."""
        for note in self.notes:
            logging.getLogger("dyngraph").log(logging.WARNING if ": left out " in note else level, note)


def _placed(block: Block, row: int, reason: object) -> InputError:
    error = reason if isinstance(reason, InputError) else InputError(str(reason))
    return InputError(f"{block.place(row)}: {error.problem}", error.advice)
