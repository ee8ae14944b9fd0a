"""A Redis stream as a sink."""

from collections.abc import Sequence
from urllib.parse import unquote

import redis

from dyngraph.errors import InputError
from dyngraph.live.redis_client import client_for
from dyngraph.live.sinks.base import REQUEST_SECONDS, Sink

_FORM = "a Redis sink is written redis://host:6379/stream"


class RedisSink(Sink):
    def __init__(self, address: str) -> None:
        self._client, parts = client_for(address, _FORM, REQUEST_SECONDS)
        self._key = unquote(parts.path.lstrip("/"))
        if "@" in parts.path:  # most likely a password with a slash in it
            raise InputError(f"{_FORM}; the password goes in REDIS_PASSWORD")
        database = self._client.get_connection_kwargs().get("db")
        self.name = f"redis://{parts.netloc.rpartition('@')[2]}/{self._key}" + (f"?db={database}" if database else "")

    def send(self, messages: Sequence[bytes]) -> None:
        request = self._client.pipeline(transaction=False)
        for message in messages:
            request.xadd(self._key, {"message": message})
        try:
            answers = request.execute(raise_on_error=False)  # a raised error would quote the message
        except redis.RedisError as error:
            raise OSError(str(error)) from None
        for refusal in (answer for answer in answers if isinstance(answer, Exception)):
            raise OSError(str(refusal))

    def close(self) -> None:
        self._client.close()
