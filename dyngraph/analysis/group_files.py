"""Known groups from a file: a node and its group on each row, or a group on each line."""

import itertools
import unicodedata
from collections import defaultdict
from typing import Literal

import pyarrow.compute as pc

from dyngraph.errors import InputError, option
from dyngraph.events.id_cells import mended_ids
from dyngraph.io import MISSING, PathLike, Source, Table, open_table, plain_name
from dyngraph.io.text import TextTable

NODE_NAMES = ("node", "id", "nodeid", "vertex", "member", "protein", "gene", "orf", "user", "person", "name")
GROUP_NAMES = ("group", "community", "label", "class", "cluster", "complex", "department", "module", "family")


def read_groups(path: PathLike, layout: Literal["pairs", "lists"] | None = None) -> dict[str, set[str]]:
    """Read known groups of nodes from a file, to score communities against.

    Parameters
    ----------
    path
        A file of text, or a table.
    layout
        In ``"pairs"``, the node and the group are in the columns so named, or the first two; a node may have several
        rows. In ``"lists"``, each line holds a group's nodes, and groups are numbered from 1. By default the rows tell
        which it is.

    Returns
    -------
    dict
        ``{group: nodes}``. Ids are text, spelled as ``read_events`` gives them.

    Raises
    ------
    InputError
        If the rows could be either layout, if a node is missing, or if two groups' names differ only in spelling, such
        as letter case.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "classes.csv").write_text("node,group\\nann,5A\\nbo,5B\\n")
    ...     read_groups(f"{folder}/classes.csv")
    {'5A': {'ann'}, '5B': {'bo'}}
    """
    table = open_table(source := Source(path))
    table.take_header(lambda row: set(map(plain_name, row)) & set(GROUP_NAMES) and len(row) > 1)
    if (layout or _layout_of(table)) == "lists":
        return _groups_by_line(table, source)
    return _groups_by_pair(table)


def _groups_by_line(table: Table, source: Source) -> dict[str, set[str]]:
    if not isinstance(table, TextTable):
        raise InputError(f"{table.name} has columns, so it cannot hold a group on each line")
    rows = [row for chunk in source.chunks() for row in table.dialect.rows(chunk.splitlines()) if not row.is_comment]
    ids, groups = iter(mended_ids([cell for row in rows for cell in row.cells])), {}
    for number, row in enumerate(rows, 1):
        if row.fault:
            raise InputError(f"{table.name}, group {number}: {row.fault}")
        groups[str(number)] = set(filter(None, itertools.islice(ids, len(row.cells))))
    return groups


def _groups_by_pair(table: Table) -> dict[str, set[str]]:
    group = table.find(*GROUP_NAMES)
    group = 1 if group is None else group
    node = table.find(*NODE_NAMES)
    block, groups = table.read([int(group == 0) if node is None else node, group], ragged=True), defaultdict(set)
    spellings: dict[str, str] = {}
    for row, (member, name) in enumerate(
        zip(mended_ids(block.columns[0]), pc.utf8_normalize(block.columns[1], "NFC").to_pylist(), strict=True)
    ):
        if not member:
            raise block.error(row, "the node is missing")
        if name.lower() not in MISSING:
            spelling = spellings.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)
            if spelling != name:
                raise block.error(row, f"the groups {spelling!r} and {name!r} may be one; spell them alike, or apart")
            groups[name].add(member)
    return dict(groups)


def _layout_of(table: Table) -> str:
    if table.header is not None:
        return "pairs"
    widths = [len(list(filter(None, row))) for row in table.head]
    seconds = list(filter(None, table.sample(1)))
    is_even, recur = widths.count(table.width) >= 0.9 * len(widths), len(set(seconds)) < 0.8 * len(seconds)
    if is_even and recur:
        return "pairs"
    if not recur and (not is_even or table.width > 3):
        return "lists"
    raise InputError(
        f"{table.name}: cannot tell whether a row such as {table.head[0]!r:.80} is a node and its group, or a whole "
        f"group; add a header 'node,group', or {option('layout', 'pairs')} or {option('layout', 'lists')}"
    )
