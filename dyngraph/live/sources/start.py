"""Where a source with no stored position begins."""

from datetime import UTC, datetime
from typing import Literal

from dyngraph.errors import InputError, option
from dyngraph.events.zones import zone_named

_LAST_SECOND = 10**10  # in the year 2286; a larger number is most likely in milliseconds

type Start = Literal["earliest", "latest"] | datetime | float


def parse_start(text: str) -> Start:
    """One of the two words, an ISO date, or seconds since 1970."""
    if text in ("earliest", "latest"):
        return "latest" if text == "latest" else "earliest"
    try:
        if "-" in text:
            return datetime.fromisoformat(text)
        if 0 <= float(text) < _LAST_SECOND:
            return float(text)
    except ValueError:
        pass
    raise InputError(
        f"the start is {text!r}, but must be earliest, latest, an ISO date or seconds since 1970",
        f"write it like {option('start', '2027-01-31T09:00Z')}",
    )


def milliseconds_of(start: datetime | float, timezone: str | None) -> int:
    """Since 1970, as brokers count. A date with no offset is in the stream's time zone, or else in UTC."""
    if isinstance(start, datetime):
        start = start.replace(tzinfo=start.tzinfo or (zone_named(timezone) if timezone else UTC)).timestamp()
    return max(round(start * 1000), 0)
