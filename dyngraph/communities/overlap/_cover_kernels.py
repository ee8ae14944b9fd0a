"""The labels that each node holds in each round, and what follows from those for each label.

Round 0 is the partition: a node's one label there is its *home*. The last round gives the communities.
"""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from dyngraph.jit import Bytes, Floats, Int32s, Int64s, Struct, array_of, grown, hot, kernel, record, tiny
from dyngraph.jit._lists_kernels import Lists, Stack, append, items, new_lists, new_stack, push

LAST_ROUND = 4
N_ROUNDS = LAST_ROUND + 1
LEVELS_PER_DOUBLING = 4

# A node's first two labels, with 0 for none. The second is negated if the node has more.
HELD = record(first=np.int32, second=np.int32)
LABEL = record(
    n_holders=np.int32,  # the nodes that hold it in any round
    n_members=np.int32,  # those that hold it in the last
    is_resized=np.bool_,  # whether it is in ``Cover.resized``
    is_to_check=np.bool_,  # whether it is in ``Cover.to_check``
)


class Cover(Struct):
    # By node * N_ROUNDS + round. Most nodes hold one label or two, so those stand apart, where they are quick to read.
    held: Annotated[NDArray[Any], array_of(HELD)]
    more: Lists
    degrees: Int32s  # by node, as counted in the volumes
    marked: Bytes  # by node; all 0 between calls

    labels: Annotated[NDArray[Any], array_of(LABEL)]
    holders: Lists  # by label; until ``tidy_holders`` it may list nodes that have dropped it, or list one twice
    volumes: Int64s  # by label * N_ROUNDS + round: the sum of the degrees of the nodes that hold it
    rounded: Floats  # beside those: the volume rounded to a level, when the next round was last brought up to date
    resized: Stack  # labels whose volumes may have changed since then
    to_check: Stack  # labels that may have come to lie inside another, or ceased to


@kernel
def new_cover() -> Cover:
    cover = Cover()
    cover.held, cover.more, cover.degrees = np.zeros(0, HELD), new_lists(), np.zeros(0, np.int32)
    cover.marked, cover.labels, cover.holders = np.zeros(0, np.uint8), np.zeros(0, LABEL), new_lists()
    cover.volumes, cover.rounded = np.zeros(0, np.int64), np.zeros(0)
    cover.resized, cover.to_check = new_stack(), new_stack()
    return cover


@kernel
def reserve_cover(cover: Cover, n_nodes: int, n_labels: int) -> None:
    if n_nodes > len(cover.degrees):
        cover.degrees = grown(cover.degrees, n_nodes)
        cover.marked, n_places = grown(cover.marked, len(cover.degrees)), N_ROUNDS * len(cover.degrees)
        cover.held, cover.more.heads = grown(cover.held, n_places), grown(cover.more.heads, n_places)
    if n_labels > len(cover.labels):
        cover.labels = grown(cover.labels, n_labels)
        cover.holders.heads, n_places = grown(cover.holders.heads, len(cover.labels)), N_ROUNDS * len(cover.labels)
        cover.volumes, cover.rounded = grown(cover.volumes, n_places), grown(cover.rounded, n_places)


@tiny
def place_of(item: int, round: int) -> int:
    """Of a node or a label, in the arrays that go by round."""
    return N_ROUNDS * item + round


@tiny
def n_labels_at(cover: Cover, place: int) -> int:
    held = cover.held[place]
    return int(held.first > 0) + int(held.second > 0) if held.second >= 0 else 2 + cover.more.heads[place].length


@tiny
def label_at(cover: Cover, place: int, k: int) -> int:
    if k < 2:
        return int(abs(cover.held[place].second) if k else cover.held[place].first)
    return int(cover.more.pool[cover.more.heads[place].start + k - 2])


@tiny
def _set_label_at(cover: Cover, place: int, k: int, label: int) -> None:
    """The sign of the second is for the caller to mend."""
    if k == 0:
        cover.held[place].first = label
    elif k == 1:
        cover.held[place].second = label
    else:
        cover.more.pool[cover.more.heads[place].start + k - 2] = label


@tiny
def holds_label(cover: Cover, place: int, label: int) -> bool:
    is_found = False
    for k in range(n_labels_at(cover, place)):
        is_found |= label_at(cover, place, k) == label
    return is_found


@hot
def _holds_in_any_round(cover: Cover, node: int, label: int) -> bool:
    round = 0
    while round < N_ROUNDS and not holds_label(cover, place_of(node, round), label):
        round += 1
    return round < N_ROUNDS


@tiny
def _add_volume(cover: Cover, label: int, round: int, volume: int) -> None:
    cover.volumes[place_of(label, round)] += volume
    if not cover.labels[label].is_resized:
        cover.labels[label].is_resized = True
        push(cover.resized, label)


@hot
def set_degree(cover: Cover, node: int, degree: int) -> None:
    change, cover.degrees[node] = degree - cover.degrees[node], degree
    for round in range(LAST_ROUND if change else 0):  # nothing reads the last round's volumes
        for k in range(n_labels_at(cover, place_of(node, round))):
            _add_volume(cover, label_at(cover, place_of(node, round), k), round, change)


@hot
def tidy_holders(cover: Cover, label: int) -> None:
    holders, count = items(cover.holders, label), 0
    if len(holders) == cover.labels[label].n_holders:
        return
    for node in holders:
        if not cover.marked[node] and _holds_in_any_round(cover, node, label):
            cover.marked[node], holders[count] = 1, node
            count += 1
    for k in range(count):
        cover.marked[holders[k]] = 0
    cover.holders.heads[label].length = count


@hot
def add_label(cover: Cover, node: int, round: int, label: int) -> None:
    if not _holds_in_any_round(cover, node, label):
        cover.labels[label].n_holders += 1
        append(cover.holders, label, node)
    place = place_of(node, round)
    count = n_labels_at(cover, place)
    if count < 2:
        _set_label_at(cover, place, count, label)
    else:
        append(cover.more, place, label)
        cover.held[place].second = -abs(cover.held[place].second)
    cover.labels[label].n_members += round == LAST_ROUND
    _add_volume(cover, label, round, cover.degrees[node])


@hot
def drop_label(cover: Cover, node: int, round: int, k: int) -> None:
    """Drop the k-th of a node's labels. The last takes its place."""
    place = place_of(node, round)
    count, label = n_labels_at(cover, place), label_at(cover, place, k)
    _set_label_at(cover, place, k, label_at(cover, place, count - 1))
    _set_label_at(cover, place, count - 1, 0)
    if count > 2:
        cover.more.heads[place].length -= 1
        cover.held[place].second = abs(cover.held[place].second) * (-1 if count > 3 else 1)
    cover.labels[label].n_members -= round == LAST_ROUND
    _add_volume(cover, label, round, -cover.degrees[node])
    if not _holds_in_any_round(cover, node, label):
        cover.labels[label].n_holders -= 1
        if cover.holders.heads[label].length > 2 * cover.labels[label].n_holders + 8:
            tidy_holders(cover, label)


@tiny
def schedule_check(cover: Cover, label: int) -> None:
    if not cover.labels[label].is_to_check:
        cover.labels[label].is_to_check = True
        push(cover.to_check, label)
