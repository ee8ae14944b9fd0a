"""Predict essential proteins from interaction networks, expression and localization."""

import lazy_loader

from dyngraph.extras import require_extra

# The public names are listed in __init__.pyi, and imported on first use: torch alone takes seconds.
_import_name, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__getattr__ = require_extra()(_import_name)
