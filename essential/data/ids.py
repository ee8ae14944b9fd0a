"""What an id is: the spellings that count as one id, and the ids that a cell holds."""

import functools
import re
from collections.abc import Iterable
from typing import NamedTuple

from dyngraph.io import MISSING

_UNIPROT = r"(?:[OPQ]\d[A-Z\d]{3}\d|[A-NR-Z]\d(?:[A-Z][A-Z\d]{2}\d){1,2})"
_PART_OF_PROTEIN = re.compile(rf"({_UNIPROT})-(?:\d+|PRO_\d+)", re.IGNORECASE)
_VERSIONED = re.compile(r"(ENS[A-Z]+\d{6,}|[ANWXY][MPR]_\d{5,}|\d+(?=\.0$))\.\d+(?:_PAR_Y)?", re.IGNORECASE)
_STRING_PREFIX = re.compile(r"^\d{4,}\.(?=[A-Za-z])")
_ACCESSION = re.compile(rf"{_UNIPROT}(-\w+)?|([ANWXY]P_\d+|(\d+\.)?ENS[A-Z]*P\d+)(\.\d+)?", re.IGNORECASE)
_SYMBOL_AND_NUMBER = re.compile(r"(\S*) ?(?<!\S)\((\d+)\)")  # as DepMap writes a gene; a space may part the two
_FASTA_ID = re.compile(r"(?:gi\|(\d+)\|)?(?:ref|gb|emb|dbj|sp|tr)\|([^|]+)\|([^|]*)")

# The gene families that spreadsheets take for a month, by that month's number.
_FAMILIES = {2: ["FEB"], 3: ["MARCH", "MARCHF", "MARC", "MTARC"], 4: ["APR"], 9: ["SEPT", "SEPTIN", "SEP"]}
_FAMILIES |= {10: ["OCT"], 11: ["NOV"], 12: ["DEC", "DELEC"]}
_MONTHS = {stems[0][:3].lower(): str(number) for number, stems in _FAMILIES.items()}
_DATES = [
    re.compile(pattern)
    for pattern in (
        r"(?P<day>\d\d?)[-. ]+(?P<month>[a-z]{3})t?\.?(?:[-. ]\d{2,4})?",
        r"(?P<month>[a-z]{3})[-. ]+(?P<day>\d\d?)",
        r"\d{4}-(?P<month>\d\d)-(?P<day>\d\d)(?:[ t]00:00:00\S*)?",
        r"(?P<day>\d\d?)[/.](?P<month>\d\d?)[/.]\d{2,4}",
        r"(?P<month>\d\d?)/(?P<day>\d\d?)/\d{2,4}",
    )
]


class Names(NamedTuple):
    """What one row of a file calls a protein. Genes often share a synonym, and rarely an official id."""

    official: tuple[str, ...]
    synonyms: tuple[str, ...] = ()
    gene: str = ""  # rows of one file that differ in this are about different genes
    symbol: str = ""  # the usual name, which is shown and never matched
    description: str = ""


def whole_protein(name: str) -> str:
    """The accession of the protein whose isoform or chain this is; any other name as it is."""
    return found[1] if "-" in name and (found := _PART_OF_PROTEIN.fullmatch(name)) else name


@functools.lru_cache(1 << 18)
def key(name: str) -> str:
    """One for all spellings of an id: any letter case, version or isoform, STRING's prefix, and 7157.0 for 7157."""
    name = whole_protein(_STRING_PREFIX.sub("", name.strip()))
    return (found[1] if (found := _VERSIONED.fullmatch(name)) else name).casefold()


def is_accession(name: str) -> bool:
    """Whether this names a protein's sequence, which twin genes may share, and of which a gene may have many."""
    return _ACCESSION.fullmatch(name) is not None


def shape(name: str) -> str:
    """What the ids of one kind have in common, namely their runs of letters and digits, and their length."""
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", name)) + str(len(name) * (not name.isdigit()))


def split_names(cells: Iterable[str], separators: str = r"\||///|;") -> tuple[str, ...]:
    names: list[str] = []
    for cell in cells:
        if found := _FASTA_ID.fullmatch(cell):
            names += [found[2], found[3], f"GI:{found[1]}" if found[1] else ""]
        elif found := _SYMBOL_AND_NUMBER.fullmatch(cell):
            names += found.groups()
        else:
            names += (part.strip() for part in re.split(separators, cell))
    return tuple(name for name in names if name.lower() not in MISSING)


def symbols_of_date(name: str) -> list[str]:
    """The gene symbols that a spreadsheet would have turned into this text.

    Examples
    --------
    >>> symbols_of_date("2-Sep"), symbols_of_date("CDC28")
    (['SEPT2', 'SEPTIN2', 'SEP2'], [])
    """
    dates = filter(None, (pattern.fullmatch(name.lower()) for pattern in _DATES))
    months = ((_MONTHS.get(date["month"], date["month"]), int(date["day"])) for date in dates)
    return [f"{stem}{day}" for month, day in months if month.isdigit() for stem in _FAMILIES.get(int(month), [])]
