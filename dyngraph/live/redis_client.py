"""A client for a ``redis://`` address, for the source and for the sink."""

import os
from typing import Any
from urllib.parse import SplitResult, urlsplit

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from dyngraph.errors import InputError


def client_for(address: str, form: str, seconds: float, **options: Any) -> tuple[redis.Redis, SplitResult]:
    """It does not connect yet, and never retries. A bad address raises with ``form``, which says how to write one."""
    options |= {"socket_timeout": seconds, "socket_connect_timeout": seconds, "retry": Retry(NoBackoff(), 0)}
    refusal = InputError(f"{form}; ?db=1 may follow, and the password goes in REDIS_PASSWORD")
    try:
        parts = urlsplit(address)
        server = parts._replace(path="").geturl()
        client = redis.Redis.from_url(server, password=os.environ.get("REDIS_PASSWORD"), **options)
        client.connection_pool.make_connection()  # which checks the options
    except ValueError, TypeError, redis.RedisError:
        raise refusal from None  # the library's text may quote a password
    if not (parts.hostname and parts.path.strip("/,")):
        raise refusal
    return client, parts
