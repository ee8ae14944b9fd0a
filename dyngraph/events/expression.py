"""A static network and expression over time, turned into a dynamic network by the 3-sigma rule."""

import warnings
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dyngraph.errors import InputError
from dyngraph.events.batch import Times
from dyngraph.events.graphs import canonical_edges, edge_list
from dyngraph.events.steps import StepEvents
from dyngraph.events.tables import as_columns, batch_of

type Matrix = NDArray[np.float64]

TYPICAL_SD = 0.3  # leaves a fifth to a half of the genes active at each step, on arrays, counts and log ratios alike


class ExpressionEvents(StepEvents):
    """The dynamic network that ``expression_events`` returns.

    Attributes
    ----------
    unmeasured
        The nodes with no expression, which are never active.

    Examples
    --------
    >>> expression_events([("a", "b"), ("b", "c")], {"a": [9, 1, 1, 1], "b": [9, 1, 9, 1]}).unmeasured
    ['c']
    """

    unmeasured: list[Any]


def expression_events(
    network: Any,
    expression: Any,
    cycles: int = 1,
    scale: Literal["auto"] | None = "auto",
    *,
    k: float = 3.0,
    static_first: bool = False,
) -> ExpressionEvents:
    """Births and deaths of the edges whose two ends are active, at steps 0, 1, 2, ...

    A gene is active where its value reaches ``mean + k * sd * (1 - 1 / (1 + sd**2))``, with the sample sd over its
    time points (Ye et al., BMC Genomics 2024). A constant gene never is, nor is one where its value is missing.

    Parameters
    ----------
    network
        A networkx graph, a snapshot, an edge table or pairs.
    expression
        ``{id: values}``, a table with ids in its first column (or a pandas index), or ``(ids, matrix)``.
        Ids must match the network's exactly. Rows with the same id are averaged.
    cycles
        The columns are this many repeats of the series, one after the other. They are averaged.
    scale
        The rule depends on the unit. ``"auto"`` removes that: it takes logs unless some value is negative, and scales
        the matrix to a typical sd. ``None`` uses the values as given.
    k
        The factor in the threshold above. A lower one makes more genes active.
    static_first
        Begin with a step in which the whole network is alive.

    Returns
    -------
    ExpressionEvents
        A step for each time point of a cycle.

    Raises
    ------
    InputError
        If no node has expression, if the columns do not make ``cycles`` cycles of two or more time points, or if no
        edge is ever alive.

    Examples
    --------
    >>> levels = {"a": [9, 1, 1, 1], "b": [9, 1, 9, 1], "c": [1, 1, 9, 1]}
    >>> expression_events([("a", "b"), ("b", "c")], levels).to_arrow().to_pydict()
    {'u': ['a', 'a', 'b', 'b'], 'v': ['b', 'b', 'c', 'c'], 't': [0, 1, 2, 3], 'op': [1, -1, 1, -1]}
    """
    if scale not in ("auto", None):
        raise InputError(f"scale is {scale!r}, but must be 'auto' or None")
    if not np.isfinite(k):
        raise InputError(f"k is {k}, but must be a finite number")
    nodes, (edges,) = canonical_edges([edge_list(network)])
    genes, values = mean_by_id(*_ids_and_values(expression))
    rows = pc.index_in(nodes, genes) if nodes.type == genes.type else pa.nulls(len(nodes), pa.int32())
    if rows.null_count == len(nodes):
        raise InputError(
            f"no node of the network has expression: the network has ids such as {nodes[:3].to_pylist()}, "
            f"and the expression has {genes[:3].to_pylist()}"
        )
    levels = _mean_of_cycles(values, cycles)
    active = _is_active(unit_free(levels) if scale == "auto" else levels, k)
    active = np.vstack([active, np.zeros(active.shape[1], bool)])[rows.fill_null(-1).to_numpy()]

    u, v = np.divmod(edges, len(nodes))
    graphs = [edges[step[u] & step[v]] for step in active.T]
    if not any(map(len, graphs)):
        raise InputError(f"the dynamic network is empty: {_why_empty(active, rows.null_count, scale, k)}")
    graphs = [edges] * static_first + graphs
    events = ExpressionEvents(nodes, graphs, Times(np.arange(len(graphs))))
    events.unmeasured = nodes.filter(rows.is_null()).to_pylist()
    return events


def _ids_and_values(expression: Any) -> tuple[Any, Matrix]:
    if isinstance(expression, tuple) and len(expression) == 2:
        ids, values = expression
    elif hasattr(expression, "iloc") and expression.iloc[:, 0].dtype.kind in "fiu":
        ids, values = expression.index.to_numpy(), expression.to_numpy()
    elif isinstance(expression, Mapping):
        ids, values = list(expression), list(expression.values())
    elif columns := as_columns(expression):
        ids, *series = columns.values()
        values = np.array([np.asarray(column) for column in series]).T
    else:
        raise InputError("expression must be {id: values}, a table with ids in its first column, or (ids, matrix)")
    try:
        matrix = np.asarray(values, np.float64)
    except (ValueError, TypeError) as error:
        raise InputError(f"expression needs the same number of numeric values for each gene: {error}") from None
    if matrix.ndim != 2 or len(matrix) != len(ids) or matrix.size == 0:
        raise InputError(
            f"expression needs a row of values for each of its {len(ids)} ids, but has shape {matrix.shape}"
        )
    if np.isinf(matrix).any():
        raise InputError("expression has an infinite value; write a missing one as NaN")
    return ids, matrix


def mean_by_id(ids: Any, values: Matrix) -> tuple[pa.Array, Matrix]:
    """Average the rows that have the same id, skipping NaN, as ``expression_events`` does.

    Parameters
    ----------
    ids
        An id for each row: all integers or all strings.
    values
        A matrix of floats.

    Returns
    -------
    ids
        pyarrow.Array: The distinct ids, sorted.
    means
        numpy.ndarray: A row for each of them.

    Examples
    --------
    >>> ids, means = mean_by_id(["b", "a", "b"], np.array([[1.0, 2.0], [5.0, 6.0], [3.0, np.nan]]))
    >>> ids.to_pylist(), means.tolist()
    (['a', 'b'], [[5.0, 6.0], [2.0, 2.0]])
    """
    ids = batch_of(ids, ids).u
    genes = pc.unique(ids).sort()
    gene_of_row = pc.index_in(ids, genes).to_numpy()
    order = np.lexsort([*values.T, gene_of_row])  # sums then round alike, whatever the order of the rows
    starts = np.searchsorted(gene_of_row[order], np.arange(len(genes)))
    with np.errstate(invalid="ignore"):
        counts = np.add.reduceat(~np.isnan(values[order]), starts, dtype=np.int64)
        return genes, np.add.reduceat(np.nan_to_num(values[order]), starts) / counts


def _quietly(statistic: Any, values: Matrix, **options: Any) -> Matrix:
    """A NaN-skipping statistic along axis 1. Too few values give NaN, which no comparison below takes for active."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return statistic(values, axis=1, **options)


def _mean_of_cycles(values: Matrix, cycles: int) -> Matrix:
    n_columns = values.shape[1]
    if not isinstance(cycles, int | np.integer) or cycles < 1 or n_columns % cycles or n_columns // cycles < 2:
        raise InputError(
            f"the expression's {n_columns} columns do not make {cycles} cycle(s) of two or more time points each"
        )
    return _quietly(np.nanmean, values.reshape(len(values), cycles, -1))


def _varies(levels: Matrix) -> NDArray[np.bool_]:
    """By more than rounding, which can part the means of equal values."""
    low, high = _quietly(np.nanmin, levels), _quietly(np.nanmax, levels)
    return high - low > 1e-12 * np.maximum(abs(low), abs(high))


def unit_free(levels: Matrix) -> Matrix:
    """Rescale expression as ``expression_events`` does with ``scale="auto"``, so that its unit does not matter.

    Unless some value is negative, each becomes ``log2(1 + value / median of the positive values)``. The matrix is then
    scaled so that the median sd of the genes that vary is 0.3.

    Parameters
    ----------
    levels
        A matrix of genes by time points, with NaN where a value is missing.

    Returns
    -------
    numpy.ndarray
        Of the same shape. It is ``levels`` itself if no gene varies.

    Examples
    --------
    >>> levels = np.array([[1.0, 2.0, 8.0], [3.0, 1.0, 1.0]])
    >>> np.allclose(unit_free(levels), unit_free(1000 * levels))
    True
    """
    if not _varies(levels).any():
        return levels
    if not (levels < 0).any():
        levels = np.log2(1 + levels / np.median(levels[levels > 0]))
    return levels * (TYPICAL_SD / np.median(_quietly(np.nanstd, levels[_varies(levels)], ddof=1)))


def _is_active(levels: Matrix, k: float) -> NDArray[np.bool_]:
    sd = _quietly(np.nanstd, levels, ddof=1)
    threshold = _quietly(np.nanmean, levels) + k * sd * (1 - 1 / (1 + sd**2))
    return (levels >= threshold[:, None]) & _varies(levels)[:, None]


def _why_empty(active: NDArray[np.bool_], n_unmeasured: int, scale: str | None, k: float) -> str:
    n_active = int(active.any(axis=1).sum())
    cause = f"{n_active} of {len(active)} nodes are ever active, but no two neighbours at once"
    if n_active == 0:
        cause = "no node ever reaches its threshold (a constant one never does)"
    if scale is None:
        return f"{cause}. With large values or few time points the threshold is out of reach; leave scale at 'auto'"
    return f"{cause}, and {n_unmeasured} have no expression. Check the ids and the columns, or lower k from {k:g}"
