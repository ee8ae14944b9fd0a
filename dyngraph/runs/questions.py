"""The questions about a run's past that the command line and the service offer, with text in and a table out.

Both build their interfaces from these functions' names, parameters and docstrings.
"""

import inspect
from collections.abc import Callable
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

if TYPE_CHECKING:
    import pyarrow as pa

    from dyngraph.history import Run

Time = Annotated[str, "A number or a date, such as '2024-03-01 12:00'."]


class Show(StrEnum):
    memberships = "memberships"
    communities = "communities"
    edges = "edges"
    changes = "changes"
    nodes = "nodes"


def at(run: "Run", time: Time, *, show: Annotated[Show, "Which of its tables."] = Show.memberships) -> "pa.Table":
    """The window that holds a time."""
    from dyngraph.analysis.structure import connected_components, core_numbers, pagerank

    snapshot = run.at(time)
    if show is not Show.nodes:
        readers: dict[Show, Callable[[], Any]] = {Show.memberships: snapshot.to_arrow, Show.edges: snapshot.edges}
        return (readers | {Show.communities: snapshot.communities_table, Show.changes: snapshot.changes_table})[show]()
    table = snapshot.nodes_table()
    for measure in (connected_components, core_numbers, pagerank):
        scores = measure(snapshot)
        table = table.append_column(scores.field(1), scores.column(1))
    return table


def trajectory(run: "Run", node: Annotated[str, "Its id."]) -> "pa.Table":
    """A node's communities and roles over time."""
    return run.trajectory(node)


def community(run: "Run", id: Annotated[int, "Its id."]) -> "pa.Table":
    """A community's members over time, who joined and left, and its parents and children."""
    return run.community(id)


def lifetimes(run: "Run") -> "pa.Table":
    """Each community's birth, end, cause, peak size and stability."""
    return run.lifetimes()


def flows(run: "Run", before: Time, after: Time) -> "pa.Table":
    """How many nodes went from each community at one time to each at another."""
    return run.flows(before, after)


def between(run: "Run", start: Time, end: Time) -> "pa.Table":
    """The graph of all edges that the windows from one time to another show."""
    return run.between(start, end)


QUESTIONS: tuple[Callable[..., Any], ...] = at, trajectory, community, lifetimes, flows, between


def parameters_of(question: Callable[..., Any], mark: Callable[[bool, str], Any]) -> list[inspect.Parameter]:
    """Those after the run, each annotated with what ``mark`` makes of whether it is required, and of its help."""
    _, *parameters = inspect.signature(question).parameters.values()
    marks = (mark(each.default is each.empty, each.annotation.__metadata__[0]) for each in parameters)
    return [
        each.replace(annotation=Annotated[each.annotation.__origin__, its_mark])
        for each, its_mark in zip(parameters, marks, strict=True)
    ]
