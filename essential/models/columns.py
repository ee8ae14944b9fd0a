"""The ensemble's features side by side: those of every input, and the averages of the training labels."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from essential.features.blocks import Block, standardized
from essential.features.imputation import donors
from essential.inputs.dataset import Dataset
from essential.inputs.kinds import KINDS
from essential.models.base import Places
from essential.models.label_means import NeighbourLabelMeans

DENSE_WEIGHT = 0.1  # beside the sparse indicators, under a regression's one penalty


class Rows(NamedTuple):
    """Some proteins, as the learners see them."""

    dense: NDArray[np.float32]
    marks: sparse.csr_array

    def for_regression(self) -> sparse.csr_array:
        """Both side by side. Every dense cell is stored, since to look for the few zeros takes longer than all else."""
        n_rows, width = self.dense.shape
        columns, starts = np.tile(np.arange(width, dtype=np.int32), n_rows), width * np.arange(n_rows + 1)
        dense = sparse.csr_array((DENSE_WEIGHT * self.dense.ravel(), columns, starts), self.dense.shape)
        both = sparse.hstack([dense, self.marks], "csr")
        # The regression's time goes into reading this matrix, so narrow indices make it faster.
        return sparse.csr_array((both.data, both.indices.astype(np.int32), both.indptr.astype(np.int32)), both.shape)


class Columns:
    """``names`` and ``mark_names`` say what evidence each dense and each sparse column counts as."""

    def __init__(self, data: Dataset, blocks: dict[str, list[Block]], label_means: NeighbourLabelMeans) -> None:
        self._data, self._blocks, names, mark_names = data, [], [], []
        self.covered: dict[str, NDArray[np.bool_]] = {}  # by evidence
        for kind, block in ((name, one) for name in blocks for one in blocks[name]):
            own_name, shared_name = KINDS[kind].evidence or (kind, kind)
            averages = [column for relation in block.relations for column in label_means.columns(relation)]
            dense = np.hstack([standardized(averages, block.covered & data.modelled), block.columns])
            marks = sparse.csr_array((len(data), 0)) if block.indicators is None else block.indicators
            self._blocks.append((block.covered, dense, marks))
            names += [shared_name] * len(averages) + [own_name] * block.columns.shape[1]
            mark_names += [shared_name] * marks.shape[1]
            self.covered[own_name] = self.covered.get(own_name, block.covered) | block.covered
            self.covered.setdefault(shared_name, block.covered)
        self.names, self.mark_names = np.array(names), np.array(mark_names, str)
        self.is_complete = np.all([covered for covered, *_ in self._blocks], axis=0)

    def draw(self, places: Places, rng: np.random.Generator) -> Rows:
        """With fresh donors for the inputs that lack a protein."""
        taken = [(donors(self._data, covered, rng)[places], dense, marks) for covered, dense, marks in self._blocks]
        return Rows(
            np.hstack([dense[rows] for rows, dense, _ in taken]),
            sparse.hstack([marks[rows] for rows, _, marks in taken], "csr"),
        )
