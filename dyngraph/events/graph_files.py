"""Files in a format for graphs, as tables: Matrix Market and GEXF. Others are refused by name."""

import codecs
import io
import itertools
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta
from typing import Any
from xml.etree import ElementTree

import pyarrow as pa

from dyngraph.errors import InputError, option
from dyngraph.events.format import EventFormat
from dyngraph.io import Source, Table
from dyngraph.io.opening import table_of_source
from dyngraph.io.table import COMMENTS, EmptyFile
from dyngraph.io.typed import TypedTable

_NOT_READ = {
    "GraphML": rb"\s*<.*<graphml|\s*<graphml",
    "XML or HTML": rb"\s*<(\?xml|!doctype|html)",
    "Pajek's format": rb"(%[^\n]*\n)*\s*\*(vertices|network)",
    "GML": rb"(\s*(creator|version)[^\n]*\n)*\s*graph\s*\[",
    "Graphviz's format": rb"\s*(strict )?(di)?graph[^\n,\t]*\{",
    "GDF": rb"nodedef>",
}
type Spell = tuple[str | None, str | None]


def open_events(source: Source, given: EventFormat) -> tuple[Table, EventFormat]:
    """Any file of events as a table, with what the kind of file declares."""
    start, chunks = source.start_and_chunks()
    start = start.removeprefix(codecs.BOM_UTF8)
    if start.lower().startswith(b"%%matrixmarket"):
        return _matrix_market(source, given)
    if re.match(rb"\s*<(.*<)?gexf", start, re.DOTALL):
        return _gexf(source, given)
    for name in (name for name, form in _NOT_READ.items() if re.match(form, start, re.DOTALL | re.IGNORECASE)):
        raise InputError(f"{source.name} is {name}, which is not read; export its edges as a table, or as GEXF")
    try:
        return table_of_source(source, start, chunks, COMMENTS if given.comments is None else given.comments), given
    except EmptyFile as error:
        raise EmptyFile(
            error.problem, f"if its ids begin with # or %, add {option('comments', '')}" * bool(start.strip())
        ) from None


def _matrix_market(source: Source, given: EventFormat) -> tuple[Table, EventFormat]:
    """The rows and columns of a matrix that is not square are two kinds of node."""
    from scipy.io import mminfo, mmread

    text = b"".join(source.chunks())
    try:
        n_rows, n_columns, n_entries, layout, *_ = mminfo(io.BytesIO(text))
        if layout != "coordinate" or n_entries > len(text):
            raise ValueError("it must list its entries, as the coordinate layout does, and as many as it declares")
        matrix = mmread(io.BytesIO(text), spmatrix=False)
    except (ValueError, OverflowError) as error:
        raise InputError(f"{source.name} cannot be read as Matrix Market: {error}") from None
    # The mirror images of a symmetric matrix's entries come last. An entry of 0 is no edge.
    is_edge = matrix.data[:n_entries] != 0
    columns = {"u": matrix.row + 1, "v": matrix.col + 1, "weight": abs(matrix.data)}
    table = TypedTable.of({name: column[:n_entries][is_edge] for name, column in columns.items()}, source.name)
    bipartite = n_rows != n_columns if given.bipartite is None else given.bipartite
    return table, replace(given, keys={}, places={"u": 0, "v": 1}, bipartite=bipartite)


def _gexf(source: Source, given: EventFormat) -> tuple[Table, EventFormat]:
    """An edge exists during its spells, as far as both its nodes do. One with no start is there from the first time."""
    graph: dict[str, str] = {}
    lives: dict[str, list[Spell]] = {}
    edges: list[tuple[str | None, str | None, str, list[Spell]]] = []
    try:
        with source.open() as stream:
            for moment, element in ElementTree.iterparse(stream, ("start", "end")):
                tag = element.tag.rpartition("}")[2]
                if moment == "start" and tag == "graph":
                    graph = dict(element.attrib)
                elif moment == "end" and tag in ("node", "edge"):
                    spells = list(_spells(element, graph))
                    if tag == "node":
                        lives[element.get("id")] = spells
                    else:
                        edges.append((element.get("source"), element.get("target"), element.get("weight", "1"), spells))
                    element.clear()
        order: Any = float if graph.get("timeformat", "double") in ("double", "float", "integer", "long") else str
        rows = [
            (u, v, weight, *spell)
            for u, v, weight, spells in edges
            for parts in itertools.product(spells, *(lives.get(end or "", [(None, None)]) for end in (u, v)))
            if (spell := _shared(parts, order))
        ]
        first = min((time for *_, start, end in rows for time in (start, end) if time), key=order, default=None)
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(f"{source.name} cannot be read as GEXF: {error}") from None
    names = ["u", "v", "weight", "t", "end"]
    columns = {name: [row[at] or (first if name == "t" else None) for row in rows] for at, name in enumerate(names)}
    roles = ["u", "v"] + ["t"] * bool(first) + ["end"] * any(columns["end"])
    table = TypedTable.of({name: pa.array(cells, pa.large_string()) for name, cells in columns.items()}, source.name)
    format = replace(given, keys={role: role for role in roles}, places=None, text_ids=bool(given.text_ids))
    return table, replace(format, timezone=given.timezone or graph.get("timezone"))


def _spells(element: ElementTree.Element, graph: dict[str, str]) -> Iterator[Spell]:
    """GEXF's ends are inclusive, so where time is counted in steps or days, a spell lasts until the next."""

    def after(time: str | None) -> str | None:
        if time and graph.get("timeformat") in ("integer", "long"):
            return str(int(time) + 1)
        return str(date.fromisoformat(time) + timedelta(1)) if time and graph.get("timeformat") == "date" else time

    listed = re.findall(r"\[([^][]*)\]", element.get("intervals", ""))
    spells = [dict(zip(("start", "end"), re.split(r"\s*,\s*", pair.strip()), strict=True)) for pair in listed]
    spells += [{"timestamp": time} for time in re.findall(r"[^][<>,\s]+", element.get("timestamps", ""))]
    spells += [spell.attrib for spell in element.iterfind("{*}spells/{*}spell")]
    for spell in spells or [element.attrib]:
        bounds = {name: time for name, time in spell.items() if "infinity" not in time.lower()}
        start = bounds.get("start") or bounds.get("timestamp") or after(bounds.get("startopen"))
        is_sighting = "timestamp" in bounds  # which lasts for the ttl, as a row of a table does
        if not (is_sighting and element.tag.endswith("node")):
            yield start, bounds.get("endopen") or after(bounds.get("end"))
        elif spell is (spells or [element.attrib])[0]:
            yield None, None


def _shared(spells: tuple[Spell, ...], order: Any) -> Spell | None:
    starts, ends = (list(filter(None, times)) for times in zip(*spells, strict=True))
    start, end = max(starts, key=order, default=None), min(ends, key=order, default=None)
    return None if start and end and order(start) >= order(end) and (start, end) != spells[0] else (start, end)
