"""Put the routes together, and run them beside a live run."""

import contextlib
import socket
import threading
from collections.abc import Collection, Iterator

import pyarrow as pa
import uvicorn
from fastapi import APIRouter, FastAPI
from starlette.types import ASGIApp, Receive, Scope, Send

import dyngraph
from dyngraph.errors import InputError
from dyngraph.history import Run, kept_in_memory, read_run
from dyngraph.live.run import LiveRun
from dyngraph.live.service.explorer import explorer_routes
from dyngraph.live.service.guard import Guard, is_loopback
from dyngraph.live.service.health import health_routes, while_starting
from dyngraph.live.service.history import history_routes
from dyngraph.live.service.posting import posting_routes
from dyngraph.live.service.queries import query_routes
from dyngraph.live.service.watching import watching_routes
from dyngraph.report.explorer import served_page, title_of

MAX_CONNECTIONS = 512
MIN_TOKEN_LENGTH = 16


def _app_with(*routers: APIRouter) -> FastAPI:
    # FastAPI's pages for the schema load their scripts from a CDN.
    app = FastAPI(title="dyngraph", version=dyngraph.__version__, docs_url=None, redoc_url=None)
    for router in routers:
        app.include_router(router)
    return app


def new_app(live: LiveRun, nodes: pa.Table | None = None) -> FastAPI:
    def closed_windows() -> Run:
        """Those of all events that have been acknowledged."""
        live.ask(lambda _: None)
        live.written.result()
        run = read_run(live.folder)
        run.nodes = nodes  # and unchecked, since their nodes may yet come
        return run

    def windows_or_present() -> Run:
        if live.stats["windows"]:
            return closed_windows()
        tracker, present = live.ask(lambda tracker: (tracker, tracker.snapshot()))
        run = kept_in_memory(tracker, [present], None, True)
        run.nodes = nodes
        return run

    page = served_page("Live communities", is_live=True)
    own = (routes(live) for routes in (posting_routes, query_routes, watching_routes, health_routes))
    return _app_with(*own, history_routes(closed_windows), explorer_routes(windows_or_present, page))


def run_app(run: Run) -> FastAPI:
    """For ``dyngraph report --serve``."""
    return _app_with(
        history_routes(lambda: run), explorer_routes(lambda: run, served_page(title_of(run), is_live=False))
    )


class Listener:
    """Takes the port and answers probes at once, so that a clash shows early and a long recovery is not cut short."""

    def __init__(self, host: str, port: int, token: str | None, allowed_hosts: Collection[str]) -> None:
        if token is None and (allowed_hosts or not is_loopback(host)):
            where = f"{host} can be reached from other machines" if not allowed_hosts else "--allow-host lets others in"
            raise InputError(f"{where}, so a token is needed; set DYNGRAPH_TOKEN to a long random text")
        if token is not None and (len(token) < MIN_TOKEN_LENGTH or not token.isascii() or len(token.split()) > 1):
            raise InputError(f"the token needs at least {MIN_TOKEN_LENGTH} ASCII characters, and no spaces")
        hosts = [name.lower() for name in allowed_hosts] if is_loopback(host) or allowed_hosts else None
        try:
            self.socket = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except OSError as error:
            raise InputError(f"cannot listen on {host}, port {port}: {error.strerror}; try another --port") from None
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply would wait 40 ms
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self.socket.getsockname()[1]}"
        self._app: ASGIApp = while_starting
        config = uvicorn.Config(
            Guard(self._answer, token, hosts),
            log_level="error",
            lifespan="off",
            ws="none",
            limit_concurrency=MAX_CONNECTIONS,
            timeout_graceful_shutdown=2,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([self.socket],), name="http", daemon=True)
        self._thread.start()

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._app(scope, receive, send)

    @contextlib.contextmanager
    def serving(self, app: FastAPI, stopping: threading.Event) -> Iterator[None]:
        self._app = app
        try:
            yield
        finally:
            stopping.set()
            self.close()

    def close(self) -> None:
        self._server.should_exit = True
        self._thread.join()
        self.socket.close()
