"""A webhook as a sink. It uses the standard library's client, since the others log each URL, which may be a secret."""

import base64
import hashlib
import http.client
import os
import re
import urllib.error
import urllib.request
from collections.abc import Sequence
from urllib.parse import SplitResult, unquote, urlsplit

import dyngraph
from dyngraph.errors import InputError
from dyngraph.live.sinks.base import REQUEST_SECONDS, Sink

_VISIBLE_ASCII = re.compile(r"[!-~]+")


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would turn the POST into a GET, and could take the token to another host."""

    def redirect_request(self, *_: object) -> None:
        return None


def _authorization(parts: SplitResult) -> dict[str, str]:
    if parts.fragment:
        if not (named := re.fullmatch(r"token-env=(\w+)", parts.fragment)):
            raise InputError("a webhook's URL may only end in #token-env=NAME, the variable that holds its token")
        if not _VISIBLE_ASCII.fullmatch(token := os.environ.get(named[1], "").strip()):
            raise InputError(
                "the variable that a webhook's #token-env= names must hold a token, in ASCII with no spaces"
            )
        return {"Authorization": f"Bearer {token}"}
    if parts.username is None:
        return {}
    pair = unquote(f"{parts.username}:{parts.password or ''}")
    return {"Authorization": f"Basic {base64.b64encode(pair.encode()).decode()}"}


class Webhook(Sink):
    def __init__(self, address: str) -> None:
        try:
            parts = urlsplit(address)
            is_valid = parts.hostname and parts.hostname.encode("idna") and parts.port != 0
        except ValueError:
            is_valid = False
        if not (is_valid and _VISIBLE_ASCII.fullmatch(address)):
            raise InputError("a webhook is written https://host/path, with spaces and other letters percent-encoded")
        host = parts.netloc.rpartition("@")[2]
        self._url = parts._replace(netloc=host, fragment="").geturl()
        # The path is often the secret, so only a few digits of a digest tell one host's webhooks apart.
        self.name = f"{parts.scheme}://{host}/#{hashlib.sha256(self._url.encode()).hexdigest()[:6]}"
        self._headers = {"Content-Type": "application/json", "User-Agent": f"dyngraph/{dyngraph.__version__}"}
        self._headers |= _authorization(parts)
        self._opener = urllib.request.build_opener(_NoRedirects)

    def send(self, messages: Sequence[bytes]) -> None:
        request = urllib.request.Request(self._url, b"[%s]" % b",".join(messages), self._headers)
        try:
            self._opener.open(request, timeout=REQUEST_SECONDS).close()
        except urllib.error.HTTPError as error:
            error.close()
            hint = ", and redirects are not followed" if error.code < 400 else ""
            raise OSError(f"it answered {error.code}{hint}") from None
        except urllib.error.URLError as error:
            raise OSError(str(error.reason)) from None
        except (http.client.HTTPException, ValueError) as error:
            raise OSError(f"its answer cannot be read ({type(error).__name__})") from None
