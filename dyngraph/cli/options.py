"""The options that several commands have."""

import inspect
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from dyngraph.communities.methods import METHODS
from dyngraph.errors import InputError, option

Method = StrEnum("Method", list(METHODS))  # type: ignore[misc]
DEFAULT_METHOD = Method("tiles")


def reading(text: str, *flags: str) -> Any:
    return Option(*flags, help=text, rich_help_panel="Reading events")


def weighing(text: str, *flags: str) -> Any:
    return Option(*flags, help=text, rich_help_panel="Weights (each of these implies --weighted)")


def _listening(text: str, **options: Any) -> Any:
    return Option(help=text, rich_help_panel="Listening", **options)


Host = Annotated[str, _listening("Any address but this machine's own needs a token.")]
Port = Annotated[int, _listening("0 takes a free one.", min=0, max=65535)]
Token = Annotated[str | None, _listening("What requests must carry.", envvar="DYNGRAPH_TOKEN")]
AllowHost = Annotated[list[str] | None, _listening("A name by which a proxy reaches it. Repeatable.")]
Ttl = Annotated[
    str | None, Option(help="How long an edge lives after it was last seen, such as 7d. By default for ever.")
]
Origin = Annotated[str | None, Option(help="A time at which a window begins: a number or an ISO date.")]
Timezone = Annotated[
    str | None, Option(help="Whose days the windows follow, such as Europe/Paris. By default the zone of the times.")
]
Remember = Annotated[
    str | None, Option(help="A community that comes back within this time, such as 3d, takes its id again.")
]
Weighted = Annotated[bool, weighing("Give an edge the sum of its events' weights within the ttl.", "--weighted")]
Weight = Annotated[
    str | None, weighing("The column of weights: its name, or its number from 1. By default the one named weight.")
]
HalfLife = Annotated[str | None, weighing("Let weights decay, by half in this time, rather than end with the ttl.")]
MinWeight = Annotated[float | None, weighing("An edge counts only while it is at least this heavy.")]
Columns = Annotated[
    str | None, reading("Roles by position (t,u,v or u,v,_,t or u,v,t,end), or names (Source,Target,Time).")
]
TimeFormat = Annotated[str | None, reading("A strptime format, such as %d/%m/%Y.")]
TimeUnit = Annotated[str | None, reading("What plain-number times count: s (the default), ms, us, ns, ...")]
Bipartite = Annotated[
    bool | None,
    reading("Whether the two columns are two kinds of node, such as users and items. By default the file says."),
]
Split = Annotated[str | None, reading("The characters between several ids in one cell, such as ';'.")]
TextIds = Annotated[bool, reading("Take every id as text, just as it is typed.", "--text-ids")]
Comments = Annotated[
    str | None, reading("What begins a comment line. By default # and %, unless it could be an event.")
]
Nodes = Annotated[
    Path | None, Option(help="A table with a row for each node, and its attributes, such as a class or a department.")
]
RunFolder = Annotated[Path, Argument(help="What 'dyngraph run' wrote, or a service's state.")]
Scheduler = Annotated[str | None, Option(help="A Dask scheduler's address, such as tcp://10.0.0.5:8786.")]


def with_method_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options that each method declares. They reach it in its ``**`` parameter."""
    *parameters, _ = inspect.signature(command).parameters.values()
    for name in dict.fromkeys(name for package in METHODS.values() for name in package.OPTIONS):
        uses = {method: package.OPTIONS[name] for method, package in METHODS.items() if name in package.OPTIONS}
        text = " ".join(f"{method}: {its_text}" for method, (_, its_text) in uses.items())
        flag = Option(f"--{name.replace('_', '-')}", help=text, rich_help_panel="For some methods")
        annotation = Annotated[next(iter(uses.values()))[0] | None, flag]  # type: ignore[valid-type]
        parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation))
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return command


def tracker_options(method: str, method_options: dict[str, Any], **shared: Any) -> dict[str, Any]:
    """A method's options that were left out keep the tracker's defaults."""
    given = {name: value for name, value in method_options.items() if value is not None}
    for name in (name for name in given if name not in METHODS[method].OPTIONS):
        raise InputError(f"{option(name)} is not an option of {option('method', method)}")
    return shared | given


def is_weighted(weighted: bool, weight: str | None, columns: str | None) -> bool:
    """Naming a column of weights asks for them, in either way."""
    from dyngraph.events.columns import parse_columns

    return weighted or weight is not None or (columns is not None and "weight" in parse_columns(columns))
