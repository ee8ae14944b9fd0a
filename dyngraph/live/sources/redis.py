"""Redis Streams, each a partition. An entry's fields are the event's; or its one field is a message."""

import os
from collections.abc import Collection
from dataclasses import replace
from typing import Any
from urllib.parse import unquote, urlsplit

import msgspec
import numpy as np
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from dyngraph.errors import InputError
from dyngraph.events.format import EventFormat
from dyngraph.live.sources.base import Delivery, Source

_REQUEST_SECONDS = 5.0


def _message(fields: list[bytes]) -> bytes:
    if len(fields) == 2:
        return fields[1]
    try:
        texts = [field.decode() for field in fields]
    except UnicodeDecodeError:
        return b"{" + b" ".join(fields).replace(b"\n", b" ")
    return msgspec.json.encode(dict(zip(texts[::2], texts[1::2], strict=True)))


class RedisStreams(Source):
    def __init__(self, address: str) -> None:
        parts = urlsplit(address)
        self._keys = [unquote(key) for key in parts.path.lstrip("/").split(",") if key]
        if not self._keys or not parts.hostname or len(set(self._keys)) < len(self._keys):
            raise InputError("a Redis source is written redis://host:6379/stream, or /one,another; ?db=1 may follow")
        self.name, self.partitions = f"Redis stream {','.join(self._keys)}", range(len(self._keys))
        options: dict[str, Any] = {"password": os.environ.get("REDIS_PASSWORD"), "retry": Retry(NoBackoff(), 0)}
        options |= {"socket_timeout": _REQUEST_SECONDS, "socket_connect_timeout": _REQUEST_SECONDS, "protocol": 2}
        try:
            self._client: Any = redis.Redis.from_url(parts._replace(path="").geturl(), **options)
        except (ValueError, TypeError) as error:
            raise InputError(f"the Redis address is not accepted: {error}") from None
        self._client.response_callbacks.clear()  # plain lists: a dict for each entry would cost more than all the rest
        self._active = list(self._keys)

    def open(self, position: Any, layout: EventFormat, time_unit: str | None) -> None:
        # For each stream, the id of the last entry read, and how many entries it had had by then.
        self._position: dict[str, list[Any]] = position or {key: ["0-0", None] for key in self._keys}
        self._layout = layout

    def _ask(self, keys: list[str], limit: int) -> tuple[list[Any], list[Any]] | None:
        """Each stream's description and next entries, as of one moment."""
        request = self._client.pipeline()
        for key in keys:
            request.execute_command("XINFO", "STREAM", key)
            request.execute_command("XRANGE", key, f"({self._position[key][0]}", "+", "COUNT", limit)
        try:
            answers, self.trouble = request.execute(raise_on_error=False), None
        except redis.AuthenticationError as error:
            raise InputError(f"{self.name}: {error}; the password goes in REDIS_PASSWORD") from None
        except (redis.RedisError, OSError) as error:
            self.trouble = self.trouble or f"cannot be reached ({error}); still trying"
            return None
        for answer in answers[1::2]:
            if isinstance(answer, Exception):
                raise InputError(f"{self.name}: {answer}")
        return answers[::2], answers[1::2]

    def read(self, limit: int, seconds: float) -> Delivery | None:
        share = max(limit // len(self._active), 1)
        if (answers := self._ask(self._active, share)) is None or not any(answers[1]):
            return None
        entries, partitions, losses = [], [], []
        for key, description, listed in zip(self._active, *answers, strict=True):
            if listed:
                losses += self._advance(key, dict(zip(description[::2], description[1::2], strict=True)), listed)
                entries += listed
                partitions += [self._keys.index(key)] * len(listed)
        return Delivery(
            [_message(fields) for _, fields in entries],
            lambda at: f"{self._keys[partitions[at]]}, entry {entries[at][0].decode()}",
            dict(self._position),
            # Fields are all text, so that says nothing of the ids.
            replace(self._layout, text_ids=bool(self._layout.text_ids)) if len(entries[0][1]) > 2 else self._layout,
            any(len(listed) == share for listed in answers[1]),
            np.array(partitions, np.int32) if len(self._keys) > 1 else None,
            losses,
        ).unpacked()

    def _advance(self, key: str, description: dict[bytes, Any], entries: list[Any]) -> list[tuple[str, str]]:
        """Before Redis 7, a stream does not say how many entries it has had, and trimming goes unnoticed."""
        n_removed = description.get(b"entries-added", description[b"length"]) - description[b"length"]
        n_passed, n_lost = self._position[key][1], 0
        if n_passed is None or entries[0][0] == description[b"first-entry"][0]:
            n_passed, n_lost = n_removed, 0 if n_passed is None else n_removed - n_passed
        self._position[key] = [entries[-1][0].decode(), n_passed + len(entries)]
        return [(f"{n_lost:,} entries were trimmed from {key} before they were read", "")] if n_lost > 0 else []

    def read_to_end(self) -> Collection[int]:
        answers = self._ask(self._keys, 1)
        return [at for at, listed in enumerate(answers[1]) if not listed] if answers else ()

    def pause(self, partitions: Collection[int]) -> None:
        self._active = [key for at, key in enumerate(self._keys) if at not in partitions]

    def close(self) -> None:
        self._client.close()
