"""Alignment by DIAMOND (Buchfink et al., Nature Methods 2021), which is a program of its own."""

import functools
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
from pyarrow import csv

from dyngraph import InputError
from dyngraph.io import whole_file
from essential.data.proteome import Proteome
from essential.homology.cache import cache_path

# A bound on the score rather than on the E-value, so that a pair's hits do not depend on what else is searched.
MIN_BITS = 40


def find_diamond() -> str:
    if (program := shutil.which("diamond")) is None:
        raise InputError(
            "sequences are aligned by the program DIAMOND, which is not on the PATH",
            "install it with 'apt install diamond-aligner', 'brew install diamond' or "
            "'conda install -c bioconda -c conda-forge diamond'",
        )
    return program


def _run(*arguments: object) -> str:
    done = subprocess.run([find_diamond(), *map(str, arguments)], capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise InputError(f"DIAMOND failed with status {done.returncode}: {done.stderr.strip()[-500:]}")
    return done.stdout


@functools.cache
def version() -> str:
    return _run("version").strip()


def _write(path: Path, proteomes: Sequence[Proteome]) -> None:
    """Genes are numbered through all the proteomes, so no text of the user's reaches the program."""
    genes = (residues for proteome in proteomes for residues in proteome.residues.to_pylist())
    path.write_text("".join(f">{number}\n{residues}\n" for number, residues in enumerate(genes)))


def search(
    queries: Sequence[Proteome], targets: Sequence[Proteome], fields: Sequence[str], *options: object
) -> pa.Table:
    """A row for each hit, with the genes' numbers as ``query`` and ``target``, and then DIAMOND's ``fields``."""
    database = cache_path("databases", version(), [target.checksum for target in targets]).with_suffix(".dmnd")
    with tempfile.TemporaryDirectory() as scratch:
        fasta, hits = Path(scratch, "genes.fasta"), Path(scratch, "hits.tsv")
        if not database.exists():
            _write(fasta, targets)
            with whole_file(database) as staged:
                _run("makedb", "--in", fasta, "--db", staged, "--quiet")
        _write(fasta, queries)
        _run(
            *("blastp", "--query", fasta, "--db", database, "--out", hits, "--tmpdir", scratch, "--quiet"),
            *("--ignore-warnings", "--index-chunks", 1, "--min-score", MIN_BITS, *options),
            *("--outfmt", 6, "qseqid", "sseqid", *fields),
        )
        kinds = {"query": pa.int64(), "target": pa.int64()}
        kinds |= {field: pa.string() if field.endswith("gapped") else pa.float32() for field in fields}
        if not hits.stat().st_size:
            return pa.schema(kinds).empty_table()
        layout = csv.ReadOptions(column_names=list(kinds)), csv.ParseOptions(delimiter="\t")
        return csv.read_csv(hits, *layout, csv.ConvertOptions(column_types=kinds))
