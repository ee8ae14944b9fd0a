"""Run the fits of a cross-validation in threads, in processes or on a cluster, with the same results in each."""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import joblib
import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from threadpoolctl import ThreadpoolController, threadpool_limits

from dyngraph import spread
from essential.models.base import Model, Places

# A fit limits the numerical libraries to one thread, so that sums round alike with any number of cores. That limit and
# torch's seed hold for a whole process, so whoever sets them holds this lock.
_PROCESS_SETTINGS = threading.Lock()


class Fit(NamedTuple):
    scores: NDArray[np.float64]
    threshold: float
    evidence: dict[str, NDArray[np.float64]]


def _fit(models: dict[str, Model], name: str, train: Places, y: NDArray[np.int64], explain: bool) -> Fit:
    fitted = clone(models[name]).fit(models[name].data.proteins[train], y)
    return Fit(fitted.scores_, fitted.threshold_, fitted.evidence() if explain else {})


def _fit_alone(*arguments: Any) -> Fit:
    with _PROCESS_SETTINGS, threadpool_limits(1):
        return _fit(*arguments)


def fit_each(
    models: dict[str, Model],
    tasks: list[tuple[str, Places, NDArray[np.int64], bool]],
    jobs: int,
    scheduler: str | None,
    progress: Callable[[int], object] | None,
) -> list[Fit]:
    """A task is a model's name, the training proteins, their labels, and whether to work out the evidence."""
    for model in models.values():
        model.features()  # here, rather than again for each fit
    if scheduler is not None or not all(model._fits_in_threads for model in models.values()):
        return spread(_fit_alone, models, tasks, scheduler=scheduler, jobs=jobs, progress=progress)
    # Threads need no imports and no copy of the dataset. Each sets the limit too, since OpenMP keeps one by thread.
    libraries = ThreadpoolController()
    with _PROCESS_SETTINGS, libraries.limit(limits=1), joblib.parallel_config("threading"):
        return spread(libraries.wrap(limits=1)(_fit), models, tasks, jobs=jobs, progress=progress)
