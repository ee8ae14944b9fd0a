"""Nodes' attributes from a file or a table: a row for each node."""

import os
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from dyngraph.analysis.group_files import GROUP_NAMES, NODE_NAMES
from dyngraph.errors import InputError
from dyngraph.events.id_cells import integers_in, mended_ids
from dyngraph.events.tables import as_columns
from dyngraph.io import MISSING, Block, Table, TypedTable, is_number, open_table, plain_name


def read_nodes(nodes: Any) -> pa.Table:
    """Nodes' attributes, as a table whose first column is ``node``.

    Parameters
    ----------
    nodes
        A file, or a table such as a DataFrame. The ids are in the column named node, id or the like, or else in the
        first. Without a header, the other columns are named ``attribute1``, ``attribute2``, ...

    Returns
    -------
    pyarrow.Table
        Ids are text, spelled as ``read_events`` gives them. A column of numbers has numbers, and a blank is null.

    Raises
    ------
    InputError
        If an id is missing, if a node has two rows that differ, or if there is no attribute.

    Examples
    --------
    >>> read_nodes({"class": ["5B", ""], "id": [1426, 1427], "age": [10, 11]}).to_pylist()
    [{'node': '1426', 'class': '5B', 'age': 10}, {'node': '1427', 'class': None, 'age': 11}]
    """
    if not isinstance(nodes, str | os.PathLike) and as_columns(nodes) is None:
        raise InputError(f"{nodes!r:.80} is not a table of nodes; give a file, a DataFrame or a dict of columns")
    table = open_table(nodes) if isinstance(nodes, str | os.PathLike) else TypedTable.of(as_columns(nodes) or {})
    if not table.take_header(lambda row: len(row) > 1 and set(map(plain_name, row)) & {*NODE_NAMES, *GROUP_NAMES}):
        table.take_header(lambda row: row is table.head[0] and _stands_apart(row, table))
    block, id_column = table.read(), table.find(*NODE_NAMES) or 0
    others = [
        at for at, cells in enumerate(block.columns) if at != id_column and pc.any(pc.not_equal(cells, "")).as_py()
    ]
    names = [(table.header[at] if table.header else "") or f"attribute{k}" for k, at in enumerate(others, 1)]
    if not others or len({"node", *names}) <= len(names):
        problem = "two columns have one name" if others else "it has no column beside the ids"
        raise InputError(f"{table.name} cannot give the nodes' attributes, since {problem}; {table.top_row()}")
    ids = pa.array(mended_ids(block.columns[id_column]), pa.large_string())
    return _once_each(pa.table([ids, *(_typed(block.columns[at]) for at in others)], ["node", *names]), block)


def _stands_apart(row: list[str], table: Table) -> bool:
    """Whether a first row has words above numbers, or lacks the values that all its columns' other cells repeat."""
    below = [table.sample(at)[1:] for at in range(len(row))]
    if any(cells and all(map(is_number, cells)) and not is_number(top) for top, cells in zip(row, below, strict=True)):
        return all(cell.lower() not in MISSING for cell in row)
    return len(row) > 1 and all(
        top not in cells and min(map(cells.count, set(cells[:50])), default=0) > 2
        for top, cells in zip(row[1:], below[1:], strict=True)
    )


def _typed(cells: pa.Array) -> pa.Array:
    """Codes such as 007 stay text."""
    cells = pc.if_else(pc.is_in(pc.utf8_lower(cells), pa.array(sorted(MISSING), cells.type)), None, cells)
    if (integers := integers_in(cells)).null_count == cells.null_count:
        return integers
    is_decimal = pc.all(pc.match_substring_regex(cells, r"^-?(0|[1-9]\d{0,14})(\.\d+)?$")).as_py()
    return cells.cast(pa.float64()) if is_decimal else cells


def _once_each(rows: pa.Table, block: Block) -> pa.Table:
    first: dict[str, int] = {}
    for row, node in enumerate(rows["node"].to_pylist()):
        if not node:
            raise block.error(row, "the node is missing")
        if (earlier := first.setdefault(node, row)) != row and rows[row : row + 1] != rows[earlier : earlier + 1]:
            raise block.error(
                row, f"the node {node!r:.80} has other attributes at {block.place(earlier)}; keep one row"
            )
    return rows.take(list(first.values()))
