"""Files in and out: the one table reader, and output that appears whole or not at all."""

from dyngraph.io.archive import Archive
from dyngraph.io.block import Block
from dyngraph.io.numbers import MISSING, is_number, to_numbers
from dyngraph.io.opening import open_table
from dyngraph.io.output import (
    CHECKPOINT,
    RUN_FILE,
    OutputFolder,
    changed_inputs,
    check_output,
    output_file,
    read_record,
    whole_file,
)
from dyngraph.io.source import PathLike, Source
from dyngraph.io.table import COMMENTS, Table, plain_name
from dyngraph.io.typed import TypedTable
from dyngraph.io.writers import TableWriter, print_table, write_table

__all__ = [
    "CHECKPOINT",
    "COMMENTS",
    "MISSING",
    "RUN_FILE",
    "Archive",
    "Block",
    "OutputFolder",
    "PathLike",
    "Source",
    "Table",
    "TableWriter",
    "TypedTable",
    "changed_inputs",
    "check_output",
    "is_number",
    "open_table",
    "output_file",
    "plain_name",
    "print_table",
    "read_record",
    "to_numbers",
    "whole_file",
    "write_table",
]
