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
from essential.features.homology import paralog_graph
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
    """For each protein, that of its group. Groups that overlap count as one, and paralogs are always in one."""
    ties = data.computed(paralog_graph) if data.sequences else sparse.csr_array((len(data),) * 2)
    if groups is not None:
        members = [(number, name) for number, group in enumerate(dg.as_groups(groups)) for name in group]
        places, _ = data.matcher.match([Names((str(name),)) for _, name in members], "the list of groups")
        numbers = np.array([number for number, _ in members])[places >= 0]
        held = sparse.csr_array((np.ones(len(numbers)), (places[places >= 0], numbers)), (len(data), numbers.max() + 1))
        ties = sparse.block_array([[ties, held], [held.T, None]], format="csr")
    families = csgraph.connected_components(ties, directed=False)[1][: len(data)].astype(np.int64)
    if groups is not None or not len(data.edges):
        return families
    # Joining all the communities that a family touches would leave one group, so it goes to the one with most of it.
    members_by_family = sparse.csr_array((np.ones(len(data)), (families, np.arange(len(data)))))
    counts = members_by_family @ data.computed(partitions)[0]
    own_group = counts.shape[1] + np.arange(counts.shape[0])  # for a family outside the network
    return np.where(counts.sum(axis=1) > 0, counts.argmax(axis=1), own_group)[families]


def grouped_folds(y: NDArray[np.int64], groups: NDArray[np.int64], folds: int, seed: int) -> NDArray[np.int64]:
    assigned = np.zeros(len(y), np.int64)
    if 2 <= folds <= min(len(np.unique(groups)), int(y.sum()), int(len(y) - y.sum())):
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
