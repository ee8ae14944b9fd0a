"""ECDEP: essential proteins from evolving communities and localization."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from dyngraph import InputError
from essential.features.communities import can_be_active, cores
from essential.features.imputation import Input, donors
from essential.features.tables import own_features, term_components, terms
from essential.features.topology import node_vectors, vectors_by_step
from essential.inputs.dataset import Dataset
from essential.models.base import Places
from essential.models.layers import Recurrent, dense
from essential.models.neural import Branch, NeuralModel
from essential.models.selection import SvmRfe

_TOPOLOGIES = ("communities", "node2vec", "gru", "bigru", "lstm", "bilstm", None)


class ECDEP(NeuralModel):
    """The model of Ye et al., BMC Genomics 25 (2024), with its community selection kept inside the training data.

    The distinct TILES cores of all windows become 0/1 columns, of which SVM-RFE keeps the most telling. They and the
    localization terms each pass through a few dense layers, and meet in one output unit. A dataset's own features,
    if it has any, make a third branch.

    Parameters
    ----------
    data
        A dataset with a network, and ideally expression and localization.
    topology, localization, without_step
        For the paper's ablations. In place of ``"communities"``: ``"node2vec"`` on the static network; ``"gru"``,
        ``"bigru"``, ``"lstm"`` or ``"bilstm"`` over node2vec that follows the steps; or None. In place of
        ``"terms"``: ``"pca"`` or None. And a step to leave out of the dynamic network.
    n_communities
        How many cores to keep; None keeps all.
    rfe_step
        How many cores SVM-RFE drops in a round: a count (the paper's is 1), or a share of those that remain.
    ratio
        Non-essential proteins drawn for each essential one in an epoch; None trains on all.
    epochs
        The least number. There are more if the sampler needs them to reach every protein.
    batch_size, learning_rate
        For the optimizer, which is Adamax.
    average
        Score with the mean of the weights after each epoch. The paper takes the last, which fit the last draw best.
    device
        A torch device. ``"auto"`` takes a GPU if there is one.
    random_state
        The seed. The same one gives the same scores.

    Attributes
    ----------
    communities_
        The columns of the cores that were kept.

    Examples
    --------
    >>> import tempfile, essential as es
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     files = es.write_synthetic(folder, n_proteins=100)
    ...     data = es.Dataset.read(**files.inputs)
    ...     labels = es.read_labels(files.labels, data)
    >>> model = ECDEP(data, epochs=2).fit(labels.proteins, labels.y)
    >>> model.predict_proba(["SYN0001", "SYN0002"]).shape
    (2, 2)
    """

    _optimizer = torch.optim.Adamax

    def __init__(
        self,
        data: Dataset,
        *,
        topology: str | None = "communities",
        localization: str | None = "terms",
        without_step: int | None = None,
        n_communities: int | None = 64,
        rfe_step: float = 0.1,
        ratio: float | None = 1.0,
        epochs: int = 20,
        batch_size: int = 64,
        learning_rate: float = 0.001,
        average: bool = True,
        device: str = "auto",
        random_state: int | None = 0,
    ) -> None:
        self.topology, self.localization, self.without_step = topology, localization, without_step
        self.data, self.n_communities, self.rfe_step = data, n_communities, rfe_step
        self.ratio, self.epochs, self.batch_size, self.learning_rate = ratio, epochs, batch_size, learning_rate
        self.average, self.device, self.random_state = average, device, random_state

    def features(self) -> list[Input]:
        if self.topology not in _TOPOLOGIES or self.localization not in ("terms", "pca", None):
            raise InputError(
                f"ECDEP has no topology {self.topology!r} or no localization {self.localization!r}; see its help"
            )
        data = self.data
        topology: Any = np.zeros((len(data), 0), np.float32)
        located = topology
        if self.topology == "communities":
            topology = data.computed(cores, self.without_step).matrix
        elif self.topology:
            topology = data.computed(node_vectors if self.topology == "node2vec" else vectors_by_step, self._seed)
        if self.localization:
            located = data.computed(terms, True) if self.localization == "terms" else data.computed(term_components)
        placed = data.degrees > 0 if self.topology == "node2vec" else can_be_active(data)
        return [[(topology, placed)], [(located, data.has_localization)], data.computed(own_features)]

    def inputs(self, places: Places, y: NDArray[np.int64], selector: Any = None) -> list[Input]:
        """The features that the network learns from, with the communities chosen by some training labels.

        Parameters
        ----------
        places
            The training proteins, as rows from ``Dataset.places``.
        y
            Their labels.
        selector
            A scikit-learn feature selector; by default ``SvmRfe``. Its choice is kept in ``communities_``.

        Returns
        -------
        list
            For the topology, the localization and the dataset's own features, a list of pairs: a matrix with a row for
            each protein, and which proteins it covers.

        Raises
        ------
        InputError
            If all three are empty.

        Examples
        --------
        >>> import tempfile, essential as es
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     files = es.write_synthetic(folder, n_proteins=100)
        ...     data = es.Dataset.read(**files.inputs)
        ...     labels = es.read_labels(files.labels, data)
        >>> [(cores, _)], _, _ = ECDEP(data, n_communities=2).inputs(data.places(labels.proteins), labels.y)
        >>> cores.shape
        (100, 2)
        """
        ((topology, placed),), located, own = self.features()
        if self.topology == "communities":
            self.communities_ = np.arange(topology.shape[1])
            if self.n_communities is not None and topology.shape[1] > self.n_communities:
                selector = selector or SvmRfe(self.n_communities, self.rfe_step)
                rows = donors(self.data, placed, np.random.default_rng(self._seed))[places]
                self.communities_ = selector.fit(topology[rows], y).get_support(indices=True)
            topology = topology[:, self.communities_].astype(np.float32).toarray()
        if not (topology.size or located[0][0].size or own):
            raise InputError("ECDEP has nothing to learn from: it has no communities, and no localization")
        return [[(topology, placed)], located, own]

    def _branches(self, places: Places, y: NDArray[np.int64]) -> list[Branch]:
        branches = []
        for parts, widths in zip(self.inputs(places, y), [(64, 16), (128, 64, 16), (64, 16)], strict=True):
            if parts and parts[0][0].ndim == 3:
                branches.append(Branch(parts, Recurrent(str(self.topology), *parts[0][0].shape[1:])))
            elif width := sum(values.shape[1] for values, _ in parts):
                branches.append(Branch(parts, dense(width, *widths, normalized=len(widths) - 1)))
        return branches
