"""Where a live run's events come from."""

from collections.abc import Mapping

from dyngraph.errors import InputError
from dyngraph.extras import require_extra
from dyngraph.live.sources.base import Delivery, Source
from dyngraph.live.sources.posts import Posts

__all__ = ["Delivery", "Posts", "Source", "open_source"]


def open_source(
    address: str,
    *,
    follow: bool = False,
    kafka: Mapping[str, str] | None = None,
    start: str = "earliest",
    registry: str | None = None,
) -> Source:
    """The source at ``-`` (standard input), a path, ``kafka://host:9092/topic`` or ``redis://host:6379/stream``.

    With ``follow``, a file never ends. ``kafka`` holds librdkafka's settings, such as those for TLS and SASL.
    """
    scheme, has_scheme, _ = str(address).partition("://")
    with require_extra():
        if not has_scheme:
            from dyngraph.live.sources.lines import StandardInput
            from dyngraph.live.sources.whole_file import EventFile

            return StandardInput() if address == "-" else EventFile(address, follow)
        if scheme == "kafka":
            from dyngraph.live.sources.kafka import KafkaTopic

            return KafkaTopic(address, kafka or {})
        if scheme in ("redis", "rediss"):
            from dyngraph.live.sources.redis import RedisStreams

            return RedisStreams(address)
    raise InputError(f"{scheme}:// is not a kind of source; use kafka://, redis://, rediss://, a file or -")
