"""Which labelled protein is held out in which fold."""

import hashlib
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, train_test_split

import dyngraph as dg
from dyngraph import InputError
from essential.data.ids import Names, key
from essential.features.communities import partitions
from essential.inputs.dataset import Dataset

NONE = -1


def assign_folds(y: NDArray[np.int64], folds: int, seed: int, holdout: float | None = None) -> NDArray[np.int64]:
    n_rarer = min(y.sum(), len(y) - y.sum())
    if holdout is not None:
        if not (0 < holdout < 1 and min(holdout, 1 - holdout) * n_rarer >= 1):
            raise InputError(f"a holdout of {holdout} must be a share that leaves both classes on both sides")
        test = train_test_split(np.arange(len(y)), test_size=holdout, stratify=y, random_state=seed)[1]
        return np.where(np.isin(np.arange(len(y)), test), 0, NONE)
    if not 2 <= folds <= n_rarer:
        raise InputError(
            f"{folds} folds are not possible: it takes at least 2, and the rarer class has {n_rarer} proteins"
        )
    assigned = np.zeros(len(y), np.int64)
    for fold, (_, test) in enumerate(StratifiedKFold(folds, shuffle=True, random_state=seed).split(y, y)):
        assigned[test] = fold
    return assigned


def folds_by_name(proteins: Iterable[str], folds: int, seed: int) -> dict[str, int]:
    """A protein's fold follows from its id and the seed alone, so it stays whatever other proteins come and go."""
    if folds < 2:
        raise InputError(f"{folds} folds are not possible: it takes at least 2")
    digests = {name: hashlib.sha256(f"{seed} {key(name)}".encode()).digest() for name in map(str, proteins)}
    return {name: int.from_bytes(digest[:8]) % folds for name, digest in digests.items()}


def group_numbers(data: Dataset, groups: Any = None) -> NDArray[np.int64]:
    """For each protein, that of its group: by default its Leiden community. Groups that overlap count as one."""
    if groups is None:
        return data.computed(partitions)[0].argmax(axis=1).astype(np.int64)
    members = [(number, name) for number, group in enumerate(dg.as_groups(groups)) for name in group]
    places, _ = data.matcher.match([Names((str(name),)) for _, name in members], "the list of groups")
    ties = np.array(
        [(place, len(data) + number) for (number, _), place in zip(members, places, strict=True) if place >= 0]
    )
    graph = sparse.coo_array((np.ones(len(ties)), tuple(ties.T.astype(np.int32))), shape=(ties.max() + 1,) * 2)
    return csgraph.connected_components(graph, directed=False)[1][: len(data)].astype(np.int64)


def grouped_folds(y: NDArray[np.int64], groups: NDArray[np.int64], folds: int, seed: int) -> NDArray[np.int64]:
    assigned = np.zeros(len(y), np.int64)
    if 2 <= folds <= min(len(np.unique(groups)), y.sum(), len(y) - y.sum()):
        for fold, (_, test) in enumerate(
            StratifiedGroupKFold(folds, shuffle=True, random_state=seed).split(y, y, groups)
        ):
            assigned[test] = fold
    if folds < 2 or not has_both_classes(y, assigned, folds):
        raise InputError(
            f"{len(np.unique(groups)):,} groups, the largest with {np.bincount(groups).max():,} labelled proteins, "
            f"do not make {folds} folds that each have both classes; use fewer folds, or smaller groups"
        )
    return assigned


def has_both_classes(y: NDArray[np.int64], assigned: NDArray[np.int64], folds: int) -> bool:
    return len(np.unique(2 * assigned + y)) == 2 * folds
