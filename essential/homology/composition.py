"""What a gene's own sequence and its paralogs tell. Values are relative to the proteome where species differ."""

import numpy as np
from numpy.typing import NDArray

from essential.data.proteome import AMINO_ACIDS, Proteome
from essential.homology.hits import Hits

# Kyte and Doolittle's scale, in the order of AMINO_ACIDS, and then for any other letter.
_HYDROPATHY = np.array(
    [1.8, -4.5, -3.5, -3.5, 2.5, -3.5, -3.5, -0.4, -3.2, 4.5, 3.8, -3.9, 1.9, 2.8, -1.6, -0.8, -0.7, -0.9, -1.3, 4.2, 0]
)
_HELIX = 17  # residues that about span a membrane
_GROUPS = {  # amino acids to add, and to subtract
    "AT-rich codons": ("FYMINK", "GARP"),
    "hydrophobic": ("AILMFVW", ""),
    "net charge": ("KR", "DE"),
    "charged": ("KRDE", ""),
}


def own_columns(proteome: Proteome, paralogs: Hits) -> dict[str, NDArray[np.float64]]:
    """Length and paralogs, which are the first four; then composition, and signs of a membrane protein."""
    nearest, n_hits = np.zeros(len(proteome)), np.zeros(len(proteome))
    np.maximum.at(nearest, paralogs.gene, paralogs.similarity)
    n_hits[paralogs.gene] = paralogs.n_hits
    return {
        "length": np.log(proteome.lengths),
        "nearest paralog": nearest,
        "paralogs": np.log1p(n_hits),
        "close paralogs": np.log1p(np.bincount(paralogs.gene, paralogs.similarity > 0.3, len(proteome))),
        **_composition(proteome),
        **_membranes(proteome),
    }


def _composition(proteome: Proteome) -> dict[str, NDArray[np.float64]]:
    """As standard scores, since a species' mean follows its GC content. Foreign genes have unusual ones."""
    shares, usual = proteome.composition, proteome.composition.mean(axis=0)
    columns = dict(zip(AMINO_ACIDS, shares.T, strict=True))
    for name, (plus, minus) in _GROUPS.items():
        columns[name] = shares @ [(letter in plus) - (letter in minus) for letter in AMINO_ACIDS]
    columns["unusual"] = ((shares - usual) ** 2 / np.maximum(usual, 1e-9)).sum(axis=1) * np.sqrt(proteome.lengths)
    return {name: (values - values.mean()) / max(values.std(), 1e-9) for name, values in columns.items()}


def _membranes(proteome: Proteome) -> dict[str, NDArray[np.float64]]:
    """From the mean hydropathy of each stretch that lies within a gene."""
    sums = np.cumsum(_HYDROPATHY[proteome.codes])
    starts, means = proteome.starts, np.zeros(len(sums))
    means[_HELIX:] = (sums[_HELIX:] - sums[:-_HELIX]) / _HELIX  # of the stretch that ends at each residue
    offsets = np.arange(len(sums)) - np.repeat(starts, proteome.lengths)
    means[offsets < _HELIX] = _HYDROPATHY.min()
    return {
        "signal peptide": np.maximum.reduceat(np.where(offsets < 2 * _HELIX, means, _HYDROPATHY.min()), starts),
        "most hydrophobic": np.maximum.reduceat(means, starts),
        "in membranes": np.add.reduceat(means > 1.8, starts) / _HELIX,
    }
