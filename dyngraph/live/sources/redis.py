"""Redis Streams, each a partition. An entry's fields are the event's; or its one field is a message."""

import bisect
import os
import zlib
from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import unquote

import msgspec
import numpy as np
import redis

from dyngraph.errors import InputError
from dyngraph.events.format import EventFormat
from dyngraph.live.redis_client import client_for
from dyngraph.live.sources.base import Delivery
from dyngraph.live.sources.broker import BrokerSource
from dyngraph.live.sources.start import Start, milliseconds_of

if TYPE_CHECKING:
    from dyngraph.live.sources.registry import Registry

_REQUEST_SECONDS = 5.0
_FORM = "a Redis source is written redis://host:6379/stream, or /one,another"


def _message(fields: list[bytes]) -> bytes:
    if len(fields) == 2:
        return fields[1]
    try:
        texts = [field.decode() for field in fields]
    except UnicodeDecodeError:
        return b"{" + b" ".join(fields).replace(b"\n", b" ")
    return msgspec.json.encode(dict(zip(texts[::2], texts[1::2], strict=True)))


def _parts(entry_id: bytes | str) -> list[int]:
    """Its milliseconds and its sequence number, by which ids are ordered."""
    return list(map(int, os.fsdecode(entry_id).split("-")))


class Stream(NamedTuple):
    """What XINFO says. Before Redis 7 it has no count of the entries ever added, and losses go unnoticed."""

    last_id: str
    n_added: int | None
    n_removed: int | None
    first_id: bytes | None
    first_checksum: int | None

    @classmethod
    def of(cls, reply: dict[bytes, Any] | list[Any]) -> "Stream":
        found = reply if isinstance(reply, dict) else dict(zip(reply[::2], reply[1::2], strict=True))  # RESP3 or 2
        n_added, first = found.get(b"entries-added"), found[b"first-entry"]
        n_removed = None if n_added is None else n_added - found[b"length"]
        checksum = first and zlib.crc32(b" ".join([first[0], *first[1]]))
        return cls(found[b"last-generated-id"].decode(), n_added, n_removed, first and first[0], checksum)


class Position(NamedTuple):
    last_id: str = "0-0"  # of the last entry read
    n_passed: int | None = None  # how many entries the stream had had by then
    n_removed: int | None = None  # These two are the stream's, as it then was.
    first_checksum: int | None = None

    def is_in_another(self, stream: Stream) -> bool:
        """A stream has no id of its own. But entries leave it only by being removed, and Redis counts those."""
        if stream.n_removed is None:
            return False
        if self.first_checksum not in (None, stream.first_checksum) and stream.n_removed in (0, self.n_removed):
            return True
        is_past = stream.first_id is None or _parts(stream.first_id) > _parts(self.last_id)
        return is_past and stream.n_removed < (self.n_passed or 0)

    def after(self, entries: list[Any], stream: Stream) -> tuple["Position", int]:
        """Also returns how many entries were trimmed unread. The stream may have been trimmed since these were read."""
        last_id, n_passed, n_lost = entries[-1][0].decode(), self.n_passed, 0
        if stream.n_removed is not None and stream.first_id is not None:
            n_gone = bisect.bisect_left(entries, _parts(stream.first_id), key=lambda entry: _parts(entry[0]))
            if n_gone < len(entries) and entries[n_gone][0] == stream.first_id:
                n_passed = stream.n_removed - n_gone
                n_lost = 0 if self.n_passed is None else n_passed - self.n_passed
        n_passed = None if n_passed is None else n_passed + len(entries)
        if last_id == stream.last_id and stream.n_added is not None:
            n_passed = stream.n_added
        return Position(last_id, n_passed, stream.n_removed, stream.first_checksum), n_lost


class RedisStreams(BrokerSource):
    def __init__(self, address: str, start: Start, registry: "Registry | None") -> None:
        super().__init__(start, registry)
        client, parts = client_for(address, _FORM, _REQUEST_SECONDS, protocol=2)
        self._keys = [unquote(key) for key in parts.path.lstrip("/").split(",") if key]
        if len(set(self._keys)) < len(self._keys):
            raise InputError(f"{_FORM}, with each stream once")
        self.name, self.partitions = f"Redis stream {','.join(self._keys)}", range(len(self._keys))
        self._client: Any = client
        self._client.response_callbacks.clear()  # plain lists: a dict for each entry would cost more than all the rest
        self._paused: Collection[int] = ()

    def open(self, position: Any, layout: EventFormat, time_unit: str | None) -> None:
        super().open(position, layout, time_unit)
        self._has_begun = position is not None
        self._positions = [Position(*position[key]) if position else Position() for key in self._keys]

    def _ask(self, limit: int, paused: Collection[int] = ()) -> list[tuple[list[Any], Stream | None]] | None:
        """Each stream's next entries, and then its description if it exists. MULTI is often not allowed."""
        request = self._client.pipeline(transaction=False)
        for at, (key, position) in enumerate(zip(self._keys, self._positions, strict=True)):
            request.execute_command("XRANGE", key, f"({position.last_id}", "+", "COUNT", limit * (at not in paused))
            request.execute_command("XINFO", "STREAM", key)
        try:
            replies = request.execute(raise_on_error=False)
            for error in (reply for reply in replies if isinstance(reply, Exception)):
                if "no such key" not in str(error):
                    raise error
        except redis.AuthenticationError as error:
            raise InputError(f"{self.name}: {error}; the password goes in REDIS_PASSWORD") from None
        except redis.exceptions.NoPermissionError as error:
            raise InputError(f"{self.name}: {error}; allow XRANGE and XINFO on its keys") from None
        except (redis.RedisError, OSError) as error:
            if type(error) is redis.ResponseError and not str(error).startswith("BUSY"):  # A slow script passes.
                raise InputError(f"{self.name}: {error}") from None
            self.trouble = self.trouble or f"cannot be reached ({error}); still trying"
            return None
        return [
            ([], None) if isinstance(description, Exception) else (entries or [], Stream.of(description))
            for entries, description in zip(replies[::2], replies[1::2], strict=True)
        ]

    def _start_in(self, stream: Stream | None) -> Position:
        if not isinstance(self._start, str) and (moment := milliseconds_of(self._start, self._layout.timezone)):
            return Position(f"{moment - 1}-{2**64 - 1}")
        if stream is None or self._start != "latest":
            return Position()
        return Position(stream.last_id, stream.n_added, stream.n_removed, stream.first_checksum)

    def _fetch(self, limit: int, seconds: float) -> Delivery | None:
        share = max(limit // (len(self._keys) - len(self._paused) or 1), 1)
        if (answers := self._ask(share, self._paused if self._has_begun else self.partitions)) is None:
            return None
        if is_first := not self._has_begun:
            self._positions, self._has_begun = [self._start_in(stream) for _, stream in answers], True
        entries, partitions, losses, troubles, lag = [], [], [], [], {}
        for at, (key, (listed, stream)) in enumerate(zip(self._keys, answers, strict=True)):
            position = self._positions[at]
            if stream and position.is_in_another(stream):
                reason = f"{key} was deleted and made again, so the new stream is read from its start"
                losses.append((f"{reason}; whatever was unread in the old one is lost", ""))
                position = Position()
            elif stream and listed:
                position, n_lost = position.after(listed, stream)
                losses += [(f"{n_lost:,} entries were trimmed from {key} before they were read", "")] * (n_lost > 0)
                entries += listed
                partitions += [at] * len(listed)
            elif position.n_passed and not (stream and _parts(stream.last_id) >= _parts(position.last_id)):
                troubles.append(f"{key} was deleted or cut back after entry {position.last_id} was read; still waiting")
            self._positions[at] = position
            if stream and stream.n_added is not None:
                lag[at] = max(stream.n_added - max(position.n_passed or 0, stream.n_removed or 0), 0)
                lag[at] *= _parts(stream.last_id) > _parts(position.last_id)
        self._lag, self.trouble = lag, next(iter(troubles), None)
        if not (entries or losses or is_first):
            return None
        has_fields = bool(entries) and len(entries[0][1]) > 2  # They are all text, which says nothing of the ids.
        times = [min(_parts(entry_id)[0], 2**62) for entry_id, _ in entries] if self._needs_timestamps else None
        return Delivery(
            [_message(fields) for _, fields in entries],
            lambda at: f"{self._keys[partitions[at]]}, entry {entries[at][0].decode()}",
            dict(zip(self._keys, map(list, self._positions), strict=True)),
            replace(self._layout, text_ids=bool(self._layout.text_ids)) if has_fields else self._layout,
            not entries or any(len(listed) == share for listed, _ in answers),
            np.array(partitions, np.int32) if len(self._keys) > 1 else None,
            losses,
            timestamps=None if times is None else np.array(times, np.int64),
        )

    def _fetched_to_end(self) -> Collection[int]:
        return [at for at, (listed, _) in enumerate(self._ask(1) or ()) if not listed]

    def pause(self, partitions: Collection[int]) -> None:
        self._paused = partitions

    def close(self) -> None:
        super().close()
        self._client.close()
