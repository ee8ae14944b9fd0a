"""Intervals as births and deaths. Those of one pair that overlap or touch are their union."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dyngraph.arrow_arrays import in_one_piece
from dyngraph.events.batch import ADD, REMOVE, Batch


def interval_events(starts: Batch, ends: pa.Array) -> Batch:
    """In time order. An edge is alive on ``[start, end)``, and for good if its end is null."""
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

    rows, moments = np.concatenate([born, born[mortal]]), np.concatenate([first[born], died[mortal]])
    # At one time deaths come before births, but for that of an interval with no length.
    turns = np.concatenate([np.ones(len(born), int), 2 * (died == first[born])[mortal]])
    order = np.lexsort((rows, turns, moments))
    rows, ops = rows[order], np.where(turns[order] == 1, ADD, REMOVE).astype(np.int8)
    return Batch(
        starts.u.take(rows), starts.v.take(rows), replace(starts.times, ticks=times[moments[order]]), ops, True
    )
