"""A proteome's best hits in each reference."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from essential.data.proteome import Reference
from essential.homology.hits import Hits

type Matrix = NDArray[np.float32]

# The median identity of orthologs, in percent, from which two proteomes are of one species. Strains have 98 or more,
# and the closest two species of the public bacteria have 95.
SAME_SPECIES_IDENTITY = 96
PARALOG_SIMILARITY = 0.1  # below it, two proteins mostly share just a domain
_N_CORE = 200


@dataclass(frozen=True)
class Orthologs:
    """Matrices by gene and reference. Where a gene has no hit, ``target`` is -1 and the others are 0."""

    target: NDArray[np.int32]
    similarity: Matrix
    identity: Matrix
    n_hits: NDArray[np.int32]
    is_reciprocal: NDArray[np.bool_]

    @classmethod
    def of(cls, n_genes: int, by_reference: Sequence[Hits]) -> Orthologs:
        matrices = []
        for name in Hits._fields[1:]:
            kind = getattr(by_reference[0], name).dtype
            matrices.append(matrix := np.full((n_genes, len(by_reference)), -(name == "target"), kind))
            for at, hits in enumerate(by_reference):
                matrix[hits.gene, at] = getattr(hits, name)
        return cls(*matrices)

    def among(self, kept: Sequence[int] | NDArray[np.int64]) -> Orthologs:
        return Orthologs(*(getattr(self, name)[:, kept] for name in Hits._fields[1:]))

    @cached_property
    def closeness(self) -> NDArray[np.float64]:
        """To each reference: the mean similarity of the best-kept orthologs, which genome size does not affect."""
        n_core = min(_N_CORE, len(self.target) // 4 + 1)
        return np.sort(self.similarity * self.is_reciprocal, axis=0)[-n_core:].mean(axis=0).astype(np.float64)

    def is_same_species(self, references: Sequence[Reference]) -> NDArray[np.bool_]:
        """For each reference: whether a third of the smaller proteome has orthologs, and they are all but identical."""
        found = []
        for at, reference in enumerate(references):
            identities = self.identity[self.is_reciprocal[:, at], at]
            are_many = 3 * len(identities) >= min(len(self.target), len(reference.proteome))
            found.append(are_many and np.median(identities) >= SAME_SPECIES_IDENTITY)
        return np.array(found, bool)

    def labels(self, references: Sequence[Reference]) -> NDArray[np.int8]:
        """That of each best hit, or -1."""
        columns = [np.append(reference.y, -1)[self.target[:, at]] for at, reference in enumerate(references)]
        return np.column_stack(columns).astype(np.int8)
