"""Say what to install when a package of the ``essential`` extra is missing."""

import contextlib
from collections.abc import Iterator


@contextlib.contextmanager
def require_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in ("joblib", "pooch", "sklearn", "torch"):
            raise
        hint = "install dyngraph with its essential extra, as in: pip install '.[essential]'"
        raise ModuleNotFoundError(f"this needs {error.name}; {hint}", name=error.name) from None
