"""Time zones: by name, and from the offsets that times carry."""

import re
import zoneinfo
from datetime import UTC, datetime, tzinfo

from dyngraph.errors import InputError, option


def zone_named(name: str) -> tzinfo:
    """The zone with a name such as "Europe/Paris", or with a fixed offset such as "-05:00"."""
    if name == "UTC":
        return UTC
    try:
        is_offset = re.fullmatch(r"[-+]\d\d:\d\d", name)
        return (datetime.strptime(name, "%z").tzinfo or UTC) if is_offset else zoneinfo.ZoneInfo(name)
    except (LookupError, OSError, TypeError, ValueError):
        raise InputError(f"{name!r} is not a time zone; give one as in {option('timezone', 'Europe/Paris')}") from None
