"""A species' protein sequences, one for each gene."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

AMINO_ACIDS = "ARNDCQEGHILKMFPSTWYV"
_CODES = np.full(256, len(AMINO_ACIDS), np.uint8)
_CODES[list(AMINO_ACIDS.encode())] = range(len(AMINO_ACIDS))


def encode(residues: str) -> NDArray[np.uint8]:
    """Places in ``AMINO_ACIDS``, and 20 for any other letter."""
    return _CODES[np.frombuffer(residues.encode(), np.uint8)]


@dataclass(frozen=True, eq=False, repr=False)
class Proteome:
    """In the order of its file. ``ids`` are the first words of the headers, and ``symbols`` what to call the genes."""

    residues: pa.Array
    ids: pa.Array
    symbols: pa.Array

    def __len__(self) -> int:
        return len(self.residues)

    @cached_property
    def lengths(self) -> NDArray[np.int64]:
        return pc.binary_length(self.residues).to_numpy().astype(np.int64)

    @property
    def starts(self) -> NDArray[np.int64]:
        """Where each gene begins in ``codes``."""
        return self.lengths.cumsum() - self.lengths

    @property
    def codes(self) -> NDArray[np.uint8]:
        """The residues of all genes end to end, as ``encode`` gives them."""
        return encode("".join(self.residues.to_pylist()))

    @cached_property
    def checksum(self) -> str:
        """Of the sequences alone, since nothing else affects an alignment."""
        return hashlib.sha256("\n".join(self.residues.to_pylist()).encode()).hexdigest()[:32]

    @cached_property
    def composition(self) -> NDArray[np.float64]:
        """Each gene's share of each amino acid."""
        cells = np.repeat(np.arange(len(self)) * 21, self.lengths) + self.codes
        return np.bincount(cells, minlength=21 * len(self)).reshape(-1, 21)[:, :20] / self.lengths[:, None]


@dataclass(frozen=True)
class Sequences:
    """A proteome, and for each protein of a dataset its row there, or -1."""

    proteome: Proteome
    rows: NDArray[np.int64]

    def spread(self, by_gene: NDArray[Any], missing: Any = 0) -> NDArray[Any]:
        """Values by the proteome's genes, as values by the dataset's proteins."""
        values = by_gene[self.rows]
        values[self.rows < 0] = missing
        return values


@dataclass(frozen=True, eq=False)
class Reference:
    """Another species. ``y`` has a label for each gene, or -1."""

    name: str
    proteome: Proteome
    y: NDArray[np.int8]

    @cached_property
    def is_labelled(self) -> bool:
        return bool((self.y == 1).any())
