"""Tables of numbers by protein: expression series, GEO series matrices, and any other features."""

import itertools
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dyngraph import InputError, mean_by_id
from dyngraph.errors import option
from dyngraph.io import MISSING, PathLike, Table, is_number, open_table, plain_name, to_numbers
from essential.data.id_columns import id_columns, names_ids, names_in
from essential.data.ids import Names, key
from essential.data.sources import open_input

# Counting programs put these beside the samples. They are numbers, but not measurements of expression.
_ABOUT_THE_GENE = re.compile(
    r"(gene|transcript|exon|feature|effective|eff)?(start|end|stop|length|len|width)(bp|position)?"
    r"|chr(om(osome)?)?|seqnames?|strand|gc(content)?"
)
# HTSeq ends its table with rows of totals, and STAR begins its own with them.
_TOTALS = re.compile(r"__|N_(unmapped|multimapping|noFeature|ambiguous)$|(?i:total)$")


@dataclass
class Measurements:
    name: str
    rows: list[Names]
    columns: list[str]
    values: NDArray[np.float64]  # NaN where missing
    notes: list[str]
    is_by_probe: bool

    @property
    def hint(self) -> str:
        """What to do if the rows match no proteins."""
        return f"Its rows are probes; add {option('probes')} with the platform's table" * self.is_by_probe


def _take_header(table: Table) -> None:
    numeric = [at for at in table.numeric_columns() if at > 0]
    first = table.head[0] if table.head else []

    def is_header(row: list[str]) -> bool:
        cells = [row[at] for at in numeric if at < len(row)]
        # One word in a first row of numbers is damage, to be reported; not a name.
        n_words = sum(not is_number(cell) and cell.lower() not in MISSING for cell in cells)
        if not row[0] or names_ids(row[0]) or 2 * n_words >= max(len(cells), 1):
            return True
        times = [float(cell) for cell in cells if re.fullmatch(r"\d+(\.5)?", cell)]  # 0, 10, 20, ... above fractions
        has_fractions = any(not cell.isdigit() for other in table.head[1:4] for cell in other[1:])
        return row is first and len(cells) == len(times) > 2 and times == sorted(set(times)) and has_fractions

    table.take_header(is_header)


def _kinds_of_columns(table: Table) -> tuple[list[int], list[int]]:
    """Those with ids, and those with values."""
    titles, numeric = table.header or [""] * table.width, table.numeric_columns()
    # A sample with no values at all still holds its place in time. A trailing separator makes no column.
    numeric += [
        at
        for at in range(1, table.width)
        if all(cell.lower() in MISSING for cell in table.sample(at)) and any([titles[at], *table.sample(at)])
    ]
    ids = [at for at, title in enumerate(titles) if names_ids(title)]
    if 0 not in numeric or not ids or 0 in ids:
        ids = sorted({0, *ids})
    elif not titles[0]:  # row numbers, as pandas and R write them
        numeric.remove(0)
    return ids, sorted(set(numeric) - set(ids))


def read_measurements(
    source: Any, name: str, columns: str | Sequence[str | int] | None = None, *, are_samples: bool = False
) -> Measurements:
    """``columns`` chooses and orders the columns of values: by name, or by number from 1, as in ``"1-12,25-36"``.

    If the values ``are_samples``, a gene's position and length are not among them.
    """
    table = open_input(source, name, comments="#%!")
    _take_header(table)
    header = table.header or []
    official, holds_values = _kinds_of_columns(table)
    if not holds_values:
        start = (table.head or [header])[0][:6]
        raise InputError(f"{table.name} needs ids in its first column and numbers beside them, but begins {start}")
    names = [header[at] if header else str(number) for number, at in enumerate(holds_values, 1)]
    titles = next((row[1:] for row in table.preamble() if row[0] == "!Sample_title"), [])
    samples = [
        at for at, title in enumerate(names) if not (are_samples and _ABOUT_THE_GENE.fullmatch(plain_name(title)))
    ]
    chosen = samples if columns is None else _choose(columns, [names, titles], table.name)
    if not samples or (wrong := [names[at] for at in chosen if at not in samples]):
        advice = f"; its samples are the columns {samples[0] + 1} to {samples[-1] + 1}" if samples else ""
        raise InputError(f"{table.name}: the columns {wrong if samples else names} are no samples{advice}")

    taken = {*official, *(holds_values[at] for at in samples)}
    others = [at for at in range(table.width) if at not in taken and any(table.sample(at))]
    ignored = [header[at] if header else f"number {at + 1}" for at in others]
    notes = table.notes + [f"{table.name}: left out the columns {ignored}, which hold no measurements"] * bool(ignored)
    block = table.read()
    values = to_numbers(block, [holds_values[at] for at in chosen], "a value", missing_ok=True)
    rows = names_in(block, id_columns(table, official, all_are_ids=True))
    keep = np.array([not (row.official and _TOTALS.match(row.official[0])) for row in rows])
    rows, is_by_probe = list(itertools.compress(rows, keep)), table.find("idref") == 0
    return Measurements(table.name, rows, [names[at] for at in chosen], values[keep], notes, is_by_probe)


def _choose(columns: str | Sequence[str | int], namings: list[list[str]], file: str) -> list[int]:
    chosen: list[int] = []
    count = len(namings[0])
    for word in (str(word).strip() for word in (columns.split(",") if isinstance(columns, str) else columns)):
        named = [at for names in namings for at, name in enumerate(names) if key(name) == key(word)]
        span = re.fullmatch(r"(\d+)(?:-(\d+))?", word)
        if named:
            chosen += dict.fromkeys(named)
        elif span and 1 <= int(span[1]) <= int(span[2] or span[1]) <= count:
            chosen += range(int(span[1]) - 1, int(span[2] or span[1]))
        else:
            raise InputError(
                f"{file} has no column {word!r}; give numbers from 1 to {count}, or names such as {namings[0][:4]}"
            )
    if len(set(chosen)) < len(chosen):
        raise InputError(f"the choice {columns!r} takes a column of {file} twice")
    return chosen


def probes_to_genes(measurements: Measurements, path: PathLike) -> None:
    """Rename rows by a GEO platform table or a two-column map. A probe for no gene, or for several, is dropped."""
    table = open_table(path, comments="#!^")
    table.take_header(lambda row: names_ids(row[0]))
    usual = ("orf", "platformorf", "genesymbol", "symbol", "geneid", "entrezgeneid")
    header = [plain_name(name) for name in table.header or []]
    columns = [1] if table.width <= 2 else [header.index(name) for name in usual if name in header]
    if not columns:
        raise InputError(f"{table.name} needs two columns (probe, gene), or one called Gene symbol, Gene ID or ORF")
    block = table.read([0, *columns], ragged=table.width > 2)
    genes: dict[str, set[Names]] = {}
    for probe, *cells in zip(*(column.to_pylist() for column in block.columns), strict=True):
        names = tuple(cell for cell in cells if cell.lower() not in (*MISSING, "---"))
        if names and not any("///" in name for name in names):
            genes.setdefault(key(probe), set()).add(Names(names))
    found = [genes.get(key(row.official[0]), set()) if row.official else set() for row in measurements.rows]
    keep = np.array([len(names) == 1 for names in found])
    if not keep.any():
        raise InputError(
            f"{table.name} names a gene for no row of {measurements.name}: it has probes such as {list(genes)[:3]}, "
            f"and the rows are {[name for row in measurements.rows[:3] for name in row.official]}"
        )
    measurements.rows = [min(names) for names in itertools.compress(found, keep)]
    measurements.values, measurements.is_by_probe = measurements.values[keep], False
    if n_dropped := (~keep).sum():
        measurements.notes.append(f"{measurements.name}: left out {n_dropped:,} probes with no one gene")


def mean_of_replicates(series: Measurements, replicates: int) -> NDArray[np.float64]:
    if replicates < 1 or len(series.columns) % replicates:
        raise InputError(
            f"the {len(series.columns)} columns of {series.name} do not make groups of {replicates} replicates"
        )
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of a group that is all missing
        return np.nanmean(series.values.reshape(len(series.values), -1, replicates), axis=2)


def mean_by_protein(places: NDArray[np.int64], values: NDArray[np.float64], n_proteins: int) -> NDArray[np.float64]:
    means = np.full((n_proteins, values.shape[1]), np.nan)
    found, rows = mean_by_id(places[places >= 0], values[places >= 0])
    means[found.to_numpy()] = rows
    return means
