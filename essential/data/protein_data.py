"""What is known of one organism's proteins, in arrays that cannot change. It holds none of their labels."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NoReturn, Self

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

import dyngraph as dg
from dyngraph.errors import option
from essential.data.localization import Localization
from essential.data.matcher import Coverage, Matcher
from essential.data.proteome import Reference, Sequences

type Mask = NDArray[np.bool_]

_ENOUGH_PROTEINS = 1000


@dataclass(frozen=True)
class Dynamics:
    """How expression becomes a dynamic network, and how often that is observed. See ``dg.expression_events``."""

    cycles: int = 1
    scale: Literal["auto"] | None = "auto"
    k: float = 3.0
    static_first: bool = False
    observe_every: int = 1


class _FrozenDict(dict[str, Any]):
    """Unlike a mapping proxy, it can be sent to another process."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("a dataset cannot be changed; read another, or make one with dataclasses.replace")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[type, tuple[dict[str, Any]]]:
        return type(self), (dict(self),)


def _frozen(values: Any) -> Any:
    """The caller's own array may still be changed, so one that can be is copied."""
    if isinstance(values, Mapping):
        return _FrozenDict({name: _frozen(np.asarray(row)) for name, row in values.items()})
    if isinstance(values, list | tuple):
        return tuple(map(_frozen, values))
    if isinstance(values, np.ndarray) and values.flags.writeable:
        values = values.copy()
        values.flags.writeable = False
    return values


@dataclass(frozen=True, eq=False, repr=False)
class ProteinData:
    """The fields of a ``Dataset``, which describes them. Features are functions of this."""

    name: str
    proteins: NDArray[np.str_]
    edges: NDArray[np.int64]
    matcher: Matcher
    organism: str | None = None
    dynamics: Dynamics = field(default_factory=Dynamics)
    expression: NDArray[np.float64] | None = None
    events: dg.StepEvents | None = None
    localization: Localization | None = None
    features: Mapping[str, NDArray[np.float64]] = field(default_factory=dict)
    sequences: Sequences | None = None
    references: Sequence[Reference] = ()
    layers: Sequence[Mask] = ()
    coverage: Sequence[Coverage] = ()
    notes: Sequence[str] = ()
    _computed: dict[Hashable, Any] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        for name in ("proteins", "edges", "expression", "features", "references", "layers", "coverage", "notes"):
            object.__setattr__(self, name, _frozen(getattr(self, name)))
        if self.localization is not None:
            self.localization.scores.data.flags.writeable = False

    @cached_property
    def degrees(self) -> NDArray[np.int64]:
        """Each protein's number of interactions."""
        return _frozen(np.bincount(self.edges.ravel(), minlength=len(self)))

    @cached_property
    def modelled(self) -> Mask:
        """The proteins that models learn from, and on which they are measured.

        They are those with an interaction, so that a figure does not rise just because easy negatives were added. Only
        where the network is too small to learn from are they the whole proteome too.
        """
        is_connected = self.degrees > 0
        is_small = is_connected.sum() < min(_ENOUGH_PROTEINS, self.has_sequence.sum() / 3)
        return _frozen(is_connected | (self.has_sequence & is_small))

    @property
    def has_expression(self) -> Mask:
        """For each protein, whether it has any value of expression."""
        return np.zeros(len(self), bool) if self.expression is None else np.isfinite(self.expression).sum(axis=1) > 0

    @property
    def has_localization(self) -> Mask:
        """For each protein, whether it has any localization term."""
        return np.zeros(len(self), bool) if self.localization is None else np.diff(self.localization.scores.indptr) > 0

    @property
    def has_sequence(self) -> Mask:
        """For each protein, whether it has a sequence."""
        return np.zeros(len(self), bool) if self.sequences is None else self.sequences.rows >= 0

    def require_sequences(self) -> Sequences:
        """The dataset's ``sequences``, for a model that cannot do without them.

        Returns
        -------
        Sequences
            The ``proteome``, and in ``rows`` each protein's place in it, or -1.

        Raises
        ------
        InputError
            If the dataset has none.

        Examples
        --------
        >>> import essential as es
        >>> data = es.Dataset.read([("a", "b")], sequences={"a": "MKVLAAGIVEQWHRT"})
        >>> data.require_sequences().rows.tolist()
        [0, -1]
        """
        if self.sequences is None:
            raise dg.InputError(f"this model needs protein sequences; read the data with {option('sequences')}")
        return self.sequences

    @property
    def names(self) -> list[str]:
        """Each protein's usual name, or an empty one."""
        return self.matcher.symbols()

    @property
    def descriptions(self) -> list[str]:
        """Each protein's description, or an empty one."""
        return self.matcher.descriptions()

    def require_expression(self) -> NDArray[np.float64]:
        """The dataset's ``expression``, for a model that cannot do without it.

        Returns
        -------
        numpy.ndarray
            A row for each protein and a column for each time point, with NaN where a value is missing.

        Raises
        ------
        InputError
            If the dataset has none.

        Examples
        --------
        >>> import essential as es
        >>> data = es.Dataset.read([("a", "b")], expression={"a": [9, 1, 1, 1], "b": [9, 1, 9, 1]})
        >>> data.require_expression().shape
        (2, 4)
        """
        if self.expression is None:
            raise dg.InputError(f"this model needs expression itself; read the data with {option('expression')}")
        return self.expression

    def edge_table(self) -> pa.Table:
        """The network as a table.

        Returns
        -------
        pyarrow.Table
            Columns ``u`` and ``v`` of protein ids. It has no rows if there is no network.

        Examples
        --------
        >>> import essential as es
        >>> data = es.Dataset.read([("a", "b"), ("a", "c"), ("a", "d")])
        >>> data.edge_table().to_pydict()
        {'u': ['a', 'a', 'a'], 'v': ['b', 'c', 'd']}
        """
        ids = pa.array(self.proteins.tolist(), pa.large_string())
        return pa.table({"u": ids.take(self.edges[:, 0]), "v": ids.take(self.edges[:, 1])})

    def network(self) -> pa.Table:
        """As ``edge_table``, for a model that cannot do without a network.

        Returns
        -------
        pyarrow.Table
            Columns ``u`` and ``v`` of protein ids.

        Raises
        ------
        InputError
            If the dataset has no interaction.

        Examples
        --------
        >>> import essential as es
        >>> data = es.Dataset.read([("a", "b"), ("a", "c"), ("a", "d")])
        >>> data.network().num_rows
        3
        """
        if not len(self.edges):
            raise dg.InputError(f"this model needs a network; read the data with {option('ppi')}")
        return self.edge_table()

    def places(self, proteins: ArrayLike) -> NDArray[np.int64]:
        """The rows that some proteins have in the dataset's arrays.

        Parameters
        ----------
        proteins
            Ids or aliases.

        Returns
        -------
        numpy.ndarray
            An index into ``proteins`` for each.

        Raises
        ------
        InputError
            If one is unknown, or is an alias of several proteins.

        Examples
        --------
        >>> import essential as es
        >>> data = es.Dataset.read([("a", "b"), ("a", "c"), ("a", "d")])
        >>> data.places(["d", "a"]).tolist()
        [3, 0]
        """
        return self.matcher.places(proteins)

    def computed[Value](self, function: Callable[..., Value], *arguments: Hashable) -> Value:
        """Work out a feature once, and share it with every model on this dataset.

        Parameters
        ----------
        function
            Called as ``function(dataset, *arguments)``, the first time only.
        *arguments
            They must be hashable.

        Returns
        -------
        object
            The function's result. It is the same object each time, so do not change it.

        Examples
        --------
        >>> import essential as es
        >>> data = es.Dataset.read([("a", "b"), ("a", "c"), ("a", "d")])
        >>> data.computed(es.centrality, "dc") is data.computed(es.centrality, "dc")
        True
        """
        if (function, arguments) not in self._computed:
            self._computed[function, arguments] = function(self, *arguments)
        return self._computed[function, arguments]

    def __deepcopy__(self, memo: object) -> Self:
        return self  # scikit-learn's clone copies a model's parameters, but clones are to share the features

    def __len__(self) -> int:
        return len(self.proteins)
