"""List communities and their members in sorted order."""

import numpy as np

from dyngraph.communities._journal_kernels import CORE_ROW, CoreRows, current_rows
from dyngraph.graph._sorting_kernels import sort_by_key, sort_slots
from dyngraph.jit import Bytes, Int32s, Int64s, clear, hot, lowest_bit, part, threaded, view, without_lowest_bit

# A group is sorted by way of a bit set over all listed nodes, unless that has more than this many words per member.
_MOST_WORDS_PER_MEMBER = 4


@threaded
def current_cores(log: CoreRows) -> tuple[CoreRows, int]:
    """The ``current_rows`` by id, and the sum of their lengths."""
    rows = current_rows(log)
    ids, order, n_members = np.empty(len(rows), np.int64), np.empty(len(rows), np.int32), 0
    for i in range(len(rows)):
        ids[i], order[i] = rows[i].id, i
        n_members += rows[i].length
    sort_by_key(ids, order)
    by_id = np.empty(len(rows), CORE_ROW)
    for i in range(len(rows)):
        by_id[i] = rows[order[i]]
    return by_id, n_members


@hot
def _list_in_order(group: Int32s, ranks: Int32s, keys: Int64s, words: Int64s, spare: Int32s, listed: Int64s) -> None:
    """``ranks`` are by node slot, and ``keys`` by rank. ``words`` are all 0 between calls."""
    if len(words) > _MOST_WORDS_PER_MEMBER * len(group):
        for i in range(len(group)):
            listed[i] = ranks[group[i]]
        sort_by_key(listed, spare)
        for i in range(len(group)):
            listed[i] = keys[listed[i]]
        return
    for node in group:
        words[ranks[node] >> 6] |= np.int64(1) << (ranks[node] & 63)
    count = 0
    for at in range(len(words)):
        word, words[at] = words[at], 0
        while word:
            listed[count] = keys[64 * at + lowest_bit(word)]
            word, count = without_lowest_bit(word), count + 1


@view
def _group(cores: CoreRows, members: Int32s, offsets: Int64s, peripheries: Int32s, i: int, role: int) -> Int32s:
    if role:
        return part(peripheries, offsets[i], offsets[i + 1] - offsets[i])
    return part(members, cores[i].start, cores[i].length)


@threaded
def list_members(
    cores: CoreRows,
    members: Int32s,
    offsets: Int64s,
    peripheries: Int32s,
    keys: Int64s,
    text: Bytes,
    communities: Int64s,
    nodes: Int64s,
) -> None:
    """Fill ``communities`` and ``nodes`` with a row for each membership: the community's id and the node's key.

    Each core is followed by its periphery, unless the ``offsets`` of those are empty. Within each, the rows are sorted
    by node id. ``keys`` and ``text`` give the ids, as for ``sort_slots``.
    """
    ranks, n_roles = np.empty(len(keys), np.int32), 2 if len(offsets) else 1
    clear(ranks)
    for i in range(len(cores)):
        for role in range(n_roles):
            for node in _group(cores, members, offsets, peripheries, i, role):
                ranks[node] = 1
    slots, n_listed = np.empty(min(len(keys), len(nodes)) + 1, np.int32), 0
    for slot in range(len(keys)):
        slots[n_listed] = slot  # without a branch, which would be unpredictable
        n_listed += ranks[slot]
    sort_slots(part(slots, 0, n_listed), keys, text)
    sorted_keys, words = np.empty(n_listed, np.int64), np.zeros(n_listed // 64 + 1, np.int64)
    for rank in range(n_listed):
        ranks[slots[rank]], sorted_keys[rank] = rank, keys[slots[rank]]
    at = 0
    for i in range(len(cores)):
        for role in range(n_roles):
            group, community = _group(cores, members, offsets, peripheries, i, role), cores[i].id
            for row in range(at, at + len(group)):
                communities[row] = community
            _list_in_order(group, ranks, sorted_keys, words, slots, part(nodes, at, len(group)))
            at += len(group)
