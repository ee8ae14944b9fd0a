"""Read back what ``dyngraph run`` wrote, in any of its formats, or what ``dyngraph serve`` has so far."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from dyngraph.errors import InputError
from dyngraph.io import Block, PathLike, open_table
from dyngraph.io.output import RUN_FILE


class Run:
    """A run's folder. ``record`` is its ``run.json``."""

    def __init__(self, folder: Path, record: dict[str, Any]) -> None:
        self.folder, self.record = folder, record

    def table(self, name: str, windows: Collection[int] | None = None) -> pa.Table:
        """``windows``, ``communities``, ``memberships``, ``changes`` or ``edges``; whole, or for some windows."""
        files = {Path(file).stem: file for file in self.record["tables"]}
        if name not in files:
            raise InputError(f"a run has no table {name!r}, only {', '.join(files)}")
        schema = pa.schema({column: _type(spelled) for column, spelled in self.record["tables"][files[name]].items()})

        if windows is None and self.record.get("live") and name != "windows":  # a window is whole once it is listed
            windows = self.table("windows")["window"].to_pylist()

        def convert(block: Block) -> pa.Table:
            columns = (
                [pc.if_else(pc.equal(c, ""), None, c) for c in block.columns] if block.from_text else block.columns
            )
            try:
                typed = [
                    pa.nulls(len(c)) if kind == pa.null() else c.cast(kind)
                    for c, kind in zip(columns, schema.types, strict=True)
                ]
            except pa.ArrowInvalid as error:
                raise block.error(0, f"this row or a later one is not as it was written: {error}") from None
            rows = pa.table(typed, schema=schema)
            return (
                rows if windows is None else rows.filter(pc.is_in(rows["window"], pa.array(list(windows), pa.int64())))
            )

        table = open_table(self.folder / files[name], comments="", growing=True)
        table.take_header(lambda row: row == schema.names)
        return pa.concat_tables([schema.empty_table(), *table.map(convert, range(len(schema)))])

    def __repr__(self) -> str:
        return f"<Run in {self.folder}>"


def _type(spelled: str) -> pa.DataType:
    return pa.timestamp("us", "UTC") if "tz=" in spelled else pa.type_for_alias(spelled)


def read_run(folder: PathLike) -> Run:
    """Open the folder of ``dyngraph run`` or ``serve``. Tables are read when asked for, with their own types."""
    try:
        record = json.loads(Path(folder, RUN_FILE).read_bytes())
    except (OSError, ValueError):
        record = None
    if not isinstance(record, dict) or "tables" not in record:
        raise InputError(f"{folder} is not the output of 'dyngraph run': it has no {RUN_FILE} from one")
    if not record["tables"]:
        raise InputError(f"{folder} has no results yet: no window has closed")
    return Run(Path(folder), record)
