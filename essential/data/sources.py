"""An input as a table, whether it is a file or something in memory."""

import itertools
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa

from dyngraph import InputError
from dyngraph.io import COMMENTS, Source, Table, TypedTable, open_table
from essential.data.id_columns import names_ids

_FILE_NAME = re.compile(r"[/\\].*[/\\.]|\.(txt|[tc]sv|tab|dat|gz|zip|xlsx?|parquet)$", re.IGNORECASE)


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _is_cell(value: Any) -> bool:
    return isinstance(value, str) or not (isinstance(value, Iterable) or len(getattr(value, "shape", ())))


def _is_source(item: Any) -> bool:
    """Whether an item of a list is an input of its own, rather than an id or a row."""
    if isinstance(item, str):
        return bool(_FILE_NAME.search(item)) or Path(item).is_file()
    return is_path(item) or not (_is_cell(item) or isinstance(item, tuple))


def each_source(given: Any) -> list[Any]:
    """The inputs of an option that takes one, or a list of them. A list of ids or of tuples is one input."""
    if isinstance(given, list | tuple) and (not given or any(map(_is_source, given[:100]))):
        return list(given)
    return [] if given is None else [given]


def open_input(source: Any, name: str, comments: str = COMMENTS) -> Table:
    """``name`` is what messages call an input that is no file."""
    if is_path(source) or isinstance(source, Source):
        return open_table(source, comments=comments)
    columns = _columns(source)
    if not columns or not len(next(iter(columns.values()))):
        raise InputError(f"there are no rows in {name}")
    return TypedTable.of(columns, name)


def _columns(source: Any) -> dict[Any, Any]:
    if hasattr(source, "var_names"):  # AnnData has a row for each sample, and a column for each gene
        source = source.to_df().T.rename_axis("id")
    if hasattr(source, "iloc"):
        return _of_pandas(source.to_frame(source.name or "value") if source.ndim == 1 else source)
    if isinstance(source, Mapping):
        are_columns = any(names_ids(str(title)) for title in source) and not any(map(_is_cell, source.values()))
        return dict(source) if are_columns else _of_mapping(source)
    if hasattr(source, "columns") and hasattr(source, "__arrow_c_stream__"):
        table = pa.table(source)
        return dict(zip(table.column_names, table.columns, strict=True))
    if _is_cell(source):
        raise InputError(f"{source!r:.80} is not an input; give a file, a table, a series, a dict or a list of ids")
    rows = source.to_pylist() if hasattr(source, "to_pylist") else list(source)
    return {"id": rows} if all(map(_is_cell, rows)) else dict(enumerate(map(list, itertools.zip_longest(*rows))))


def _of_pandas(frame: Any) -> dict[Any, Any]:
    """An index of unnamed integers only numbers the rows, unless nothing else could name them."""
    has_ids = any(names_ids(str(title)) or frame[title].dtype.kind == "O" for title in frame.columns)
    is_numbering = frame.index.dtype.kind in "iu" and frame.index.name is None
    if is_numbering and (has_ids or frame.index.tolist() == list(range(len(frame)))):
        return dict(frame.items())
    return {"id": frame.index.to_series(), **dict(frame.items())}


def _of_mapping(by_id: Mapping[Any, Any]) -> dict[Any, Any]:
    ids, values = list(by_id), list(by_id.values())
    if all(map(_is_cell, values)):
        return {"id": ids, "value": values}
    if all(isinstance(value, Mapping) for value in values):
        titles = dict.fromkeys(title for value in values for title in value)
        return {"id": ids, **{title: [value.get(title) for value in values] for title in titles}}
    rows = [[value] if _is_cell(value) else list(value) for value in values]
    if all(isinstance(cell, str) for row in rows for cell in row):
        return {"id": ids, "value": list(map(";".join, rows))}
    if len(lengths := set(map(len, rows))) > 1:
        raise InputError(f"each id needs the same number of values, but they have {sorted(lengths)[:5]}")
    return {"id": ids, **{str(at): list(column) for at, column in enumerate(zip(*rows, strict=True), 1)}}
