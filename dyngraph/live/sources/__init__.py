"""Where a live run's events come from."""

from collections.abc import Mapping

from dyngraph.errors import InputError, option
from dyngraph.extras import require_extra
from dyngraph.live.sources.base import Delivery, Source
from dyngraph.live.sources.posts import Posts
from dyngraph.live.sources.start import parse_start

__all__ = ["Delivery", "Posts", "Source", "open_source"]


def open_source(
    address: str,
    *,
    follow: bool = False,
    kafka: Mapping[str, str] | None = None,
    start: str = "earliest",
    registry: str | None = None,
) -> Source:
    """A source for ``LiveRun.follow``. See docs/sources.md.

    Parameters
    ----------
    address
        ``-`` (standard input), a path, ``kafka://host:9092/topic`` or ``redis://host:6379/stream``.
    follow
        Whether a file never ends, but is read as it grows and through its rotations.
    kafka
        librdkafka's settings, such as those for TLS and SASL.
    start
        Where to begin if the state has no position in this source: "earliest", "latest", an ISO date, or seconds
        since 1970. A followed file takes only the first two, and other files only the first.
    registry
        The URL of a Schema Registry, for a broker's messages in its framing.

    Returns
    -------
    Source
        Not yet opened; ``LiveRun.follow`` does that.

    Raises
    ------
    InputError
        If the address names no source, or an option does not suit it.

    Examples
    --------
    >>> import pathlib, tempfile, dyngraph
    >>> with tempfile.TemporaryDirectory() as folder, dyngraph.LiveRun(folder, dyngraph.Tiles()) as live:
    ...     _ = pathlib.Path(folder, "calls.csv").write_text("u,v,t\\nann,bo,1\\n")
    ...     live.follow(open_source(f"{folder}/calls.csv"))
    ...     live.ask(lambda tiles: tiles.n_edges)
    1
    """
    scheme, has_scheme, _ = str(address).partition("://")
    begin = parse_start(str(start))
    if not has_scheme:
        from dyngraph.live.sources.lines import StandardInput
        from dyngraph.live.sources.whole_file import EventFile

        if registry is not None:
            raise InputError(f"{option('schema_registry')} is for Kafka and Redis; lines of text have no framing")
        if begin != "earliest" and not (begin == "latest" and follow and address != "-"):
            raise InputError(
                f"{option('start', start)} does not suit {address}, since only a broker can look up a time, "
                "and only a followed file has a latest line",
                f"leave it out, or give a file with {option('follow', True)} and {option('start', 'latest')}",
            )
        return StandardInput() if address == "-" else EventFile(address, follow, begin == "latest")
    if scheme not in ("kafka", "redis", "rediss"):
        raise InputError(f"{scheme}:// is not a kind of source; use kafka://, redis://, rediss://, a file or -")
    with require_extra():
        schemas = None
        if registry is not None:
            from dyngraph.live.sources.registry import Registry

            schemas = Registry(registry)
        if scheme == "kafka":
            from dyngraph.live.sources.kafka import KafkaTopic

            return KafkaTopic(address, kafka or {}, begin, schemas)
        from dyngraph.live.sources.redis import RedisStreams

        return RedisStreams(address, begin, schemas)
