"""``essential predict`` on bacterial proteomes against the 48 references, from an empty cache on."""

import gzip
import os
import sys
import tempfile
from pathlib import Path

from benchmarks.common import DATA, command_time, print_header, print_row


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.environ["DYNGRAPH_CACHE"] = f"{folder}/cache"

        def seconds(proteome):
            options = "--sequences", proteome, "--references", DATA / "bacteria", "--out", f"{folder}/out"
            return f"{command_time(Path(sys.executable).with_name('essential'), 'predict', *options, repeats=1):.0f}"

        def reordered(name):
            """With its records reversed, a reference is a proteome that the cache has never seen."""
            records = gzip.decompress((DATA / "bacteria" / f"{name}.faa.gz").read_bytes())[1:].rstrip().split(b"\n>")
            (path := Path(folder, f"{name}.faa")).write_bytes(b">" + b"\n>".join(reversed(records)))
            return path

        print_header("Proteome", "Seconds")
        print_row("The first, which prepares the references", seconds(reordered("Streptococcus_mutans")))
        print_row("S. aureus, 2,767 proteins", seconds(reordered("Staphylococcus_aureus")))
        print_row("E. coli, 4,240 proteins", seconds(DATA / "ecoli/proteins.fasta.gz"))
        print_row("C. basilensis, 7,475 proteins, the largest", seconds(reordered("Cupriavidus_basilensis")))
        print_row("E. coli again", seconds(DATA / "ecoli/proteins.fasta.gz"))
        size = sum(path.stat().st_size for path in Path(folder, "cache").rglob("*"))
        print(f"\nThe cache then takes {size / 1e6:.0f} MB.")
