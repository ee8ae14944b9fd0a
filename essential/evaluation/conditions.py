"""Which proteins rank differently in two conditions, by more than they do from one seed to the next."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import ndimage, special, stats

from dyngraph import InputError

MOST_FDR = 0.05
LEAST_SEEDS = 3
_PRIOR_DEGREES = 4  # of freedom: how much a protein's variance is drawn to that of proteins of its rank


def moved_proteins(first: pa.Table, second: pa.Table) -> pa.Table:
    """The proteins of both tables whose rank moved, the largest move first.

    Ranks are taken among the shared proteins. A protein has moved if every seed of one condition ranks it above every
    seed of the other, and a t-test on its normal scores has a false discovery rate under 5%. Few seeds tell little of
    one protein's variance, so that is pooled with the variance of proteins of about its rank.

    Parameters
    ----------
    first, second
        Each has a column ``protein``, and a column of scores for each of three or more seeds, as ``seeds.tsv`` does.

    Examples
    --------
    >>> scores = np.linspace(0, 1, 50)
    >>> before = pa.table({"protein": [f"p{at}" for at in range(50)], "0": scores, "1": scores, "2": scores})
    >>> after = before.set_column(0, "protein", [before["protein"].take([49, *range(1, 49), 0]).combine_chunks()])
    >>> moved_proteins(before, after).select(["protein", "rank_a", "rank_b"]).to_pylist()
    [{'protein': 'p0', 'rank_a': 50.0, 'rank_b': 1.0}, {'protein': 'p49', 'rank_a': 1.0, 'rank_b': 50.0}]
    """
    proteins = first["protein"].filter(pc.is_in(first["protein"], second["protein"].combine_chunks())).sort()
    if len(proteins) < 2:
        examples = [table["protein"][:3].to_pylist() for table in (first, second)]
        raise InputError(f"the two results share no proteins: one has {examples[0]}, and the other {examples[1]}")
    a, b = (_ranks(table, proteins) for table in (first, second))
    za, zb = (special.ndtri((ranks - 0.5) / len(proteins)) for ranks in (a, b))
    (squares_a, usual_a), (squares_b, usual_b) = _spread(za), _spread(zb)
    degrees = len(a) + len(b) - 2
    variance = (squares_a + squares_b + _PRIOR_DEGREES * (usual_a + usual_b) / 2) / (degrees + _PRIOR_DEGREES)
    error = np.sqrt(np.maximum(variance, 1 / len(proteins)) * (1 / len(a) + 1 / len(b)))
    t = (za.mean(axis=0) - zb.mean(axis=0)) / error
    fdr = stats.false_discovery_control(2 * stats.t.sf(np.abs(t), degrees + _PRIOR_DEGREES))
    change = a.mean(axis=0) - b.mean(axis=0)
    are_apart = (a.min(axis=0) > b.max(axis=0)) | (b.min(axis=0) > a.max(axis=0))
    columns = {"protein": proteins, "rank_a": a.mean(axis=0).round(1), "rank_b": b.mean(axis=0).round(1)}
    columns |= {"rise": change.round(1), "seed_range": np.maximum(np.ptp(a, axis=0), np.ptp(b, axis=0)), "fdr": fdr}
    order = np.argsort(-np.abs(change), kind="stable")
    return pa.table(columns).take(order[(are_apart & (fdr < MOST_FDR))[order]])


def _ranks(table: pa.Table, proteins: pa.Array) -> NDArray[np.float64]:
    """By seed and protein; 1 is the best."""
    rows = table.take(pc.index_in(proteins, table["protein"].combine_chunks())).drop_columns("protein")
    if rows.num_columns < LEAST_SEEDS:
        raise InputError(
            f"it takes {LEAST_SEEDS} seeds to tell a move from chance, but a result has {rows.num_columns}"
        )
    return stats.rankdata([-column.to_numpy() for column in rows.columns], axis=1)


def _spread(scores: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each protein's sum of squares over the seeds, and the mean variance of the tenth of all that rank around it."""
    variances, order = scores.var(axis=0, ddof=1), np.argsort(scores.mean(axis=0))
    usual = np.empty(len(order))
    usual[order] = ndimage.uniform_filter1d(variances[order], len(order) // 10 + 1)
    return variances * (len(scores) - 1), usual
