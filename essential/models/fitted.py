"""What remains of a model once it is fitted, and all that is saved: its scores, and its part that carries over."""

from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from dyngraph import InputError
from dyngraph.io import Archive, PathLike
from essential.data.dataset import Dataset
from essential.data.ids import Matcher
from essential.models.portable import Portable


@dataclass(frozen=True, repr=False)
class Fitted:
    """What ``load`` returns. It predicts as the model did, with no need of the model's dataset."""

    name: str
    proteins: NDArray[np.str_]
    scores: NDArray[np.float64]
    threshold: float
    portable: Portable | None

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.proteins.tolist())

    def predict_proba(self, X: ArrayLike, data: Dataset | None = None) -> NDArray[np.float64]:
        """See ``Model.predict_proba``. Without ``data``, proteins go by their ids in the network, not by aliases."""
        if data is None:
            scores = self.scores[self._matcher.places(X)]
        elif self.portable is None:
            raise InputError(f"what {self.name} learns does not carry over to other data; fit an Ensemble")
        else:
            scores = self.portable.scores(data)[data.places(X)]
        return np.column_stack([1 - scores, scores])

    def predict(self, X: ArrayLike, data: Dataset | None = None) -> NDArray[np.int64]:
        return (self.predict_proba(X, data)[:, 1] >= self.threshold).astype(np.int64)

    def save(self, path: PathLike) -> None:
        header = {"name": self.name, "threshold": self.threshold, "portable": self.portable and asdict(self.portable)}
        Archive({"model": header}, {"proteins": pa.array(self.proteins.tolist()), "scores": self.scores}).write(path)

    def __repr__(self) -> str:
        return f"<Fitted {self.name} of {len(self.proteins):,} proteins>"


def load(path: PathLike) -> Fitted:
    """The model that ``save`` wrote."""
    archive = Archive.read(path)
    try:
        header, proteins, scores = archive.header["model"], archive.arrays["proteins"], archive.arrays["scores"]
        if portable := header["portable"]:
            weights = {name: float(weight) for name, weight in portable["weights"].items()}
            portable = Portable(weights, float(portable["mean_log_odds"]))
        names = np.array([name for name, _ in zip(proteins.to_pylist(), scores, strict=True)], str)
        return Fitted(header["name"], names, np.asarray(scores, np.float64), float(header["threshold"]), portable)
    except (LookupError, TypeError, ValueError, AttributeError):
        raise InputError(f"{path} does not hold a fitted model") from None
