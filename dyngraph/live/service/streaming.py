"""JSON replies of any length, encoded a piece at a time while they are sent."""

import asyncio
import contextlib
import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import msgspec
import pyarrow as pa
from fastapi import Response
from fastapi.responses import StreamingResponse
from starlette.types import Message, Receive, Scope, Send

CHUNK_BYTES = 1 << 17
STALL_SECONDS = 60
_ITEMS_PER_PIECE = 2048
_LISTS = pa.Array, pa.ChunkedArray, list


def _plain(values: Any) -> Any:
    return values if isinstance(values, list) else values.to_pylist()


def _pieces(value: Any) -> Iterator[bytes]:
    """Iterators become arrays. Lists and Arrow's arrays may be long, but their items must be short."""
    if isinstance(value, Iterator):
        yield b"["
        for at, item in enumerate(value):
            yield b"," * bool(at)
            yield from _pieces(item)
        yield b"]"
    elif isinstance(value, _LISTS):
        for first in range(0, len(value), _ITEMS_PER_PIECE):
            yield (b"," if first else b"[") + msgspec.json.encode(_plain(value[first : first + _ITEMS_PER_PIECE]))[1:-1]
        yield b"]" if len(value) else b"[]"
    elif isinstance(value, dict) and any(isinstance(v, _LISTS) and len(v) > _ITEMS_PER_PIECE for v in value.values()):
        for at, (name, item) in enumerate(value.items()):
            yield (b"," if at else b"{") + msgspec.json.encode(name) + b":"
            yield from _pieces(item)
        yield b"}"
    else:
        yield msgspec.json.encode(value, enc_hook=_plain)


def _chunks(build: Callable[[], Any]) -> Iterator[bytes]:
    """All but the last have at least ``CHUNK_BYTES``."""
    chunk = bytearray()
    for piece in _pieces(build()):
        chunk += piece
        if len(chunk) >= CHUNK_BYTES:
            yield bytes(chunk)
            chunk.clear()
    yield bytes(chunk)


def json_reply(build: Callable[[], Any], n_items: int) -> Response:
    """A reply with few items is encoded at once, which takes less time than handing it to a thread."""
    if n_items > _ITEMS_PER_PIECE:
        return JsonReply(build)
    return Response(b"".join(_pieces(build())), media_type="application/json")


class JsonReply(Response):
    """``build`` runs in a worker thread. A client that stops reading is cut off, to free what is held for it."""

    def __init__(
        self, build: Callable[[], Any], headers: Mapping[str, str] | None = None, done: Callable[[], None] | None = None
    ) -> None:
        super().__init__()
        self._build, self._given_headers, self._done = build, headers, done

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_in_time(message: Message) -> None:
            async with asyncio.timeout(STALL_SECONDS):
                await send(message)

        chunks = _chunks(self._build)
        try:
            first = await asyncio.to_thread(next, chunks)
            reply = (
                Response(first, 200, self._given_headers, "application/json")
                if len(first) < CHUNK_BYTES
                else StreamingResponse(itertools.chain([first], chunks), 200, self._given_headers, "application/json")
            )
            with contextlib.suppress(TimeoutError):
                await reply(scope, receive, send_in_time)
        finally:
            if self._done:
                self._done()
