"""Streaming dynamic graphs: interactions in, evolving communities out."""

import lazy_loader

from dyngraph.extras import require_extra

__version__ = "0.1.0"

# The public names are listed in __init__.pyi, and imported on first use so that the command line starts quickly.
_import_name, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__getattr__ = require_extra()(_import_name)
