"""Cross-validation. A labelled protein is only ever scored by a model that did not see its label."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from dyngraph import InputError
from essential.data.labels import Labels
from essential.evaluation.fitting import fit_each
from essential.evaluation.result import Evaluation
from essential.evaluation.splits import NONE, assign_folds, group_numbers, grouped_folds
from essential.inputs.coverage import refuse_leaky_coverage
from essential.inputs.dataset import Dataset
from essential.models.base import Model
from essential.models.fitted import Fitted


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
