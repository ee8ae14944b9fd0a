"""The routes that change the graph, and their limits."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

from fastapi import APIRouter, Header, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from dyngraph.errors import InputError
from dyngraph.live.intake import KeyReused
from dyngraph.live.run import LiveRun
from dyngraph.live.service import replies
from dyngraph.live.service.streaming import json_reply
from dyngraph.live.sources import Posts
from dyngraph.live.sources.posts import TooLarge

MAX_BODY_BYTES = 32 << 20
MAX_WAITING_BYTES = 256 << 20  # over all bodies that are being received, or wait their turn
MAX_KEY_LENGTH = 255
UPLOAD_SECONDS = 60
_AGAIN = {"Retry-After": "1"}
_BODIES = {
    "application/x-ndjson": {"example": '{"u": "ann", "v": "bo", "t": 1700000000}\n'},
    "application/json": {"example": [{"u": "ann", "v": "bo", "t": 1700000000, "op": "+"}]},
    "application/vnd.apache.arrow.stream": {},
    "text/csv": {"example": "ann,bo,1700000000\n"},
}
_REFUSALS = {
    400: "The body as a whole cannot be read",
    408: "The body took too long to come",
    409: "The service reads another source",
    413: "The body is past a limit",
    415: "The body is compressed",
    422: "The Idempotency-Key came before with another body",
    429: "Too much is waiting; try again",
    507: "The disk does not take it; try again",
}


def posting_routes(live: LiveRun) -> APIRouter:
    router, n_waiting = APIRouter(), 0
    posters = ThreadPoolExecutor(2, "post")  # one body is logged while the next is decoded

    @router.post(
        "/events",
        response_model=replies.Receipt,
        responses={status: {"description": f"{why}. No event was taken."} for status, why in _REFUSALS.items()},
        openapi_extra={"requestBody": {"required": True, "content": _BODIES}},
    )
    async def events(
        request: Request, idempotency_key: Annotated[str | None, Header(min_length=1, max_length=MAX_KEY_LENGTH)] = None
    ) -> Response:
        """Add events. Those accepted are on disk when the reply comes. A key is remembered for 24 hours."""
        nonlocal n_waiting
        if not isinstance(live.source, Posts):
            raise HTTPException(409, f"this service takes its events from {live.source.name}")
        if request.headers.get("content-encoding", "identity") != "identity":
            raise HTTPException(415, "send the body with no Content-Encoding")
        parts, n_bytes, announced = [], 0, int(request.headers.get("content-length", 0))
        try:
            _check_size(announced)
            async with asyncio.timeout(UPLOAD_SECONDS):
                async for part in request.stream():
                    parts.append(part)
                    n_bytes, n_waiting = n_bytes + len(part), n_waiting + len(part)
                    _check_size(n_bytes)
                    if n_waiting > MAX_WAITING_BYTES:
                        raise HTTPException(429, "too many events are waiting; try again", _AGAIN)
            receipt = await asyncio.wrap_future(posters.submit(lambda: live.post(b"".join(parts), idempotency_key)))
        except TimeoutError, ClientDisconnect:
            raise HTTPException(408, f"the body did not come within {UPLOAD_SECONDS} s") from None
        except InputError as error:
            raise HTTPException({TooLarge: 413, KeyReused: 422}.get(type(error), 400), str(error)) from None
        except OSError as error:
            raise HTTPException(507, str(error), _AGAIN) from None
        finally:
            n_waiting -= n_bytes
        return json_reply(receipt._asdict, len(receipt.set_aside))

    @router.delete("/nodes/{id:path}", responses={507: {"description": _REFUSALS[507]}})
    async def remove_node(id: str) -> replies.Removal:
        """Remove a node's edges and its held events, with any source. That is on disk when the reply comes."""
        try:
            n_edges = await run_in_threadpool(live.remove_node, id)
        except OSError as error:
            raise HTTPException(507, str(error), _AGAIN) from None
        return replies.Removal(edges_removed=n_edges)

    return router


def _check_size(n_bytes: int) -> None:
    if n_bytes > MAX_BODY_BYTES:
        raise TooLarge(f"the body is over the limit of {MAX_BODY_BYTES >> 20} MB; send smaller batches")
