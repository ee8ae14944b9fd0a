"""The options that several commands have."""

from enum import StrEnum
from typing import Annotated, Any

from typer import Option

from dyngraph.errors import InputError


class Method(StrEnum):
    tiles = "tiles"
    leiden = "leiden"


def reading(text: str, *flags: str) -> Any:
    return Option(*flags, help=text, rich_help_panel="Reading events")


def _rule(text: str, *flags: str) -> Any:
    return Option(*flags, help=text, rich_help_panel="For one method")


Ttl = Annotated[
    str | None, Option(help="How long an edge lives after it was last seen, such as 7d. By default for ever.")
]
Origin = Annotated[str | None, Option(help="A time at which a window begins: a number or an ISO date.")]
MergeOverlap = Annotated[float | None, _rule("tiles: merge a core into a larger one that holds this share of it.")]
Resolution = Annotated[float | None, _rule("leiden: above 1, the default, for smaller communities.")]
Seed = Annotated[int | None, _rule("leiden: by default 0.")]
Weighted = Annotated[bool | None, _rule("leiden: weigh an edge by its interactions.", "--weighted")]
Columns = Annotated[str | None, reading("Roles by position (t,u,v or u,v,_,t), or names in the order u,v,t,op.")]
TimeFormat = Annotated[str | None, reading("A strptime format, such as %d/%m/%Y.")]
TimeUnit = Annotated[str | None, reading("What plain-number times count: s (the default), ms, us, ns, ...")]
Scheduler = Annotated[str | None, Option(help="A Dask scheduler's address, such as tcp://10.0.0.5:8786.")]


def tracker_options(
    method: Method, ttl: Any, window: Any, origin: Any, time_unit: Any, **others: Any
) -> dict[str, Any]:
    """Those of ``others`` that were left out keep the tracker's defaults."""
    given = {name: value for name, value in others.items() if value is not None}
    for name in (name for name in given if (name == "merge_overlap") != (method == Method.tiles)):
        raise InputError(f"--{name.replace('_', '-')} is not an option of --method {method.value}")
    return {"ttl": ttl, "window": window, "origin": origin, "time_unit": time_unit} | given
