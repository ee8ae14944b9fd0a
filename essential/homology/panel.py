"""Learning on the references, each described by the others, and testing on those left out."""

import logging
import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import lightgbm
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import stats
from scipy.sparse import csgraph
from scipy.special import logit
from sklearn.metrics import average_precision_score, roc_auc_score

from dyngraph.io import Archive
from essential.data.proteome import Proteome, Reference
from essential.homology import diamond
from essential.homology.cache import cache_path, kept
from essential.homology.hits import Hits, hits_between, paralogs_of
from essential.homology.orthologs import Orthologs
from essential.homology.transfer import Transfer, columns_and_vote
from essential.homology.votes import strength_of, weighted_vote

# Two references are of one genus from the first closeness; or from the second, if their names begin alike.
_SAME_GENUS, _SAME_GENUS_BY_NAME = 0.96, 0.75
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
_TYPICAL_SIZE = 5000
_PLAIN_STEP = 4  # with many references, training keeps one in so many of the genes that no ortholog marks as essential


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
        for at in labelled if len(labelled) > 3 else ():  # among fewer, disagreement does not say who is wrong
            if others := self._others(at, labelled):
                _, _, orthologs, references = self._described(at, others)
                strength, y = strength_of(orthologs), self.references[at].y
                vote = weighted_vote(orthologs.labels(references), strength, orthologs.closeness**3)
                if len(np.unique(y[known := (y >= 0) & (strength.sum(axis=1) > 0.2 * len(others))])) == 2:
                    agreement[at] = max(stats.pearsonr(vote[known], y[known]).statistic, 0.1) ** 2
        # Under this power, a species of the same genus counts as about half a copy, and one of another class as none.
        n_alike = (np.minimum(self._closeness[:, among] / self._closeness.diagonal()[:, None], 1) ** 12).sum(axis=1)
        return agreement / np.maximum(n_alike, 1)

    def _learn(self, among: Sequence[int]) -> Archive:
        trust, parts = self._trust(among), []
        labelled = [at for at in among if self.references[at].is_labelled]
        for at in labelled:
            others, y = self._others(at, among), self.references[at].y
            columns, start = columns_and_vote(*self._described(at, others), trust[others])
            is_plain = (y == 0) & (start < logit(0.08)) & (len(labelled) > 8)
            rows = (y >= 0) & ~(is_plain & (np.arange(len(y)) % _PLAIN_STEP > 0))
            weights = np.where(is_plain, _PLAIN_STEP, 1) * (trust[at] / trust[labelled].mean()) ** 0.5
            weights *= _TYPICAL_SIZE / (y >= 0).sum()  # so that a large proteome does not outweigh the others
            parts.append((columns[rows], y[rows], weights[rows], start[rows]))
        # A reference that no labelled other describes has fewer columns. It serves only if there is nothing else.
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
        return pa.table(kept(self._key("tests", range(len(self.references))), self._try).arrays).to_pylist()

    def _try(self) -> Archive:
        logging.getLogger("dyngraph").info("Learning on the references, and testing on those left out")
        words = np.array([re.split(r"[\W_]", reference.name.lower())[0] for reference in self.references])
        are_kin = self._closeness > np.where(words[:, None] == words, _SAME_GENUS_BY_NAME, _SAME_GENUS)
        genera = csgraph.connected_components(are_kin | self._are_strains, directed=False)[1]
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
                accuracy = roc_auc_score(y, scores), average_precision_score(y, scores)
                found.append((reference.proteome.checksum, self._closeness[at, among].max(), *accuracy))
        names = "checksum", "closeness", "auc", "ap"
        return Archive(arrays={name: [row[at] for row in found] for at, name in enumerate(names)})
