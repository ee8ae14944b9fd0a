"""A Redis stream as a sink."""

import os
from collections.abc import Sequence
from urllib.parse import unquote, urlsplit

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from dyngraph.errors import InputError
from dyngraph.live.sinks.base import REQUEST_SECONDS, Sink

_FORM = "a Redis sink is written redis://host:6379/stream; ?db=1 may follow, and the password goes in REDIS_PASSWORD"


class RedisSink(Sink):
    def __init__(self, address: str) -> None:
        try:
            parts = urlsplit(address)
            self._client = redis.Redis.from_url(
                parts._replace(path="").geturl(),
                password=os.environ.get("REDIS_PASSWORD"),
                retry=Retry(NoBackoff(), 0),
                socket_timeout=REQUEST_SECONDS,
                socket_connect_timeout=REQUEST_SECONDS,
            )
            self._client.connection_pool.make_connection()  # it checks the options, and does not yet connect
        except (ValueError, TypeError, redis.RedisError):
            raise InputError(_FORM) from None  # the library's text may quote a password
        self._key = unquote(parts.path.lstrip("/"))
        if not self._key or not parts.hostname or "@" in parts.path:
            raise InputError(_FORM)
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
