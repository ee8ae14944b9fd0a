"""A static graph from a file."""

import logging

import pyarrow as pa

from dyngraph.errors import InputError
from dyngraph.events.cells import node_ids
from dyngraph.events.columns import ColumnSpec, edge_columns, find_roles
from dyngraph.io import Block, PathLike, open_table, to_numbers


def read_edges(path: PathLike, columns: ColumnSpec | None = None, *, weight: str | None = None) -> pa.Table:
    """An edge table with ``u`` and ``v``, from the columns named as ends, or given, or else the first two.

    ``weight`` is the name of a column, or its number from 1. It keeps that name in the table.
    """
    table = open_table(path)
    if columns is None:
        wanted = list(edge_columns(table))
    else:
        roles = find_roles(table, columns)
        wanted = [roles["u"], roles["v"]]
    if weight is not None:
        wanted.append(int(weight) - 1 if weight.isdigit() and int(weight) else table.column_named(weight))
        if wanted[2] in wanted[:2]:
            raise InputError(f"column {weight} of {table.name} holds node ids, so it cannot be the weight")
    block = table.read(wanted)
    edges = dict(zip("uv", node_ids(Block(block.columns, block.place)), strict=True))
    if weight is not None:
        edges[weight] = pa.array(to_numbers(block, [2], "the weight")[:, 0])
        block.require(
            pa.array(edges[weight].to_numpy() >= 0), block.text(2), "the weight is {}, but must not be negative"
        )
    for note in table.notes:
        logging.getLogger("dyngraph").info(note)
    return pa.table(edges)
