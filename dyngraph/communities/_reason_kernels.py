"""Why a tracker's cores are brought up to date, if they are."""

from enum import IntEnum


class UpdateReason(IntEnum):
    """A query shows provisional ids. A preview shows what a close would, and like a query it leaves no trace."""

    NO_UPDATE = 0
    QUERY = 1
    PREVIEW = 2
    CLOSE = 3


# Looking a member up on its class would add to the cost of every window.
NO_UPDATE, QUERY, PREVIEW, CLOSE = UpdateReason
