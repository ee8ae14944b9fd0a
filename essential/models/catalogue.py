"""Models by the names that the command line knows."""

from collections.abc import Callable

from dyngraph import InputError
from essential.data.dataset import Dataset
from essential.models.base import Model
from essential.models.ecdep import ECDEP

MODELS = {"ecdep": ECDEP}


def maker_of(name: str) -> Callable[[Dataset, int, str], Model]:
    if name.lower() not in MODELS:
        raise InputError(f"there is no model {name!r}; choose from {', '.join(MODELS)}")
    return lambda data, seed, device: MODELS[name.lower()](data, random_state=seed, device=device)
