"""Labels for a dataset's proteins, joined from one or more files."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from dyngraph.errors import InputError, option
from dyngraph.io import PathLike
from essential.data.dataset import Dataset
from essential.data.ids import Coverage
from essential.data.label_files import UNKNOWN, read_label_file

_MOST_THAT_A_LIST_MAY_NAME = 0.9


@dataclass(frozen=True)
class Labels:
    """The labelled ``proteins``, in the dataset's order, and ``y``: 1 for essential and 0 for not."""

    proteins: NDArray[np.str_]
    y: NDArray[np.int64]
    coverage: list[Coverage] = field(default_factory=list, repr=False)
    notes: list[str] = field(default_factory=list, repr=False)

    def __len__(self) -> int:
        return len(self.y)


def read_labels(
    path: PathLike | Sequence[PathLike], data: Dataset, *, organism: str | None = None, min_screens: int = 1
) -> Labels:
    """Read labels, and match them to the proteins of ``data``.

    A list names the essential proteins, and all others count as non-essential. In a table with a label column, a
    protein that is absent or marked unknown has no label.

    Parameters
    ----------
    path
        One file, or several to join.
    organism
        A name or NCBI taxonomy id, for files with several species. By default the dataset's.
    min_screens
        A protein is essential if at least this many screens say so. A file is one screen, unless it names its own.
    """
    paths = [path] if isinstance(path, str | os.PathLike) else path
    files = [read_label_file(path, organism or data.organism) for path in paths]
    n_screens = len({screen for file in files for screen in file.screens})
    if not 1 <= min_screens <= max(n_screens, 1):
        raise InputError(
            f"{option('min_screens', min_screens)} must be from 1 to the {n_screens} screens that the labels have"
        )

    said = {call: np.zeros(len(data), bool) for call in (0, 1, UNKNOWN)}
    votes: set[tuple[int, str]] = set()
    coverage, notes = [], [note for file in files for note in file.notes]
    for file in files:
        places, fit = data.matcher.match(file.rows, file.name)
        coverage.append(fit)
        if file.calls is None and fit.n_covered > _MOST_THAT_A_LIST_MAY_NAME * len(data):
            raise InputError(
                f"{file.name} has no label column, so it would make {fit.n_covered:,} of {len(data):,} proteins "
                "essential, which leaves all but one class only; if it has labels, call their column 'essential'"
            )
        for place, call, screen in zip(places.tolist(), file.calls or [1] * len(places), file.screens, strict=True):
            if place >= 0:
                said[call][place] = True
                votes |= {(place, screen)} if call == 1 else set()

    y = np.bincount([place for place, _ in votes], minlength=len(data)) >= min_screens
    labelled = said[0] | said[1]
    if any(file.calls is None for file in files):
        notes.append(
            f"Labels: the {(~labelled & ~said[UNKNOWN]).sum():,} proteins that are not listed count as non-essential"
        )
        labelled |= ~said[UNKNOWN]
    if len(conflicts := data.proteins[said[0] & said[1]]):
        notes.append(
            f"Labels: {len(conflicts):,} proteins, such as {', '.join(conflicts[:3])}, have conflicting labels; "
            f"they are essential if at least {min_screens} screen(s) say so"
        )
    n_essential, n_other = y[labelled].sum(), (~y[labelled]).sum()
    summary = f"{n_essential:,} essential, {n_other:,} non-essential, {(~labelled).sum():,} unlabelled"
    if not (n_essential and n_other):
        raise InputError(f"the labels have one class only among the network's proteins ({summary}); both are needed")
    notes.append(f"Labels: {summary}")
    for line in (*coverage, *notes):
        logging.getLogger("dyngraph").info(line)
    return Labels(data.proteins[labelled], y[labelled].astype(np.int64), coverage, notes)
