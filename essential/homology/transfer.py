"""A model that needs no labels of its own organism: it learns on the references, each described by the others."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import lightgbm
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import ndimage, stats
from scipy.sparse import csgraph
from scipy.special import logit
from sklearn.metrics import average_precision_score, roc_auc_score

from dyngraph.io import Archive
from essential.data.proteome import Proteome, Reference
from essential.homology import diamond
from essential.homology.cache import cache_path, kept
from essential.homology.composition import own_columns
from essential.homology.hits import Hits, hits_between, paralogs_of
from essential.homology.orthologs import Orthologs, ortholog_columns, strength_of, weighted_vote

SAME_GENUS_CLOSENESS = 0.96  # or a name with the same first word
N_TRIALS = 8
_TREES = {
    "objective": "binary",
    "learning_rate": 0.08,
    "num_leaves": 48,
    "extra_trees": True,
    "min_data_in_leaf": 100,
    "feature_fraction": 0.4,
    "lambda_l2": 50,
    "max_bin": 63,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbose": -1,
}
_N_TREES = 200
_PLAIN_STEP = 4  # with many references, training keeps one in so many of the genes that no ortholog marks as essential


def inputs_of(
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
        columns, start = inputs_of(proteome, paralogs, orthologs, references, self.trust_in(references))
        return start + self.trees.predict(columns[:, : self.trees.num_feature()], raw_score=True, num_threads=1)


class Panel:
    """Some references, aligned with each other when that is first needed."""

    def __init__(self, references: Sequence[Reference], sensitivity: str) -> None:
        self.references, self._sensitivity = references, sensitivity

    @cached_property
    def _orthologs(self) -> list[Orthologs]:
        proteomes = [reference.proteome for reference in self.references]
        found = hits_between(proteomes, proteomes, self._sensitivity)
        return [Orthologs.of(len(proteome), hits) for proteome, hits in zip(proteomes, found, strict=True)]

    @cached_property
    def _closeness(self) -> NDArray[np.float64]:
        return np.array([orthologs.closeness for orthologs in self._orthologs])

    @cached_property
    def _are_strains(self) -> NDArray[np.bool_]:
        found = np.array([orthologs.is_same_species(self.references) for orthologs in self._orthologs])
        return found | np.eye(len(found), dtype=bool)

    def __getstate__(self) -> dict[str, Any]:
        """Without the alignments, which are large, and which the processes that train have no use for."""
        return {"references": self.references, "_sensitivity": self._sensitivity}

    def _key(self, kind: str, among: Sequence[int]) -> Any:
        chosen = [self.references[at] for at in among]
        return cache_path(
            kind, diamond.version(), self._sensitivity, [(r.name, r.proteome.checksum, r.y.tobytes()) for r in chosen]
        )

    def _described(self, at: int, by: Sequence[int]) -> tuple[Proteome, Hits, Orthologs, list[Reference]]:
        proteome = self.references[at].proteome
        paralogs = paralogs_of(proteome, self._sensitivity)
        return proteome, paralogs, self._orthologs[at].among(by), [self.references[other] for other in by]

    def _others(self, at: int, among: Sequence[int]) -> list[int]:
        return [other for other in among if not self._are_strains[at, other]]

    def model(self, among: Sequence[int]) -> Transfer:
        """Learnt on these references alone."""
        archive = kept(self._key("models", among), lambda: self._learn(among))
        return Transfer(lightgbm.Booster(model_str=archive.arrays["trees"][0].as_py()), archive.header["trust"])

    def _trust(self, among: Sequence[int]) -> NDArray[np.float64]:
        """A screen counts for more if it agrees with the others, and for less if it has near relatives among them."""
        agreement = np.ones(len(self.references))
        labelled = [at for at in among if self.references[at].is_labelled]
        for at in labelled if len(labelled) > 3 else ():
            if others := self._others(at, labelled):
                _, _, orthologs, references = self._described(at, others)
                strength, y = strength_of(orthologs), self.references[at].y
                vote = weighted_vote(orthologs.labels(references), strength, orthologs.closeness**3)
                if len(np.unique(y[known := (y >= 0) & (strength.sum(axis=1) > 0.2 * len(others))])) == 2:
                    agreement[at] = max(stats.pearsonr(vote[known], y[known]).statistic, 0.1) ** 2
        n_alike = (np.minimum(self._closeness[:, among] / self._closeness.diagonal()[:, None], 1) ** 12).sum(axis=1)
        return agreement / np.maximum(n_alike, 1)

    def _learn(self, among: Sequence[int]) -> Archive:
        trust, parts = self._trust(among), []
        labelled = [at for at in among if self.references[at].is_labelled]
        for at in labelled:
            others, y = self._others(at, among), self.references[at].y
            columns, start = inputs_of(*self._described(at, others), trust[others])
            is_plain = (y == 0) & (start < logit(0.08)) & (len(labelled) > 8)
            rows = (y >= 0) & ~(is_plain & (np.arange(len(y)) % _PLAIN_STEP > 0))
            weights = np.where(is_plain, _PLAIN_STEP, 1) * (trust[at] / trust[labelled].mean()) ** 0.5
            parts.append((columns[rows], y[rows], weights[rows], start[rows]))
        width = max(columns.shape[1] for columns, *_ in parts)
        columns, y, weights, start = map(
            np.concatenate, zip(*(p for p in parts if p[0].shape[1] == width), strict=True)
        )
        trees = lightgbm.train(_TREES, lightgbm.Dataset(columns, y, weight=weights, init_score=start), _N_TREES)
        by_checksum = {self.references[at].proteome.checksum: float(trust[at]) for at in among}
        return Archive({"trust": by_checksum}, {"trees": pa.array([trees.model_to_string()])})

    def trials(self) -> list[dict[str, Any]]:
        """How well each labelled reference is predicted when its genus is left out, and how close its nearest other is.

        Strains and species of one genus often share a screen, so they are left out together.
        """
        return kept(self._key("trials", range(len(self.references))), self._try).header["trials"]

    def _try(self) -> Archive:
        logging.getLogger("dyngraph").info("Learning on the references, and testing on those left out")
        words = np.array([re.split(r"[\W_]", reference.name.lower())[0] for reference in self.references])
        are_kin = (self._closeness > SAME_GENUS_CLOSENESS) | self._are_strains | (words[:, None] == words)
        genera = csgraph.connected_components(are_kin, directed=False)[1]
        found = []
        for trial in np.unique(genera % N_TRIALS):
            test, among = (np.flatnonzero((genera % N_TRIALS == trial) == side).tolist() for side in (True, False))
            test = [at for at in test if self.references[at].is_labelled]
            if not (test and any(self.references[at].is_labelled for at in among)):
                continue
            model = self.model(among)
            for at in test:
                reference, scores = self.references[at], model.log_odds(*self._described(at, among))
                y, scores = reference.y[reference.y >= 0], scores[reference.y >= 0]
                row = {"checksum": reference.proteome.checksum, "closeness": self._closeness[at, among].max()}
                found.append(row | {"auc": roc_auc_score(y, scores), "ap": average_precision_score(y, scores)})
        return Archive({"trials": found}, {"none": pa.array([0])})
