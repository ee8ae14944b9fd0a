"""Results where there are no labels, or too few to hold any out."""

from typing import Any

import numpy as np
from scipy.special import expit

from essential.data.labels import Labels
from essential.evaluation.result import Evaluation
from essential.evaluation.splits import NONE
from essential.features.homology import query_of
from essential.inputs.dataset import Dataset
from essential.models.ensemble import Ensemble
from essential.models.orthologs import expected_best_threshold, label_free


def predict_without_labels(data: Dataset, few: Labels | None = None, *, seed: int = 0) -> Evaluation:
    """Score a proteome by the labels of its orthologs in the references, helped by any other inputs.

    Parameters
    ----------
    data
        A dataset with sequences and references. Nothing is measured, so a reference of its own species votes too.
    few
        Labels too few for cross-validation. The ensemble then trains on them all, starting from those scores.
    seed
        The ensemble's ``random_state``. Without labels it has no effect.

    Returns
    -------
    Evaluation
        It has no metrics. ``expected_accuracy`` says what they would be.

    Examples
    --------
    >>> import essential as es
    >>> files = es.write_synthetic(getfixture("tmp_path"), n_proteins=100)
    >>> data = es.Dataset.read(**files.homology)
    >>> predict_without_labels(data)
    <Evaluation of 100 proteins, with no held-out labels>
    """
    none = np.full(len(data), NONE)
    if few is not None:
        model = Ensemble(data, random_state=seed).fit(few.proteins, few.y)
        thresholds = np.full(len(data), model.threshold_)
        return Evaluation(data, few.by_place(data), none, model.scores_, thresholds, True, model.evidence(), few)
    log_odds, evidence = data.computed(label_free, True)
    thresholds = np.full(len(data), expected_best_threshold(expit(log_odds[data.modelled])))
    return Evaluation(data, none, none, expit(log_odds), thresholds, True, evidence, with_own_species=True)


def expected_accuracy(data: Dataset) -> dict[str, Any]:
    """What AUC and AP to expect from the sequences alone.

    Each reference was predicted with its genus left out. This is the mean over the seven that were then about as close
    to their nearest reference as the dataset's proteome is to its own nearest of another species.

    Parameters
    ----------
    data
        A dataset with sequences and references.

    Returns
    -------
    dict
        The ``nearest`` reference and its ``closeness``, from 0 to 1, and the trials, as ``left_out``. If there are any
        trials, which takes two labelled genera, also ``auc``, ``ap``, ``auc_range`` and ``ap_range``.

    Examples
    --------
    >>> import essential as es
    >>> files = es.write_synthetic(getfixture("tmp_path"), n_proteins=100)
    >>> data = es.Dataset.read(**files.homology)
    >>> 0 < expected_accuracy(data)["closeness"] <= 1
    True
    """
    return data.computed(query_of).expectation()
