"""Which columns of a table name its proteins, and tables that do nothing else."""

import re
from collections.abc import Sequence

from dyngraph.io import MISSING, Block, PathLike, Table, is_number, open_table, plain_name
from essential.data.ids import Names, split_names

_ID_HEADER = re.compile(
    r"(official|systematic|standard|approved|preferred|string|ncbi|entrez|ensembl|hgnc|sgd|wb|wormbase|uniprot(kb)?"
    r"|swissprot|refseq|gene|protein|orf|locus|tag|symbol|name|node|probe(set)?|accession|ref|identifier|id)+s?"
)
_SYNONYM_HEADER = re.compile(r"synonym|alias|genenames|prev")


def names_ids(cell: str) -> bool:
    """Whether a header cell is one of the usual names for a column of ids."""
    return _ID_HEADER.fullmatch(plain_name(cell)) is not None and cell != "IDS"  # a human gene


def id_columns(table: Table, among: Sequence[int]) -> tuple[list[int], list[int]]:
    """Those that hold official ids, and those that hold synonyms. Counts and free text must not pass for either."""
    official, synonyms = [], []
    for at in among:
        title = plain_name(table.header[at]) if table.header and at < len(table.header) else None
        cells = [cell for cell in table.sample(at) if cell.lower() not in MISSING]
        if title and _SYNONYM_HEADER.search(title):
            synonyms.append(at)
        elif title and names_ids(title):
            official.append(at)
        elif cells and sum(map(is_number, cells)) > len(cells) / 2:
            official += [at] * (title is None and (at == 0 or len(among) <= 2))
        elif len(set(cells)) > len(cells) / 2 or len(among) <= 2:
            official += [at] * (sum(" " in cell for cell in cells) < len(cells) / 2)
    return official or [among[0]], synonyms


def names_in(block: Block, official: Sequence[int], synonyms: Sequence[int] = ()) -> list[Names]:
    cells = zip(*(block.text(at).to_pylist() for at in (*official, *synonyms)), strict=True)
    parsed: dict[tuple[str, ...], Names] = {}  # annotation files repeat each protein many times
    return [
        parsed.get(row)
        or parsed.setdefault(
            row, Names(split_names(row[: len(official)]), split_names(row[len(official) :], commas=True))
        )
        for row in cells
    ]


def read_aliases(path: PathLike) -> list[Names]:
    """A table in which each row has several names for one protein."""
    table = open_table(path)
    if table.width == 16 and all(re.fullmatch(r"S\d{9}", cell) for cell in table.sample(0)):  # SGD_features.tab
        return names_in(table.read([3, 4, 0, 5], ragged=True), [0, 1, 2], [3])
    table.take_header(lambda row: any(names_ids(cell) or _SYNONYM_HEADER.search(plain_name(cell)) for cell in row))
    return names_in(table.read(ragged=True), *id_columns(table, range(table.width)))
