"""Say which extra to install when one of its packages is missing."""

import contextlib
from collections.abc import Iterator

_EXTRAS = {
    "essential": ("lightgbm", "pooch", "sklearn", "torch"),
    "live": (
        *("confluent_kafka", "fastapi", "prometheus_client", "redis", "river", "uvicorn"),
        *("attrs", "authlib", "cachetools", "fastavro", "httpx", "httpx2", "jsonschema"),  # for a schema registry
    ),
    "plot": ("matplotlib",),
    "dask": ("dask", "distributed"),
}


@contextlib.contextmanager
def require_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        for extra in (extra for extra, packages in _EXTRAS.items() if package in packages):
            hint = f"install dyngraph with its {extra} extra, as in: pip install '.[{extra}]'"
            raise ModuleNotFoundError(f"this needs {package}; {hint}", name=error.name) from None
        raise
