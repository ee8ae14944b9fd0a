"""One model's scores of a dataset, with the metrics and tables that follow from them."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from essential.data.ids import Names
from essential.data.labels import POSITIVE_UNLABELLED, Labels
from essential.evaluation.metrics import TITLES, all_metrics, calibration_error, ranking_metrics
from essential.evaluation.splits import NONE
from essential.features.homology import ortholog_evidence
from essential.inputs.coverage import coverage_aucs
from essential.inputs.dataset import Dataset

DEGREE_BANDS = {"0": (0, 0), "1-2": (1, 2), "3-9": (3, 9), "10-29": (10, 29), "30+": (30, np.inf)}


@dataclass(frozen=True, repr=False)
class Evaluation:
    """One model's results, with an entry for each protein of the dataset.

    Attributes
    ----------
    data
        The dataset.
    y, fold
        The label and the fold in which it was held out; -1 where there is none.
    scores, thresholds
        From the model that held the protein out. One that was never held out gets the mean of all folds' models.
    gives_probabilities
        Whether a score is a probability, rather than only a rank.
    evidence
        From the same models as the scores; see ``Model.evidence``.
    labels
        Those that ``y`` is from, if any.
    with_own_species
        Whether a reference of the organism's own species was allowed to vote.

    Examples
    --------
    >>> import essential as es
    >>> data = es.Dataset.read([("a", "b"), ("b", "c"), ("c", "d")])
    >>> result = es.cross_validate(es.Ranker(data, by="dc"), es.read_labels(["b", "c"], data), folds=2)
    >>> result.metrics["auc"], result.calls.tolist()
    (1.0, [False, True, True, False])
    """

    data: Dataset
    y: NDArray[np.int64]
    fold: NDArray[np.int64]
    scores: NDArray[np.float64]
    thresholds: NDArray[np.float64]
    gives_probabilities: bool
    evidence: dict[str, NDArray[np.float64]] = field(default_factory=dict)
    labels: Labels | None = None
    with_own_species: bool = False

    @property
    def calls(self) -> NDArray[np.bool_]:
        """Which proteins are predicted essential: those whose score reaches their threshold."""
        return self.scores >= self.thresholds

    @property
    def is_positive_unlabelled(self) -> bool:
        """Whether the labels list only hits, so that a 0 means "not known to be essential"."""
        return self.labels is not None and self.labels.positive_unlabelled

    @property
    def known(self) -> NDArray[np.int64]:
        """``y``, without the zeros that only stand for "not a known hit"."""
        return np.where(self.y == 0, NONE, self.y) if self.is_positive_unlabelled else self.y

    @cached_property
    def by_fold(self) -> list[dict[str, float]]:
        """The metrics of each held-out fold."""
        tests = (self.fold == fold for fold in range(self.fold.max() + 1))
        return [all_metrics(self.y[test], self.scores[test], self.calls[test]) for test in tests]

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """Each metric's mean over the folds, its sample sd (as in ``auc_sd``), the folds, and results by degree.

        It is empty if no labels were held out.
        """
        if not self.by_fold:
            return {}
        values = {name: [fold[name] for fold in self.by_fold] for name in TITLES}
        means = {name: float(np.mean(values[name])) for name in TITLES}
        spreads = {
            f"{name}_sd": float(np.std(values[name], ddof=1)) if len(self.by_fold) > 1 else None for name in TITLES
        }
        tested = self.fold >= 0
        more: dict[str, Any] = {"coverage_auc": coverage_aucs(self.data, self.y)}
        if self.is_positive_unlabelled:
            more["positive_unlabelled"] = POSITIVE_UNLABELLED
        elif self.gives_probabilities:
            more["ece"] = calibration_error(self.y[tested], self.scores[tested])
        return means | spreads | more | {"folds": self.by_fold, "by_degree": self._by_degree()}

    def _by_degree(self) -> dict[str, dict[str, float]]:
        """Barely studied proteins are easy negatives, which flatter the overall figure."""
        degrees, bands = self.data.degrees, {}
        is_unseen = (self.fold >= 0) | ((self.y >= 0) & ~self.data.modelled)
        for name, (least, most) in DEGREE_BANDS.items() if len(self.data.edges) else ():
            band = is_unseen & (least <= degrees) & (degrees <= most)
            if len(np.unique(self.y[band])) == 2:
                counts = {"proteins": int(band.sum()), "essential": int(self.y[band].sum())}
                bands[name] = counts | ranking_metrics(self.y[band], self.scores[band])
        return bands

    def main_evidence(self) -> list[str]:
        """For each protein, its orthologs; and the two kinds of evidence that moved its log odds most.

        It is empty text where there is neither. Evidence needs ``explain=True`` and a model that gives it.

        Examples
        --------
        >>> import essential as es
        >>> data = es.Dataset.read([("a", "b"), ("b", "c"), ("c", "d")])
        >>> result = es.cross_validate(es.Ranker(data, by="dc"), es.read_labels(["b", "c"], data), folds=2)
        >>> result.main_evidence()
        ['', '', '', '']
        """
        kinds, effects = list(self.evidence), np.array(list(self.evidence.values())).reshape(-1, len(self.data)).T
        leading = np.argsort(-np.abs(effects), axis=1)[:, :2].tolist()
        orthologs = self.data.computed(ortholog_evidence, self.with_own_species)
        return [
            "; ".join([text] * bool(text) + [f"{kinds[at]} {row[at]:+.1f}" for at in ats if abs(row[at]) >= 0.05])
            for text, ats, row in zip(orthologs, leading, effects.tolist(), strict=True)
        ]

    def names(self) -> tuple[list[str], list[str]]:
        """Each protein's usual name and description: from the aliases, or else from the labels.

        They come as two lists, with empty text where none is known.

        Examples
        --------
        >>> import essential as es
        >>> data = es.Dataset.read([("a", "b"), ("b", "c"), ("c", "d")])
        >>> result = es.cross_validate(es.Ranker(data, by="dc"), es.read_labels(["b", "c"], data), folds=2)
        >>> result.names()[0]
        ['', '', '', '']
        """
        told = self.labels.names if self.labels else {}
        rows = [told.get(protein, Names(())) for protein in self.data.proteins.tolist()]
        return (
            [name or row.symbol for name, row in zip(self.data.names, rows, strict=True)],
            [text or row.description for text, row in zip(self.data.descriptions, rows, strict=True)],
        )

    def predictions(self) -> pa.Table:
        """Every protein, best first, with the columns of predictions.tsv.

        Examples
        --------
        >>> import essential as es
        >>> data = es.Dataset.read([("a", "b"), ("b", "c"), ("c", "d")])
        >>> result = es.cross_validate(es.Ranker(data, by="dc"), es.read_labels(["b", "c"], data), folds=2)
        >>> result.predictions()["protein"].to_pylist()
        ['b', 'c', 'a', 'd']
        """
        return self._predictions

    @cached_property
    def _predictions(self) -> pa.Table:
        order, (names, descriptions) = np.argsort(-self.scores, kind="stable"), self.names()
        columns = {
            "protein": self.data.proteins.tolist(),
            "score": self.scores,
            "rank": np.argsort(order) + 1,
            "predicted": self.calls.astype(np.int8),
            "label": pa.array(self.known, mask=self.known < 0),
            "fold": pa.array(self.fold + 1, mask=self.fold < 0),
            "evidence": pa.array(self.main_evidence(), pa.string()),
            "name": names,
            "description": descriptions,
            "in_network": (self.data.degrees > 0).astype(np.int8),
        }
        if sequences := self.data.sequences:
            columns["sequence_id"] = sequences.proteome.ids.take(pa.array(sequences.rows, mask=sequences.rows < 0))
        return pa.table(columns).take(order)

    def candidates(self) -> pa.Table:
        """The rows of ``predictions`` that are predicted essential, and are unlabelled or labelled otherwise.

        Examples
        --------
        >>> import essential as es
        >>> data = es.Dataset.read([("a", "b"), ("b", "c"), ("c", "d")])
        >>> result = es.cross_validate(es.Ranker(data, by="dc"), es.read_labels(["b", "c"], data), folds=2)
        >>> len(result.candidates())  # both calls are known to be essential
        0
        """
        return self.predictions().filter((self.calls & (self.y != 1))[np.argsort(-self.scores, kind="stable")])

    def __repr__(self) -> str:
        if not self.metrics:
            return f"<Evaluation of {len(self.data):,} proteins, with no held-out labels>"
        return (
            f"<Evaluation over {len(self.by_fold)} folds: AUC {self.metrics['auc']:.3f}, AP {self.metrics['ap']:.3f}>"
        )
