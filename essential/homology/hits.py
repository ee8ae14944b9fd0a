"""Each gene's best hit in another proteome, and its paralogs in its own. They are kept on disk, pair by pair."""

import itertools
import logging
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dyngraph.io import Archive
from essential.data.proteome import Proteome
from essential.homology import diamond
from essential.homology.cache import cache_path, read_kept

_BITS_PER_RESIDUE = 2.0  # about what a protein scores against itself
_MOST_PARALOGS = 30
_GENES_PER_RUN = 35_000  # more would be a little faster, but show no progress, and lose more to an interruption
_FEW_REFERENCES = 8


class Hits(NamedTuple):
    """A row for each hit that is kept, sorted by ``gene`` and then best first."""

    gene: NDArray[np.int32]
    target: NDArray[np.int32]
    similarity: NDArray[np.float32]  # the score, as a share of what the longer of the two would score against itself
    identity: NDArray[np.float32]  # in percent, over the aligned part
    n_hits: NDArray[np.int32]  # all that the gene has in that proteome
    is_reciprocal: NDArray[np.bool_]  # whether the gene is the target's best hit too


def sensitivity_for(n_references: int) -> str:
    """Many references make up for the distant homologs that a quicker search misses, and few do not."""
    return "--very-sensitive" if n_references <= _FEW_REFERENCES else "--mid-sensitive"


def _path(query: Proteome, target: Proteome | None, sensitivity: str) -> Path:
    return cache_path("hits", diamond.version(), sensitivity, query.checksum, target and target.checksum)


def hits_between(queries: Sequence[Proteome], targets: Sequence[Proteome], sensitivity: str) -> list[list[Hits]]:
    """By query and target. Only the pairs that are not yet on disk are aligned."""
    found = [[_kept(query, target, sensitivity) for target in targets] for query in queries]
    waiting = defaultdict(list)
    for query, row in zip(queries, found, strict=True):
        if lacking := tuple(target for target, hits in zip(targets, row, strict=True) if hits is None):
            waiting[lacking].append(query)
    runs = [(batch, lacking) for lacking, group in waiting.items() for batch in _batches(group)]
    started = time.monotonic()
    for done, (batch, lacking) in enumerate(runs):
        left = f"; about {(time.monotonic() - started) / done * (len(runs) - done) / 60:.0f} min left" if done else ""
        logging.getLogger("dyngraph").info(
            f"Aligning {sum(map(len, batch)):,} proteins against {sum(map(len, lacking)):,}"
            + f", part {done + 1} of {len(runs)}{left}" * (len(runs) > 1)
        )
        _align(batch, lacking, sensitivity)
    return [
        [hits or _read(query, target, sensitivity) for target, hits in zip(targets, row, strict=True)]
        for query, row in zip(queries, found, strict=True)
    ]


def paralogs_of(proteome: Proteome, sensitivity: str) -> Hits:
    if (hits := _kept(proteome, None, sensitivity)) is None:
        logging.getLogger("dyngraph").info(f"Aligning {len(proteome):,} proteins against each other")
        _align([proteome], [proteome], sensitivity)
    return hits or _read(proteome, None, sensitivity)


def _kept(query: Proteome, target: Proteome | None, sensitivity: str) -> Hits | None:
    archive = read_kept(_path(query, target, sensitivity))
    if archive is None:
        return None
    return Hits(*(archive.arrays[name].to_numpy(zero_copy_only=False) for name in Hits._fields))


def _read(query: Proteome, target: Proteome | None, sensitivity: str) -> Hits:
    hits = _kept(query, target, sensitivity)
    assert hits is not None
    return hits


def _batches(proteomes: list[Proteome]) -> list[list[Proteome]]:
    numbers = (np.cumsum([len(proteome) for proteome in proteomes]) - 1) // _GENES_PER_RUN
    return [[proteomes[at] for at in np.flatnonzero(numbers == number)] for number in np.unique(numbers)]


def _align(queries: Sequence[Proteome], targets: Sequence[Proteome], sensitivity: str) -> None:
    """One search serves all pairs of proteomes. Its hits are then sorted by pair, and each pair's go to the cache."""
    table = diamond.search(queries, targets, ["bitscore", "pident"], sensitivity, "--max-target-seqs", 0)
    genes, others, bits, identity = (column.to_numpy() for column in table.columns)
    query_starts, target_starts = (np.cumsum([0, *map(len, side)]) for side in (queries, targets))
    query_of_hit = query_starts.searchsorted(genes, "right") - 1
    pairs = query_of_hit * len(targets) + target_starts.searchsorted(others, "right") - 1
    order = np.lexsort([others, -bits, genes, pairs])
    ends = pairs[order].searchsorted(np.arange(1, len(queries) * len(targets)))
    for (q, t), rows in zip(
        itertools.product(range(len(queries)), range(len(targets))), np.split(order, ends), strict=True
    ):
        query, target = queries[q], targets[t]
        found = genes[rows] - query_starts[q], others[rows] - target_starts[t], bits[rows], identity[rows]
        _write(_best(query, target, 1, *found), _path(query, target, sensitivity))
        if query.checksum == target.checksum:
            apart = (column[found[0] != found[1]] for column in found)
            _write(_best(query, query, _MOST_PARALOGS, *apart), _path(query, None, sensitivity))


def _best(query: Proteome, target: Proteome, most: int, *columns: NDArray) -> Hits:
    genes, others, bits, identity = columns
    best_of_target = np.zeros(len(target), np.float32)
    np.maximum.at(best_of_target, others, bits)
    kept = np.arange(len(genes)) - genes.searchsorted(genes) < most
    similarity = bits / (_BITS_PER_RESIDUE * np.maximum(query.lengths[genes], target.lengths[others]))
    return Hits(
        genes[kept].astype(np.int32),
        others[kept].astype(np.int32),
        np.minimum(similarity[kept], 1).astype(np.float32),
        identity[kept],
        np.bincount(genes)[genes[kept]].astype(np.int32),
        (bits >= best_of_target[others])[kept],
    )


def _write(hits: Hits, path: Path) -> None:
    Archive(arrays=hits._asdict()).write(path)
