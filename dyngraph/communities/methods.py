"""The community trackers, by name.

Each is a package with ``OPTIONS``, the type and help of each option of its own, and a ``Tracker`` whose name is the
method's, capitalised. It imports that class on first use, so that the commands can show their help quickly.
"""

from typing import Any

from dyngraph.communities import leiden, overlap, tiles
from dyngraph.errors import InputError

METHODS = {"tiles": tiles, "leiden": leiden, "overlap": overlap}


def tracker_class(method: str) -> Any:
    if method not in METHODS:
        raise InputError(f"the method {method!r} is not among this version's: {', '.join(METHODS)}")
    return getattr(METHODS[method], method.capitalize())
