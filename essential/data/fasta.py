"""Protein sequences as SGD, UniProt, PomBase, Ensembl and NCBI ship them.

A header gives ids, a name and a description. Those are matched and shown, and never become a feature: many
descriptions say outright that a gene is essential.
"""

import io
import os
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from Bio.SeqIO.FastaIO import SimpleFastaParser
from numpy.typing import NDArray

from dyngraph import InputError
from dyngraph.io import Source
from essential.data.ids import Names, is_accession, split_names
from essential.data.proteome import Proteome, Sequences
from essential.data.sources import is_path

MAX_SEQUENCES = 300_000
_UNIPROT = re.compile(r"(?:sp|tr)\|\S+ ?(?P<text>.*?)(?: OS=.*?)?(?: GN=(?P<symbol>\S+).*)?")
_SGD = re.compile(r'\S+ (?P<symbol>\S+) SGDID:(?P<sgd>\w+)[^"]*"?(?P<text>.*?)"?')
_POMBASE = re.compile(r"(?P<gene>\S+?)(?:\.\d+(?=:pep)(?<=\.\d))?:pep ?(?P<symbol>[^|]*)\|?(?P<text>.*)")
_TAG = re.compile(r"\[(\w+)=([^\]]*)\]|\b(gene|gene_symbol|transcript|locus|wormpep)[:=](\S+)")
_GENE_TAGS = ("geneid", "locus_tag", "gene")  # the surest first
_BACTERIAL_NAME = re.compile(r"[a-z]{3}[A-Z]\d?")
_ISOFORM = re.compile(r",? isoform \S+.*", re.IGNORECASE)
_NO_RESIDUES = str.maketrans("*", "X", "-. \t\r")


@dataclass
class Records:
    """The records of a FASTA file, isoforms and all."""

    name: str
    rows: list[Names]
    ids: list[str]
    residues: list[str]
    notes: list[str]

    def by_protein(self, places: NDArray[np.int64], n_proteins: int) -> Sequences:
        """Of a gene's isoforms the longest stays. So does a record of no sure gene, which is still a paralog."""
        longest: dict[int, int] = {}
        for record, place in enumerate(places.tolist()):
            if len(self.residues[record]) > len(self.residues[longest.setdefault(place, record)]):
                longest[place] = record
        kept = [record for record, place in enumerate(places.tolist()) if place < 0 or longest[place] == record]
        rows, found = np.full(n_proteins, -1), places[kept]
        rows[found[found >= 0]] = np.flatnonzero(found >= 0)
        symbols = [row.symbol or next(filter(is_accession, row.official), row.official[0]) for row in self.rows]
        columns = (pa.array(cells, pa.large_string()).take(kept) for cells in (self.residues, self.ids, symbols))
        return Sequences(Proteome(*columns), rows)


def read_fasta(source: Any) -> Records:
    """From a file, or from a dict or series of sequences by id."""
    if is_path(source):
        name, text = os.fspath(source), b"".join(Source(source).chunks()).decode(errors="replace")
        found = list(SimpleFastaParser(io.StringIO(text, newline=None)))
    elif hasattr(source, "items"):
        name, text = "the sequences", ""
        found = [(str(id), str(getattr(seq, "seq", seq))) for id, seq in source.items()]
    else:
        raise InputError(f"{source!r:.80} is no proteome; give a FASTA file, or a dict of sequences by id")
    if len(found) > MAX_SEQUENCES:
        raise InputError(f"{name} has {len(found):,} sequences, and the limit is {MAX_SEQUENCES:,}; give one species")
    records = [(" ".join(title.split()), body.upper().rstrip("*").translate(_NO_RESIDUES)) for title, body in found]
    records = [(title, body) for title, body in records if body]
    if not records:
        raise InputError(f"{name} has no sequences; in a FASTA file, each follows a line that begins with '>'")
    for title, body in records:
        if not (title and body.isascii() and body.isalpha()):
            line = text.count("\n", 0, text.find(f">{title.split()[0]}" if title else ">\n")) + 1
            odd = next((letter for letter in body if not (letter.isascii() and letter.isalpha())), "")
            problem = f"{title.split()[0]} has {odd!r}, which is no amino acid" if title else "a header has no id"
            raise InputError(f"{name}{f', line {line}' * bool(text)}: {problem}")
    sample = "".join(body[:300] for _, body in records[:: len(records) // 200 + 1])
    if sum(map(sample.count, "ACGTUN")) > 0.9 * len(sample):
        raise InputError(
            f"{name} holds nucleotide sequences, but proteins are needed",
            "give the translated file, such as NCBI's protein.faa, or translate the genes first",
        )
    notes = [f"{name}: left out {len(found) - len(records):,} empty sequences"] * (len(found) > len(records))
    titles, bodies = zip(*records, strict=True)
    return Records(name, list(map(_names, titles)), [title.split()[0] for title in titles], list(bodies), notes)


def _names(header: str) -> Names:
    first, *words = header.split()
    ids = split_names([first]) or (first,)
    if found := _UNIPROT.fullmatch(header):
        return _row(ids, found["symbol"] or ids[0], found["symbol"], found["text"])
    if found := _SGD.fullmatch(header):
        return _row((first, found["sgd"]), first, found["symbol"] * (found["symbol"] != first), found["text"])
    if found := _POMBASE.fullmatch(header):
        return _row((found["gene"], first), found["gene"], found["symbol"], found["text"])
    if tags := {(a or c).lower(): b or d for a, b, c, d in _TAG.findall(header)}:
        gene = next((tags[tag] for tag in _GENE_TAGS if tag in tags), first)
        symbol = tags.get("gene_symbol") or tags.get("locus") or (tags.get("gene") if "[gene=" in header else "")
        text = tags.get("protein") or header.partition("description:")[2].partition(" [Source")[0]
        return _row(
            (first, *filter(None, map(tags.get, (*_GENE_TAGS, "protein_id", "transcript")))), gene, symbol, text
        )
    # Otherwise further ids may follow the first, and NCBI ends the description with the organism.
    others: list[str] = []
    while words and (is_accession(words[0]) or (not others and _is_symbol(*words[:2]))):
        others.append(words.pop(0))
    symbol = "".join(name for name in others if not is_accession(name))
    text = re.sub(r"^MULTISPECIES: | ?\[[^\[\]]*\]$", "", " ".join(words))
    gene = _ISOFORM.sub("", text) if _ISOFORM.search(text) and len(_ISOFORM.sub("", text)) > 3 else first
    return _row((first, *(ids if re.match(r"(gi|ref|gb|emb|dbj)\|", first) else ()), *others), gene, symbol, text)


def _is_symbol(word: str, following: str = "") -> bool:
    return _BACTERIAL_NAME.fullmatch(word) is not None or is_accession(following)


def _row(ids: tuple[str, ...], gene: str, symbol: str | None, text: str) -> Names:
    """The gene is among the ids, so that its isoforms find each other."""
    return Names(tuple(dict.fromkeys(filter(None, (*ids, gene, symbol)))), (), gene, symbol or "", text)
