"""Which columns of a table name and describe its proteins."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from dyngraph.io import MISSING, Block, Table, is_number, plain_name
from essential.data.ids import Names, is_accession, split_names

_ID_HEADER = re.compile(
    r"(official|systematic|standard|approved|preferred|string|ncbi|entrez|ensembl|hgnc|sgd|wb|wormbase|uniprot(kb)?"
    r"|swissprot|refseq|gene|protein|orf|locus|tag|symbol|name|node|probe(set)?|accession|ref|identifier|id|stable"
    r"|entry|primary|old|bnumber)+s?"
)
_SYNONYM_HEADER = re.compile(r"synonym|alias|genenames$|prev")
_DESCRIPTION_HEADER = re.compile(r"(gene|protein)?(desc(ription)?|product|annotation|function|definition)")
_LIKE_A_NUMBER = re.compile(r"\W*\d[\d.,]*([eE]\W?\d+)?\W*")
_SYMBOL_HEADERS = (  # the likeliest first
    *("symbol", "genesymbol", "officialsymbol", "approvedsymbol", "hgncsymbol", "genename", "genenamesprimary"),
    *("preferredname", "standardname", "name", "gene", "genenames"),
)


class IdColumns(NamedTuple):
    """The columns for each field of ``Names``."""

    official: Sequence[int]
    synonyms: Sequence[int] = ()
    gene: int | None = None
    symbol: int | None = None
    description: int | None = None

    @property
    def used(self) -> list[int]:
        return [*self.official, *self.synonyms, *(at for at in self[2:] if isinstance(at, int))]


def names_ids(cell: str) -> bool:
    """Whether a header cell is one of the usual names for a column of ids."""
    return _ID_HEADER.fullmatch(plain_name(cell)) is not None and cell != "IDS"  # a human gene


def names_synonyms(cell: str) -> bool:
    return _SYNONYM_HEADER.search(plain_name(cell)) is not None


def title_of(table: Table, column: int) -> str | None:
    return plain_name(table.header[column]) if table.header and column < len(table.header) else None


def holds_numbers(cells: Sequence[str]) -> bool:
    """However badly they are written, as in "12%" or "(0.5)". Such a column may be a label."""
    filled = [cell for cell in cells if cell.lower() not in MISSING]
    return sum(_LIKE_A_NUMBER.fullmatch(cell) is not None for cell in filled) > len(filled) / 2


def _are_ids(cells: list[str], title: str | None, column: int) -> bool:
    """By what a column holds. Counts, scores, classes and free text must not pass for ids."""
    n_distinct = len(set(cells))
    if holds_numbers(cells):
        numbers = sorted({int(cell.strip("()")) for cell in cells if cell.strip("()").isdecimal()})
        are_scattered = len(numbers) > 0.95 * len(cells) and numbers[0] > 0 and numbers[-1] > 2 * len(numbers)
        return title is None and (column == 0 or are_scattered)
    are_words = n_distinct <= 8 and not all(re.search(r"\d", cell) for cell in cells)
    return column == 0 or (n_distinct > 0.8 * len(cells) and not are_words)


def id_columns(table: Table, among: Sequence[int], all_are_ids: bool = False) -> IdColumns:
    """By their titles where those are usual ones, and otherwise by what they hold."""
    official, synonyms, described, texts, of_genes = [], [], [], [], []
    for at in among:
        title = title_of(table, at)
        cells = [cell for cell in table.sample(at) if cell.lower() not in MISSING]
        is_text = sum(" " in name for name in split_names(cells)) > len(cells) / 2
        if title and names_synonyms(title):
            synonyms.append(at)
        elif title and _DESCRIPTION_HEADER.fullmatch(title):
            described.append(at)
        elif is_text:
            texts += [at] * (len(set(cells)) > len(cells) / 2)
        elif (title and names_ids(title)) or all_are_ids or (cells and _are_ids(cells, title, at)):
            official.append(at)
            of_genes += [at] * (sum(map(is_accession, split_names(cells))) < len(cells) / 2)
    titled = {title_of(table, at): at for at in (*official, *synonyms)}
    symbols = (titled[title] for title in _SYMBOL_HEADERS if title in titled)
    symbol = next((at for at in symbols if not all(map(is_number, table.sample(at)))), None)
    gene, description = next(iter(of_genes), None), next(iter(described + texts), None)
    return IdColumns(official or [among[0]], synonyms, gene, symbol, description)


def names_in(block: Block, columns: IdColumns) -> list[Names]:
    """For each row. The numbers in ``columns`` are those of the block's columns."""
    n_official, n_ids = len(columns.official), len(columns.official) + len(columns.synonyms)
    wanted = (*columns.official, *columns.synonyms, columns.gene, columns.symbol, columns.description)
    cells = zip(*([""] * len(block) if at is None else block.text(at).to_pylist() for at in wanted), strict=True)

    def parse(row: tuple[str, ...]) -> Names:
        gene, symbol, description = ("" if cell.lower() in MISSING else cell for cell in row[n_ids:])
        synonyms = split_names(row[n_official:n_ids], r"[|;, ]|///")
        symbol = symbol and "".join(split_names([symbol], r"[|;/ ]")[:1])
        return Names(split_names(row[:n_official]), synonyms, gene, symbol, description)

    parsed: dict[tuple[str, ...], Names] = {}  # annotation files repeat each protein many times
    return [parsed.get(row) or parsed.setdefault(row, parse(row)) for row in cells]
