"""Folders of other species' proteomes, each with its labels if it has any."""

import contextlib
import hashlib
import logging
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from dyngraph import InputError
from dyngraph.io import Archive, Source
from essential.data.aliases import read_aliases
from essential.data.fasta import read_fasta
from essential.data.label_files import read_label_file
from essential.data.labels import read_labels
from essential.data.matcher import Matcher
from essential.data.named import REFERENCE_SETS, ReferenceFiles, fetch_references
from essential.data.protein_data import ProteinData
from essential.data.proteome import Proteome, Reference
from essential.homology.cache import cache_path, kept

MAX_REFERENCES = 200  # every pair of them is aligned
_FASTA = re.compile(r"(.+?)\.(faa|fasta|fa|pep)(\.(gz|bz2|xz|zst|zip))?", re.IGNORECASE)
_BESIDE = re.compile(r"(.+?)\.(labels|aliases)\..+", re.IGNORECASE)


def reference_files(given: Any) -> list[ReferenceFiles]:
    """From folders, or the names of the public sets. A folder of such a name comes first."""
    found = []
    for place in [given] if isinstance(given, str | os.PathLike) else given:
        if Path(place).expanduser().is_dir():
            found += _in_folder(Path(place).expanduser())
        elif str(place) in REFERENCE_SETS:
            found += fetch_references(str(place))
        else:
            raise InputError(f"{place} is no folder of references, nor one of {' and '.join(REFERENCE_SETS)}")
    if len(found) > MAX_REFERENCES:
        raise InputError(
            f"there are {len(found):,} references, and the limit is {MAX_REFERENCES}; keep one of each genus"
        )
    return found


def _in_folder(folder: Path) -> list[ReferenceFiles]:
    files: dict[str, dict[str, Path]] = {}
    for path in sorted(folder.glob("[!.]*")):
        if found := _BESIDE.fullmatch(path.name) or _FASTA.fullmatch(path.name):
            role = found[2].lower() if found.re is _BESIDE else "fasta"
            if (other := files.setdefault(found[1], {}).setdefault(role, path)) != path:
                raise InputError(f"{folder} has both {other.name} and {path.name}; keep one")
    for name, roles in files.items():
        if "fasta" not in roles:
            raise InputError(f"{next(iter(roles.values()))} has no proteome {name}.faa or {name}.fasta beside it")
    if not files:
        raise InputError(f"{folder} has no references; each is a file NAME.faa or NAME.fasta, with NAME.labels.tsv")
    return [ReferenceFiles(name, **roles) for name, roles in files.items()]


def read_references(given: Any) -> list[Reference]:
    """A proteome that is given twice counts once."""
    references: dict[str, Reference] = {}
    for files in reference_files(given):
        checksums = [path and _checksum(path) for path in files[1:]]
        arrays = kept(cache_path("references", checksums), lambda files=files: _parsed(files)).arrays  # type: ignore[misc]
        proteome = Proteome(arrays["residues"], arrays["ids"], arrays["symbols"])
        reference = Reference(files.name, proteome, arrays["y"].to_numpy())
        if proteome.checksum not in references or not references[proteome.checksum].is_labelled:
            references[proteome.checksum] = reference
    return sorted(references.values(), key=lambda reference: reference.proteome.checksum)


def _checksum(path: Path) -> str:
    with Source(path).open() as file:
        return hashlib.sha256(file.read()).hexdigest()


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """The notes on the labels of dozens of references would bury those on the user's own inputs."""

    def drop(record: logging.LogRecord) -> bool:
        return False

    logging.getLogger("dyngraph").addFilter(drop)
    try:
        yield
    finally:
        logging.getLogger("dyngraph").removeFilter(drop)


def _parsed(files: ReferenceFiles) -> Archive:
    records = read_fasta(files.fasta)
    aliases = [records.rows, read_aliases(files.aliases) if files.aliases else []]
    matcher = Matcher.of_proteome(records.rows, aliases)
    if files.labels and (lent := read_label_file(files.labels, None).aliases):
        matcher = Matcher(matcher.proteins, [*aliases, lent], "proteome")
    sequences = records.by_protein(matcher.find_all(records.rows), len(matcher.proteins))
    y, proteome = np.full(len(sequences.proteome), -1, np.int8), sequences.proteome
    if files.labels:
        data = ProteinData(
            files.name, np.array(matcher.proteins), np.zeros((0, 2), np.int64), matcher, sequences=sequences
        )
        try:
            with _quietly():
                y[sequences.rows[data.has_sequence]] = read_labels(files.labels, data).by_place(data)[data.has_sequence]
        except InputError as error:  # its advice names options that are about the user's own labels
            raise InputError(
                f"the reference {files.name}: {error.problem.partition('. If they')[0]}",
                f"its labels must be a list or a table of calls, and {files.name}.aliases.tsv can join other ids",
            ) from None
    counts = f"{(y == 1).sum():,} essential, {(y == 0).sum():,} non-essential" if files.labels else "no labels"
    logging.getLogger("dyngraph").info(f"Reference {files.name}: {len(proteome):,} proteins; {counts}")
    return Archive(arrays={"residues": proteome.residues, "ids": proteome.ids, "symbols": proteome.symbols, "y": y})
