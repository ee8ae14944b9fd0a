"""A whole run in the forms that other programs read: dynamic GEXF for Gephi, and cdlib's temporal clustering."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

import jinja2
import pyarrow as pa

from dyngraph.communities.attributes import attributes_of, export_name
from dyngraph.errors import InputError
from dyngraph.io import PathLike, whole_file
from dyngraph.runs.stored_window import StoredWindow
from dyngraph.runs.times import Timeline

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# By key: a value, and the rows of its first window and of the one after its last.
type Spells = dict[Any, list[list[Any]]]


def _extend(spells: Spells, row: int, values: Iterable[tuple[Any, Any]]) -> None:
    for key, value in values:
        own = spells.setdefault(key, [])
        if own and own[-1][0] == value and own[-1][2] == row:
            own[-1][2] += 1
        else:
            own.append([value, row, row + 1])


def _as_xml(value: Any) -> Any:
    if isinstance(value, str) and _NOT_IN_XML.search(value):
        raise InputError(f"XML cannot hold the control character in {value!r:.80}; export a table instead")
    return value


def _bounds(timeline: Timeline) -> tuple[str, list[Any]]:
    """GEXF's name for the kind of times; and when each window begins, and the last one ends.

    A window lasts until the next begins, since nothing changes in a pause between them.
    """
    windows = timeline.windows
    if windows["start"].null_count:
        return "double", list(range(len(windows) + 1))
    times = timeline.dated([*windows["start"].to_pylist(), windows["end"][-1].as_py()])
    if not isinstance(times[0], datetime):
        return "double", times
    if all(time.time() == datetime.min.time() for time in times):
        return "date", [time.date().isoformat() for time in times]
    return "dateTime", [time.isoformat() for time in times]


def write_gexf(
    path: PathLike, snapshots: Iterable[StoredWindow], timeline: Timeline, attributes: pa.Table | None
) -> None:
    lives: Spells = {}
    links: Spells = {}
    weights: Spells = {}
    homes: Spells = {}
    for row, snapshot in enumerate(snapshots):
        u, v, weight = snapshot.edges().to_pydict().values()
        _extend(lives, row, ((node, True) for node in snapshot.nodes))
        _extend(links, row, ((pair, True) for pair in zip(u, v, strict=True)))
        _extend(weights, row, zip(zip(u, v, strict=True), weight, strict=True))
        cores: dict[Any, list[int]] = {node: [] for node in snapshot.nodes}
        for community, node, _ in zip(
            *snapshot.to_arrow(periphery=False, strength=False).to_pydict().values(), strict=True
        ):
            cores[node].append(community)
        _extend(homes, row, cores.items())
    nodes = sorted(lives)
    static = pa.table({}) if attributes is None else attributes_of(pa.array(nodes), attributes)
    types = {pa.int64(): "long", pa.float64(): "double"}
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_as_xml,
    )
    time_format, times = _bounds(timeline)
    content = environment.get_template("run.gexf").stream(
        time_format=time_format,
        times=times,
        attributes=[(export_name(field.name), types.get(field.type, "string")) for field in static.schema],
        nodes=(
            (node, lives[node], homes[node], [column[at].as_py() for column in static.columns])
            for at, node in enumerate(nodes)
        ),
        edges=((pair, links[pair], weights[pair]) for pair in sorted(links)),
    )
    with whole_file(path) as file:
        content.dump(str(file), "utf-8")


def temporal_clustering(snapshots: Iterable[StoredWindow], settings: dict[str, Any]) -> Any:
    from cdlib import NodeClustering, TemporalClustering

    result, matching, before = (
        TemporalClustering(),
        list[tuple[str, str, float]](),
        dict[int, tuple[str, frozenset[Any]]](),
    )
    for snapshot in snapshots:
        # cdlib lists a clustering's communities by size, and names each by its window and its place.
        listed = sorted(snapshot.communities, key=lambda community: -len(community.core))
        graph = snapshot.to_networkx() if snapshot.n_edges else None
        overlaps = snapshot.n_core_nodes < sum(len(community.core) for community in listed)
        clustering = NodeClustering([sorted(c.core) for c in listed], graph, settings["method"], settings, overlaps)
        result.add_clustering(clustering, snapshot.number)
        now = {community.id: (f"{snapshot.number}_{at}", community.core) for at, community in enumerate(listed)}
        for old, new in _descents(snapshot):
            if old in before:
                (source, was), (target, became) = before[old], now[new]
                matching.append((source, target, len(was & became) / len(was | became)))
        before = now
    result.add_matching(matching)
    return result


def _descents(snapshot: StoredWindow) -> Iterator[tuple[int, int]]:
    """Pairs of an id in the window before and one in this, which it went on as, split into or merged into."""
    yield from ((community.id, community.id) for community in snapshot.communities)
    for kind, community, other in snapshot.changes:
        if other is not None:
            yield (community, other) if kind == "merge" else (other, community)
