"""The options that several commands have."""

from enum import StrEnum
from typing import Annotated, Any

from typer import Option


class Method(StrEnum):
    tiles = "tiles"


def reading(text: str, *flags: str) -> Any:
    return Option(*flags, help=text, rich_help_panel="Reading events")


Ttl = Annotated[
    str | None, Option(help="How long an edge lives after it was last seen, such as 7d. By default for ever.")
]
Origin = Annotated[str | None, Option(help="A time at which a window begins: a number or an ISO date.")]
MergeOverlap = Annotated[float | None, Option(help="Merge a core into a larger one that holds this share of it.")]
Columns = Annotated[str | None, reading("Roles by position (t,u,v or u,v,_,t), or names in the order u,v,t,op.")]
TimeFormat = Annotated[str | None, reading("A strptime format, such as %d/%m/%Y.")]
TimeUnit = Annotated[str | None, reading("What plain-number times count: s (the default), ms, us, ns, ...")]
Scheduler = Annotated[str | None, Option(help="A Dask scheduler's address, such as tcp://10.0.0.5:8786.")]


def tracker_options(ttl: Any, window: Any, origin: Any, time_unit: Any, **others: Any) -> dict[str, Any]:
    """Those of ``others`` that were left out keep the tracker's defaults."""
    given = {name: value for name, value in others.items() if value is not None}
    return {"ttl": ttl, "window": window, "origin": origin, "time_unit": time_unit} | given
