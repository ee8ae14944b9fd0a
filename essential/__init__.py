"""Predict essential proteins from interaction networks, expression and localization."""

import lazy_loader

from essential.extras import require_extra

# The public names are listed in __init__.pyi, and imported on first use: torch alone takes seconds.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    with require_extra():
        return _load(name)
