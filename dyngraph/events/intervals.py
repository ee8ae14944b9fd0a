"""Intervals as births and deaths. Those of one pair that overlap or touch are their union."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dyngraph.arrow_arrays import in_one_piece
from dyngraph.events.batch import ADD, REMOVE, Batch


def interval_events(starts: Batch, ends: pa.Array) -> Batch:
    """In time order. An edge is alive on ``[start, end)``, and for good if its end is null.

    If the intervals have weights, each start is an event, and adds its weight to the edge for the rest of its life.
    """
    assert starts.times is not None
    n, is_open = len(starts), ends.is_null().to_numpy(zero_copy_only=False)
    times, ranks = np.unique(np.concatenate([starts.times.ticks, ends.fill_null(0).to_numpy()]), return_inverse=True)
    first, last = ranks[:n], np.where(is_open, len(times), ranks[n:])
    nodes = (
        in_one_piece(pc.dictionary_encode(pa.concat_arrays([starts.u, starts.v]))).indices.to_numpy().astype(np.int64)
    )
    low, high = np.minimum(nodes[:n], nodes[n:]), np.maximum(nodes[:n], nodes[n:])
    pairs = np.unique(low * 2 * n + high, return_inverse=True)[1]

    # Each pair gets a stretch of its own on one axis, so that one running maximum serves them all.
    base = pairs * (len(times) + 2)
    order = np.argsort(base + first, kind="stable")
    reach = np.maximum.accumulate((base + last)[order])
    begins = np.flatnonzero(np.append(True, (base + first)[order][1:] > reach[:-1]))
    born = order[begins]
    died = reach[np.append(begins[1:], n) - 1] - base[born]
    mortal = (died < len(times)) & (low != high)[born]

    added = born if starts.weights is None else order
    rows, moments = np.concatenate([added, born[mortal]]), np.concatenate([first[added], died[mortal]])
    # At one time deaths come before births, unless the edge was last seen at that very time.
    last_added = added[np.append(begins[1:], n) - 1] if added is order else born
    turns = np.concatenate([np.ones(len(added), int), 2 * (died == first[last_added])[mortal]])
    order = np.lexsort((rows, turns, moments))
    rows, ops = rows[order], np.where(turns[order] == 1, ADD, REMOVE).astype(np.int8)
    weights = None if starts.weights is None else starts.weights[rows]
    moved = replace(starts, u=starts.u.take(rows), v=starts.v.take(rows), ops=ops, weights=weights)
    return replace(moved, times=replace(starts.times, ticks=times[moments[order]]), from_intervals=True)
