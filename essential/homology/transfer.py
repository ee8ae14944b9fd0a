"""A model that needs no labels of its own organism: boosted trees that correct the vote of a gene's orthologs."""

from collections.abc import Sequence
from dataclasses import dataclass

import lightgbm
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, stats
from scipy.special import logit

from essential.data.proteome import Proteome, Reference
from essential.homology.composition import own_columns
from essential.homology.hits import Hits
from essential.homology.orthologs import Orthologs
from essential.homology.votes import ortholog_columns


def columns_and_vote(
    proteome: Proteome,
    paralogs: Hits,
    orthologs: Orthologs,
    references: Sequence[Reference],
    trust: NDArray[np.float64],
) -> tuple[NDArray[np.float32], NDArray[np.float64]]:
    """The trees' columns, and the log odds of the vote, which the trees only correct."""
    columns = own_columns(proteome, paralogs)
    if not any(reference.is_labelled for reference in references):
        return np.column_stack(list(columns.values())).astype(np.float32), np.full(len(proteome), logit(0.2))
    columns |= ortholog_columns(orthologs, references, trust, paralogs)
    # Species have about as many essential genes whatever their size, so a rank tells more than a share.
    columns["rank"] = np.log(stats.rankdata(-columns["vote 3"]))
    columns["size"] = np.full(len(proteome), np.log(len(proteome)))
    columns["closeness"] = np.full(len(proteome), orthologs.closeness.max())
    columns |= _in_gene_order(columns)
    return np.column_stack(list(columns.values())).astype(np.float32), logit(columns["vote 3"])


def _in_gene_order(columns: dict[str, NDArray[np.float64]]) -> dict[str, NDArray[np.float64]]:
    """Genes of one operon share their fate. A file may not keep their order, so neighbours count as far as they agree.

    Each value is taken less the mean of a long stretch, so that a file sorted by label gives nothing away.
    """
    found = {}
    for name in ("vote 3", "conserved 0"):
        local = columns[name] - ndimage.uniform_filter1d(columns[name], 101)
        agreement = max(local[1:] @ local[:-1] / max(local @ local, 1e-12), 0)
        for reach in (1, 4):
            weights = np.append(near := 1 / np.arange(reach, 0, -1), [0, *near[::-1]])
            found[f"{name} within {reach}"] = agreement * ndimage.convolve1d(
                local, weights / weights.sum(), mode="constant"
            )
    return found


@dataclass(frozen=True)
class Transfer:
    """``trust`` has a weight for each reference that it learnt on, by checksum."""

    trees: lightgbm.Booster
    trust: dict[str, float]

    def trust_in(self, references: Sequence[Reference]) -> NDArray[np.float64]:
        usual = max(self.trust.values())
        return np.array([self.trust.get(reference.proteome.checksum, usual) for reference in references])

    def log_odds(
        self, proteome: Proteome, paralogs: Hits, orthologs: Orthologs, references: Sequence[Reference]
    ) -> NDArray[np.float64]:
        columns, start = columns_and_vote(proteome, paralogs, orthologs, references, self.trust_in(references))
        # Trees that learnt on one labelled reference saw no votes, and have only the first columns.
        return start + self.trees.predict(columns[:, : self.trees.num_feature()], raw_score=True, num_threads=1)
