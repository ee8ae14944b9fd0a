"""Tables that give a protein's other ids, its usual name and its description, as each database ships them."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from dyngraph.io import Table
from essential.data.id_columns import IdColumns, id_columns, names_ids, names_in, names_synonyms
from essential.data.ids import Names, is_accession, key, split_names
from essential.data.organisms import rows_of_organism
from essential.data.sources import open_input

# What the source of an alias says of it, in STRING's aliases and in UniProt's idmapping.dat. Others are not used.
_SYNONYM_SOURCE = re.compile(r"synonym|prev|alias|orf_?name|kegg_name", re.IGNORECASE)
_SYMBOL_SOURCE = re.compile(r"symbol|hugo|gn_name|gene_name|(_hgnc|entrezgene|refseq_gene)\b", re.IGNORECASE)
_ENTREZ_SOURCE = re.compile(r"geneid|entrez_?(gene_?)?id|entrezgene", re.IGNORECASE)
_ID_SOURCE = re.compile(
    r"uniprot(kb-id|_ac|_ids?)?\b|locus|refseq|^string|^gi$|ensembl(genome)?(_gene|_pro|_protein|_trs)?\b|gene_id"
    r"|hgnc(_id)?\b|sgd|pombase|wormbase|flybase|mgi",
    re.IGNORECASE,
)


def read_aliases(source: Any, organism: str | None = None) -> list[Names]:
    """A row for each protein, with all its names."""
    table = open_input(source, "the aliases")
    if table.width == 16 and all(re.fullmatch(r"S\d{9}", cell) for cell in table.sample(0)):  # SGD_features.tab
        rows = names_in(table.read([3, 4, 0, 5, 15], ragged=True), IdColumns([0, 1, 2], [3], None, 1, 4))
    elif table.width >= 15 and any(cell.startswith("UniRef100_") for cell in table.sample(7)):
        rows = _uniprot_selected(table)
    elif table.width == 3 and "UniProtKB-ID" in table.sample(1):  # UniProt's idmapping.dat
        rows = _from_pairs(zip(*(column.to_pylist() for column in table.read([0, 2, 1]).columns), strict=True))
    else:
        table.take_header(_is_header)
        rows = _with_header(table, organism)
    return [part for row in rows for part in _one_gene_each(row)]


def _is_header(row: list[str]) -> bool:
    """A source such as "Ensembl_HGNC_symbol" reads like a title, but stands beside an id."""
    has_titles = row[0] == "From" or any(names_ids(cell) or names_synonyms(cell) for cell in row)
    return has_titles and not re.search(r"\d{3}", row[0])


def _with_header(table: Table, organism: str | None) -> list[Names]:
    block = table.read(ragged=True)
    if (alias := table.find("alias")) is not None and (origin := table.find("source")) is not None and table.width > 2:
        protein = min(set(range(table.width)) - {alias, origin})
        return _from_pairs(zip(*(block.text(at).to_pylist() for at in (protein, alias, origin)), strict=True))
    if (references := table.find("dbxrefs")) is None:
        return names_in(block, id_columns(table, range(table.width), all_are_ids=table.width <= 2))
    titles = "GeneID", "Symbol", "LocusTag", "Synonyms", "description"  # of NCBI's gene_info
    gene, symbol, locus, synonyms, description = map(table.column_named, titles)
    rows = names_in(block, IdColumns([gene, symbol, locus, references], [synonyms], gene, symbol, description))
    # A reference is "database:id". A bare number would pass for an Entrez id, so it keeps its database.
    rows = [row._replace(official=tuple(re.sub(r"^\w+:(?!\d+$)", "", n) for n in row.official)) for row in rows]
    return list(itertools.compress(rows, rows_of_organism(block.text(0).to_pylist(), organism, table.name, 0.9)))


def _uniprot_selected(table: Table) -> list[Names]:
    """idmapping_selected.tab has no header. Its Ensembl columns are counted from the end, since older ones differ."""
    sources = {1: "UniProtKB-ID", 2: "GeneID", 3: "RefSeq", 4: "GI", table.width - 4: "Ensembl"}
    sources[table.width - 2] = "Ensembl_PRO"
    accessions, *columns = (column.to_pylist() for column in table.read([0, *sources], ragged=True).columns)
    return _from_pairs(
        (accession, alias, source)
        for source, cells in zip(sources.values(), columns, strict=True)
        for accession, cell in zip(accessions, cells, strict=True)
        for alias in split_names([cell])
    )


def _from_pairs(pairs: Iterable[tuple[str, str, str]]) -> list[Names]:
    """From rows of a protein, one alias, and where that comes from."""
    found: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    roles: dict[tuple[str, bool], str] = {}
    for protein, alias, source in pairs:
        kind = source, alias.isdecimal()
        role = roles.get(kind) or roles.setdefault(kind, _role(*kind))
        if role != "unused" and " " not in alias:
            found[key(protein).upper()][role].append(f"GI:{alias}" if source == "GI" else alias)
    return [
        Names(
            (protein, *by_role["gene"], *by_role["symbol"], *by_role["id"]),
            tuple(by_role["synonym"]),
            ";".join(dict.fromkeys(by_role["gene"])) if is_accession(protein) and "ENS" not in protein else protein,
            max(by_role["symbol"], key=by_role["symbol"].count, default=""),
        )
        for protein, by_role in found.items()
    ]


def _role(source: str, is_number: bool) -> str:
    if is_number:  # most databases number their entries, and only Entrez's numbers are used as ids
        return "id" if source == "GI" else "gene" if _ENTREZ_SOURCE.search(source) else "unused"
    patterns = {"synonym": _SYNONYM_SOURCE, "symbol": _SYMBOL_SOURCE, "id": _ID_SOURCE}
    return next((role for role, pattern in patterns.items() if pattern.search(source)), "unused")


def _one_gene_each(row: Names) -> Iterator[Names]:
    """A row with several Entrez ids is about an accession that those genes share. Its other ids could be any's."""
    genes = split_names([row.gene])
    if len(genes) > 1 and all(map(str.isdecimal, genes)):
        shared = [name for name in row.official if name not in genes]
        yield from (Names((gene, *shared), row.synonyms, gene) for gene in genes)
    elif row.official:
        yield row
