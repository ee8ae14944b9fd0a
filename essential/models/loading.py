"""Open a model's file. It holds numbers and text, and names one of our classes; no code in it can run."""

import inspect
from typing import Any

import numpy as np

import essential as es
from dyngraph import InputError
from dyngraph.io import Archive, PathLike
from essential.models.base import Model
from essential.models.fitted import Fitted, Recipe
from essential.models.portable import Portable


def load(path: PathLike) -> Fitted:
    """The model that ``save`` wrote.

    Parameters
    ----------
    path
        A file from ``Model.save`` or ``essential fit``, of this version or an earlier one.

    Returns
    -------
    Fitted
        It predicts as the model did.

    Raises
    ------
    InputError
        If the file is damaged, or holds no model.

    Examples
    --------
    >>> import essential as es
    >>> data = es.Dataset.read([("a", "b"), ("a", "c"), ("a", "d")])
    >>> model = es.Ranker(data, by="dc").fit(["a", "b"], [1, 0])
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     model.save(f"{folder}/model")
    ...     load(f"{folder}/model").predict(["a", "d"]).tolist()
    [1, 0]
    """
    archive = Archive.read(path)
    try:
        header, proteins, scores = archive.header["model"], archive.arrays["proteins"], archive.arrays["scores"]
        if portable := header["portable"]:
            weights = {name: float(weight) for name, weight in portable["weights"].items()}
            portable = Portable(weights, float(portable["mean_log_odds"]))
        names = np.array([name for name, _ in zip(proteins.to_pylist(), scores, strict=True)], str)
        recipe = _recipe(header, archive.arrays, len(names)) if "settings" in header else None
        scores = np.asarray(scores, np.float64)
        return Fitted(header["name"], names, scores, float(header["threshold"]), portable, recipe)
    except LookupError, TypeError, ValueError, AttributeError:
        raise InputError(f"{path} does not hold a fitted model") from None


def _recipe(header: dict[str, Any], arrays: dict[str, Any], n_proteins: int) -> Recipe | None:
    """None for a user's own class, which we cannot make."""
    make = getattr(es, header["name"], None)
    if not (isinstance(make, type) and issubclass(make, Model)):
        return None
    inspect.signature(make).bind(None, **header["settings"])
    y = np.asarray(arrays["labels"], np.int64).reshape(n_proteins)
    edges = np.arange(n_proteins)[np.asarray(arrays["edges"], np.int64).reshape(-1, 2)]
    return Recipe(make, header["settings"], list(map(str, header["inputs"])), y, edges)
