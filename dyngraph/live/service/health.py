"""The probes. They need no token, so they name the kind of trouble and never its text."""

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse
from starlette.types import Receive, Scope, Send

from dyngraph.live.run import LiveRun
from dyngraph.live.sinks.sender import SINK_TROUBLE

PROBES = ("/livez", "/readyz", "/healthz")


def _kind_of_trouble(live: LiveRun) -> str | None:
    source_trouble, trouble = live.source.trouble, live.trouble
    if not trouble:
        return None
    signs = {
        "failed": live.has_failed,
        "setting_aside": trouble.startswith("Setting aside"),
        "sink": trouble.startswith(SINK_TROUBLE),
        "source": trouble in (source_trouble, live.source.trouble),
    }
    return next((kind for kind, is_so in signs.items() if is_so), "disk")


def _verdict(trouble: str | None) -> Response:
    return JSONResponse({"status": "failing", "trouble": trouble}, 503) if trouble else JSONResponse({"status": "ok"})


async def while_starting(scope: Scope, receive: Receive, send: Send) -> None:
    """The whole service until its state is open, which after a crash can take minutes."""
    body = {"status": "failing", "trouble": "starting", "detail": "the service is starting; try again"}
    reply = _verdict(None) if scope["path"] == "/livez" else JSONResponse(body, 503, {"Retry-After": "1"})
    await reply(scope, receive, send)


def health_routes(live: LiveRun) -> APIRouter:
    router = APIRouter()

    @router.get("/livez", responses={503: {"description": "Only a restart mends it"}})
    async def livez() -> Response:
        return _verdict("failed" if live.has_failed else None)

    @router.get("/readyz", responses={503: {"description": "It is starting, is stopping or has failed"}})
    async def readyz() -> Response:
        """No other trouble counts: queries still work, and only further events can show that some has passed."""
        return _verdict("failed" if live.has_failed else "stopping" if live.stopping.is_set() else None)

    @router.get("/healthz", responses={503: {"description": "Something is wrong; /stats says more"}})
    async def healthz() -> Response:
        return _verdict(_kind_of_trouble(live))

    return router
