"""The lives of communities, worked out from a run's rows."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dyngraph.arrow_arrays import in_one_piece
from dyngraph.communities.attributes import attributes_of, commonest

BEGINNINGS, ENDINGS = ("birth", "split", "resurgence"), ("merge", "death")


def with_times(rows: pa.Table, windows: pa.Table) -> pa.Table:
    """With ``start`` and ``end`` after the first column, ``window``."""
    times = windows.select(["start", "end"]).take(pc.index_in(rows["window"], in_one_piece(windows["window"])))
    return rows.add_column(1, "start", times["start"]).add_column(2, "end", times["end"])


def life_of(community: int, cores: pa.Table, changes: pa.Table) -> pa.Table:
    """A row for each window in which a community lived or ended, from its core's rows and the changes that name it."""
    members: dict[int, list[Any]] = {}
    for window, node in zip(cores["window"].to_pylist(), cores["node"].to_pylist(), strict=True):
        members.setdefault(window, []).append(node)
    relatives: dict[tuple[int, bool], list[int]] = {}  # by window, and by whether they are parents
    for window, kind, subject, other in zip(*changes.to_pydict().values(), strict=True):
        members.setdefault(window, [])
        if other is not None:
            is_own = subject == community
            relatives.setdefault((window, is_own == (kind in BEGINNINGS)), []).append(other if is_own else subject)
    rows, before = [], list[Any]()
    for window, now in sorted(members.items()):
        joined, left = sorted(set(now).difference(before)), sorted(set(before).difference(now))
        rows.append(
            (window, len(now), now, joined, left, *(relatives.get((window, side), []) for side in (True, False)))
        )
        before = now
    types = {"window": pa.int64(), "size": pa.int64()}
    types |= dict.fromkeys(("members", "joined", "left"), pa.list_(cores["node"].type))
    types |= dict.fromkeys(("parents", "children"), pa.list_(pa.int64()))
    return pa.table(dict(zip(types, zip(*rows, strict=True), strict=True)), pa.schema(types))


def flows_between(before: pa.Table, after: pa.Table) -> pa.Table:
    """From the core rows of two windows."""
    sides = (
        rows.select(["community", "node"]).rename_columns([name, "node"])
        for name, rows in (("from", before), ("to", after))
    )
    counted = (
        next(sides)
        .join(next(sides), "node", join_type="full outer")
        .group_by(["from", "to"])
        .aggregate([([], "count_all")])
    )
    return counted.rename_columns(["from", "to", "n_nodes"]).sort_by([("from", "ascending"), ("to", "ascending")])


def sizes_and_likeness(cores_by_window: Iterable[pa.Table]) -> pa.Table:
    """For each community of each window: its size, and its Jaccard index with its core in the window before, if any."""
    pieces, before = [], None
    for cores in cores_by_window:
        ids, owners, sizes = np.unique(cores["community"].to_numpy(), return_inverse=True, return_counts=True)
        likeness = np.full(len(ids), np.nan)
        if before is not None and len(before) and len(cores):
            nodes = pa.concat_arrays([in_one_piece(rows["node"]) for rows in (before, cores)]).dictionary_encode()
            old_ids = before["community"].to_numpy()
            codes = np.append(old_ids, ids[owners]) * len(nodes.dictionary) + nodes.indices.to_numpy()
            shared = np.bincount(owners, np.isin(codes[len(before) :], codes[: len(before)], assume_unique=True))
            old_sizes = old_ids.searchsorted(ids, "right") - old_ids.searchsorted(ids)
            likeness = np.where(old_sizes > 0, shared / (old_sizes + sizes - shared), np.nan)
        window = np.repeat(cores["window"][:1].to_numpy(), len(ids))
        pieces.append(
            pa.table(
                {"community": ids, "window": window, "size": sizes, "likeness": pa.array(likeness, from_pandas=True)}
            )
        )
        before = cores
    return pa.concat_tables(pieces)


def lifetimes_of(lives: pa.Table, changes: pa.Table, windows: pa.Table) -> pa.Table:
    """From ``sizes_and_likeness``, and all the changes and windows."""
    measures = [("window", "min"), ("window", "max"), ("window", "count"), ("size", "max"), ("likeness", "mean")]
    summary = lives.group_by("community", use_threads=False).aggregate(measures).sort_by("community")
    ids, kinds = in_one_piece(summary["community"]), pc.field("kind")

    def of_each(rows: pa.Table) -> pa.Table:
        """Each community's first among some changes."""
        return rows.take(pc.index_in(ids, in_one_piece(rows["community"])))

    def start_of(numbers: Any) -> pa.ChunkedArray:
        return windows["start"].take(pc.index_in(numbers, in_one_piece(windows["window"])))

    beginning, ending = (
        of_each(changes.filter(kinds.isin(BEGINNINGS))),
        of_each(changes.filter(kinds.isin(ENDINGS))[::-1]),
    )
    beginning, ending = (
        rows.take(pa.array(np.arange(len(ids)), mask=~holds.fill_null(False).to_numpy()))
        for rows, holds in (
            (beginning, pc.equal(beginning["window"], summary["window_min"])),  # else its beginning was deleted
            (ending, pc.greater(ending["window"], summary["window_max"])),  # else it came back
        )
    )
    returns = np.sort(changes.filter(kinds == "resurgence")["community"].to_numpy())
    columns = {"community": ids, "birth": start_of(summary["window_min"]), "end": start_of(ending["window"])}
    columns |= {"origin": beginning["kind"], "parent": beginning["other"]}
    columns |= {"cause": ending["kind"], "merged_into": ending["other"], "n_windows": summary["window_count"]}
    columns |= {"n_resurgences": returns.searchsorted(ids, "right") - returns.searchsorted(ids)}
    return pa.table(columns | {"peak_size": summary["size_max"], "stability": summary["likeness_mean"]})


def at_median_size(lives: pa.Table) -> pa.Table:
    """Each community's row of median size, by community. At its peak it has often swallowed others for a moment."""
    ordered = lives.sort_by([("community", "ascending"), ("size", "ascending"), ("window", "ascending")])
    _, firsts, counts = np.unique(ordered["community"].to_numpy(), return_index=True, return_counts=True)
    return ordered.take(firsts + (counts - 1) // 2)


def summarised(chosen: pa.Table, core_pieces: Iterable[pa.Table], attributes: pa.Table) -> dict[str, pa.Array]:
    """The commonest attributes of each community's members in the window that is chosen for it."""
    ids, windows = (chosen[name].to_numpy() for name in ("community", "window"))
    members = pa.concat_tables(
        rows.filter(rows["window"].to_numpy() == windows[ids.searchsorted(rows["community"].to_numpy())])
        for rows in core_pieces
    )
    return commonest(
        ids.searchsorted(members["community"].to_numpy()), len(ids), attributes_of(members["node"], attributes)
    )
