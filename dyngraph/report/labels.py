"""Times as a page shows them."""

from datetime import UTC, datetime
from typing import Any

SECONDS_SINCE_1970 = (3e8, 4e9)  # 1979 to 2096: plain numbers in this range are labelled as dates


def time_labels(starts: list[Any], time_unit: str | None) -> list[str]:
    low, high = SECONDS_SINCE_1970
    if time_unit in (None, "s") and all(isinstance(start, int | float) and low < start < high for start in starts):
        starts = [datetime.fromtimestamp(start, UTC) for start in starts]
    if not isinstance(starts[0], datetime):
        return ["" if start is None else str(start) for start in starts]
    pattern = (
        "%Y-%m-%d"
        + " %H:%M" * any(s.hour or s.minute or s.second for s in starts)
        + ":%S" * any(s.second for s in starts)
    )
    return [start.strftime(pattern) for start in starts]
