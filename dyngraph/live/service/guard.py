"""Who may ask: the holder of the token if there is one, and never another site's page."""

import hmac
import ipaddress
from collections.abc import Collection
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from dyngraph.live.service.health import PROBES

_OPEN_PATHS = ("/", *PROBES)  # they hold no data; the page asks for the token itself


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


@dataclass
class Guard:
    app: ASGIApp
    token: str | None
    hosts: Collection[str] | None  # besides the loopback names; None for any

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope["path"], Headers(scope=scope)) if scope["type"] == "http" else None
        await (refusal or self.app)(scope, receive, send)

    def _refusal(self, path: str, headers: Headers) -> JSONResponse | None:
        host = headers.get("host", "").lower()
        try:
            name, origin = urlsplit(f"//{host}").hostname or "", urlsplit(headers.get("origin", f"//{host}").lower())
        except ValueError:
            return JSONResponse({"detail": "the Host or Origin header is malformed"}, 400)
        # A site can point its own name at this machine, and would then be of the same origin.
        # An orchestrator's probe names the machine by an address that nobody can know beforehand.
        if self.hosts is not None and path not in PROBES and not (is_loopback(name) or name in self.hosts):
            return JSONResponse({"detail": "that Host is not this service's; see --allow-host"}, 403)
        is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and path != "/"
        if is_foreign or not (origin.netloc == host or origin.hostname in (self.hosts or ())):
            return JSONResponse({"detail": "requests from other sites' pages are refused"}, 403)
        if self.token is not None and path not in _OPEN_PATHS:
            scheme, _, given = headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(given.strip().encode(), self.token.encode()):
                detail = "send the token, as in 'Authorization: Bearer ...'"
                return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
        return None
