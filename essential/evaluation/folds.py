"""Cross-validation. A labelled protein is only ever scored by a model that did not see its label."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dyngraph import InputError
from essential.data.ids import Names
from essential.data.labels import POSITIVE_UNLABELLED, Labels
from essential.evaluation.fitting import fit_each
from essential.evaluation.metrics import TITLES, all_metrics, calibration_error, ranking_metrics
from essential.evaluation.splits import NONE, assign_folds, group_numbers, grouped_folds
from essential.features.homology import ortholog_evidence
from essential.inputs.coverage import coverage_aucs, refuse_leaky_coverage
from essential.inputs.dataset import Dataset
from essential.models.base import Model
from essential.models.fitted import Fitted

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


def evaluate(
    models: Mapping[str, Model],
    labels: Labels,
    *,
    folds: int | Mapping[str, int] = 5,
    split: Literal["random", "grouped"] = "random",
    groups: Any = None,
    explain: bool = False,
    holdout: float | None = None,
    seed: int = 0,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Callable[[int], object] | None = None,
) -> dict[str, Evaluation]:
    """Fit a clone of each model for each of the same stratified folds.

    Parameters
    ----------
    models
        By name. They must share one dataset.
    labels
        What ``read_labels`` gave.
    folds
        How many; or for each labelled protein its fold, from 0.
    split, groups
        "grouped" keeps in one fold the members of each of ``groups``, by default the network's Leiden communities;
        and with sequences, each family of paralogs.
    explain
        Also work out each protein's evidence.
    holdout
        Instead of folds, hold out this share once, as both papers do.
    seed
        Sets the folds.
    jobs
        How many fits run at once; -1 for one on each core. It changes no result. They run in threads if each model is
        an ``Ensemble``, a ``Ranker`` or ``FromOrthologs``, and otherwise in processes.
    scheduler
        The address of a Dask scheduler, whose workers then do the fitting.
    progress
        Called with 1 after each fit.

    Returns
    -------
    dict
        An ``Evaluation`` for each name.

    Raises
    ------
    InputError
        If a class has too few proteins for the folds, or an input covers little but one class.

    Examples
    --------
    >>> import essential as es
    >>> data = es.Dataset.read([("a", "b"), ("b", "c"), ("c", "d")])
    >>> models = {name: es.make_model(name, data) for name in ("dc", "nc")}
    >>> es.evaluate(models, es.read_labels(["b", "c"], data), folds=2)["dc"].metrics["auc"]
    1.0
    """
    data = next(iter(models.values())).data
    if any(model.data is not data for model in models.values()):
        raise InputError("models that are evaluated together must share one dataset")
    y, fold = labels.by_place(data), np.full(len(data), NONE)
    used = (y >= 0) & data.modelled
    if split not in ("random", "grouped") or (split == "random" and groups is not None):
        raise InputError(f"split is {split!r}, but must be 'random' or, as groups need, 'grouped'")
    if not isinstance(folds, int | np.integer):
        fold[data.places(labels.proteins)] = [folds[protein] for protein in labels.proteins]
        fold[~used] = NONE
    elif split == "random":
        fold[used] = assign_folds(y[used], folds, seed, holdout)
    elif holdout is None:
        fold[used] = grouped_folds(y[used], group_numbers(data, groups)[used], folds, seed)
    else:
        raise InputError("a grouped split needs folds, not a holdout")
    trains = [np.flatnonzero(used & (fold != held_out)) for held_out in range(fold.max() + 1)]
    refuse_leaky_coverage(data, np.flatnonzero(used), y[used])

    tasks = [(name, train, y[train], explain) for name in models for train in trains]
    fits = fit_each(dict(models), tasks, jobs, scheduler, progress)

    def held_out(by_fold: Any) -> NDArray[Any]:
        return np.where(fold >= 0, np.array(by_fold)[fold, np.arange(len(data))], np.mean(by_fold, axis=0))

    results = {}
    for at, (name, model) in enumerate(models.items()):
        scores, thresholds, effects = zip(*fits[at * len(trains) : (at + 1) * len(trains)], strict=True)
        cuts = held_out([np.full(len(data), threshold) for threshold in thresholds])
        evidence = {kind: held_out([found[kind] for found in effects]) for kind in effects[0]}
        results[name] = Evaluation(data, y, fold, held_out(scores), cuts, model.gives_probabilities, evidence, labels)
    return results


def cross_validate(model: Model, labels: Labels, **options: Any) -> Evaluation:
    """``evaluate`` for one model.

    Parameters
    ----------
    model
        It is cloned for each fold, and stays unfitted itself.
    labels
        What ``read_labels`` gave.
    **options
        Those of ``evaluate``.

    Examples
    --------
    >>> import essential as es
    >>> data = es.Dataset.read([("a", "b"), ("b", "c"), ("c", "d")])
    >>> result = es.cross_validate(es.Ranker(data, by="dc"), es.read_labels(["b", "c"], data), folds=2)
    >>> result
    <Evaluation over 2 folds: AUC 1.000, AP 1.000>
    """
    return evaluate({"": model}, labels, **options)[""]


def apply(fitted: Fitted, data: Dataset, labels: Labels | None = None) -> Evaluation:
    """A saved model's results on a dataset.

    Parameters
    ----------
    fitted
        What ``load`` gave.
    data
        A new release of the model's organism, or another organism.
    labels
        To measure it by. Proteins that it was trained on do not count.

    Examples
    --------
    >>> import essential as es
    >>> data = es.Dataset.read([("a", "b"), ("a", "c"), ("a", "d")])
    >>> model = es.Ranker(data, by="dc").fit(["a", "b"], [1, 0])
    >>> apply(model.fitted_, es.Dataset.read([("a", "b"), ("a", "c")])).predictions()["predicted"].to_pylist()
    [1, 0, 0]
    """
    scored = fitted.on(data)
    given = np.full(len(data), NONE) if labels is None else labels.by_place(data)
    test = (given >= 0) & (scored.trained_on < 0) & data.modelled
    fold = np.where(test & (len(np.unique(given[test])) == 2), 0, NONE)
    y, thresholds = np.where(given >= 0, given, scored.trained_on), np.full(len(data), scored.threshold)
    return Evaluation(data, y, fold, scored.scores, thresholds, scored.is_calibrated, scored.evidence(), labels)
