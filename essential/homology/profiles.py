"""A position-specific scoring matrix for each gene, from its alignments to paralogs and to other species."""

import logging
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from Bio.Align import substitution_matrices
from numpy.typing import NDArray

from dyngraph.io import Archive
from essential.data.proteome import AMINO_ACIDS, Proteome, encode
from essential.homology import diamond
from essential.homology.cache import cache_path, kept

_MOST_ALIGNED = 25
_PSEUDOCOUNTS = 5
_HITS_AT_ONCE = 10_000


def profiles(proteome: Proteome, others: Sequence[Proteome], sensitivity: str) -> NDArray[np.int8]:
    """A row for each residue, genes end to end, and a column for each amino acid: its log odds in quarter bits."""
    path = cache_path("profiles", diamond.version(), sensitivity, [each.checksum for each in (proteome, *others)])
    archive = kept(path, lambda: Archive(arrays={"scores": _scores(_counts(proteome, others, sensitivity)).ravel()}))
    return archive.arrays["scores"].to_numpy().reshape(-1, len(AMINO_ACIDS))


def _counts(proteome: Proteome, others: Sequence[Proteome], sensitivity: str) -> NDArray[np.float32]:
    """How often each amino acid stands at each residue, in the gene itself and in its homologs."""
    logging.getLogger("dyngraph").info(f"Aligning {len(proteome):,} proteins for their profiles")
    fields = "qstart", "qseq_gapped", "sseq_gapped"
    hits = diamond.search([proteome], [proteome, *others], fields, sensitivity, "--max-target-seqs", _MOST_ALIGNED)
    own, starts = proteome.codes, proteome.starts
    counts = np.zeros((len(own), len(AMINO_ACIDS) + 1), np.float32)
    counts[np.arange(len(own)), own] = 1
    for part in hits.filter(pc.field("query") != pc.field("target")).to_batches(_HITS_AT_ONCE):
        np.add.at(counts, _aligned(part, starts), 1)
    return counts[:, :-1]


def _aligned(hits: pa.RecordBatch, starts: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
    """Each residue of the query in these alignments, and the amino acid opposite it."""
    ours, theirs = ("".join(hits[name].to_pylist()) for name in ("qseq_gapped", "sseq_gapped"))
    lengths = (
        pc.subtract(pc.binary_length(hits["qseq_gapped"]), pc.count_substring(hits["qseq_gapped"], "-"))
    ).to_numpy()
    firsts = starts[hits["query"].to_numpy()] + hits["qstart"].to_numpy().astype(np.int64) - 1
    residues = np.arange(lengths.sum()) + np.repeat(firsts - (np.cumsum(lengths) - lengths), lengths)
    return residues, encode(theirs)[np.frombuffer(ours.encode(), np.uint8) != ord("-")]


def _scores(counts: NDArray[np.float32]) -> NDArray[np.int8]:
    """With pseudocounts from BLOSUM62, as PSI-BLAST has. A gene with no homolog gets that matrix's own rows."""
    blosum = substitution_matrices.load("BLOSUM62")
    background = (counts.sum(axis=0) + 1) / (counts.sum() + len(AMINO_ACIDS))
    replacing = background * np.array([[2 ** (blosum[a][b] / 2) for b in AMINO_ACIDS] for a in AMINO_ACIDS], np.float32)
    replacing /= replacing.sum(axis=1, keepdims=True)
    depth = counts.sum(axis=1, keepdims=True)
    shares = np.where(depth > 0, counts / np.maximum(depth, 1), background)
    n_homologs = np.maximum(depth - 1, 0)
    mixed = (n_homologs * shares + _PSEUDOCOUNTS * shares @ replacing) / (n_homologs + _PSEUDOCOUNTS)
    return np.round(4 * np.log2(mixed / background)).astype(np.int8)
