"""The interface of a sink, and the one that stands in when alerts have no other."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Sequence

import msgspec

REQUEST_SECONDS = 10


class Sink(ABC):
    """Making one only checks its address. One thread then uses it.

    Attributes
    ----------
    name
        Its backlog is stored under this. It holds no secret.
    """

    name: str

    @abstractmethod
    def send(self, messages: Sequence[bytes]) -> None:
        """Returns once all are taken, in order. Otherwise it raises ``OSError``, whose text holds no secret."""

    def close(self) -> None:  # noqa: B027
        """Let go of connections."""


class Log(Sink):
    name = "the log"

    def send(self, messages: Sequence[bytes]) -> None:
        for message in map(msgspec.json.decode, messages):
            if message["part"] == 1:
                text = "Alert at {time}: {kind}, community {community}, with a core of {size:,}".format(**message)
                logging.getLogger("dyngraph").warning(text)
