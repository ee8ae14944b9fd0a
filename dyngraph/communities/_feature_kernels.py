"""The features of a pair of nodes, and of each row of a table while its events are applied.

``describe`` alone says what a feature is, for river's samples and for tables. A table is a ``Replay``. Kernels cannot
be handed a rule's ``apply`` and still be cached, so each rule has a short loop of its own around ``next_step``.

For each row, the clock moves to its time, the row is described, and then it is applied unless its op is ``PAIR``. The
cores are brought up to date after each move and each event. Leiden's draft depends on when that happens, so
``CommunityFeatures`` does it at the same moments.
"""

import math

import numpy as np

from dyngraph.communities._cores_kernels import Cores
from dyngraph.communities._query_kernels import relation_of
from dyngraph.communities._reason_kernels import NO_UPDATE, QUERY
from dyngraph.graph._deadline_kernels import as_float, is_before
from dyngraph.graph._live_kernels import Graph, degree, find_edge, newest_edge
from dyngraph.graph._turn_kernels import EXPIRIES_PER_CALL, Events
from dyngraph.graph._weights_kernels import Weights, decay, weigh
from dyngraph.jit import Floats, Int64s, Struct, grown, hot, kernel, tiny
from dyngraph.jit._lists_kernels import contents

NAMES = (
    *("min_degree", "max_degree", "weight", "common_neighbours", "min_cores", "max_cores"),
    *("both_core", "one_core", "both_periphery", "adamic_adar", "time_since_pair", "time_since_u", "time_since_v"),
)
N_FEATURES = len(NAMES)
PAIR = 0  # the op of a row that is only described
# Adamic-Adar is summed in whole units, so that it does not depend on the order in which neighbours are stored.
_UNITS = float(1 << 36)
_N_TABULATED = 1024  # the terms of degrees below this are looked up, since a logarithm costs more than the rest
_NO_UPDATE, _QUERY = int(NO_UPDATE), int(QUERY)  # as numbers, for which a rule's ``apply`` is already compiled


class Describer(Struct):
    graph: Graph
    cores: Cores
    pairs: Graph  # the graph that the events reach, which has their times
    weights: Weights  # unused unless the graph is weighted
    terms: Int64s  # by degree: a common neighbour's share of Adamic-Adar, in units
    scratch: Int64s
    first: int  # the time at which the clock started
    ticks_per_unit: float  # of the times that features give


class Replay(Struct):
    describer: Describer
    rows: Events
    told: Events  # what the rule applies: the rows or, if they are weighted, the news of them
    places: Int64s  # by row: where it stands in each column
    columns: Floats  # end to end, in the order of NAMES
    at: int  # the row under way
    stop: int
    is_described: bool  # the row under way has been described, so the next step applies its event
    is_settled: bool  # the cores are up to date, and nothing expires before ``due``
    due: int
    now: int  # the time of the last step, by which nothing is due even if ``due`` is the largest time of all
    n_changes: int  # events and expiries


@tiny
def _term(n_neighbours: int) -> int:
    """Only a node that is paired with itself has a common neighbour of degree 1, whose logarithm would be 0."""
    return int(_UNITS / math.log(max(n_neighbours, 2)) + 0.5)


@kernel
def new_describer(graph: Graph, cores: Cores, pairs: Graph, weights: Weights) -> Describer:
    describer = Describer()
    describer.graph, describer.cores, describer.pairs, describer.weights = graph, cores, pairs, weights
    describer.terms, describer.scratch = np.empty(_N_TABULATED, np.int64), np.zeros(0, np.int64)
    for n_neighbours in range(_N_TABULATED):
        describer.terms[n_neighbours] = _term(n_neighbours)
    pairs.newest = np.zeros(len(pairs.known_neighbour) + 1, np.int32)
    return describer


@kernel
def _enlarge_scratch(describer: Describer) -> None:
    describer.scratch = grown(describer.scratch, 2 * len(describer.cores.words))


@tiny
def _elapsed(pairs: Graph, start: int, end: int) -> float:
    if pairs.float_time:
        return as_float(end) - as_float(start)
    return float(np.uint64(np.int64(end)) - np.uint64(np.int64(start)))  # unsigned, so that it cannot overflow


@tiny
def _time_since(describer: Describer, edge: int, now: int) -> float:
    """With no edge, it is the time for which there is known to have been none."""
    pairs = describer.pairs
    ticks = _elapsed(pairs, pairs.ages[edge].seen if edge else describer.first, now)
    if pairs.ttl and not edge:
        ticks = min(ticks, _elapsed(pairs, 0, pairs.ttl))
    return ticks / describer.ticks_per_unit


@hot
def describe(describer: Describer, u: int, v: int, now: int) -> tuple[float, ...]:
    """In the order of ``NAMES``. The graph and the cores must be up to date."""
    graph, cores, pairs = describer.graph, describer.cores, describer.pairs
    if len(describer.scratch) < 2 * len(cores.words):
        _enlarge_scratch(describer)
    stored, degree_u, degree_v, n_common, cores_u, cores_v, both_core, one_core, both_periphery = relation_of(
        graph, cores, u, v, describer.scratch
    )
    units = 0
    for node in contents(graph.common):
        n_neighbours = degree(graph, node)
        units += describer.terms[n_neighbours] if n_neighbours < _N_TABULATED else _term(n_neighbours)
    weight = float(stored)
    if len(graph.real_weights) and stored:
        weight = as_float(stored) * decay(describer.weights, describer.weights.landmark, now)
    return (
        float(min(degree_u, degree_v)),
        float(max(degree_u, degree_v)),
        weight,
        float(n_common),
        float(min(cores_u, cores_v)),
        float(max(cores_u, cores_v)),
        float(both_core),
        float(one_core),
        float(both_periphery),
        units / _UNITS,
        _time_since(describer, find_edge(pairs, u, v), now),
        _time_since(describer, newest_edge(pairs, u), now),
        _time_since(describer, newest_edge(pairs, v), now),
    )


@kernel
def set_clock(describer: Describer, first: int, ticks_per_unit: float) -> None:
    describer.first, describer.ticks_per_unit = first, ticks_per_unit


@kernel
def describe_one(describer: Describer, u: int, v: int, now: int) -> tuple[float, ...]:
    return describe(describer, u, v, now)


@kernel
def new_replay(describer: Describer, rows: Events, places: Int64s, columns: Floats) -> Replay:
    replay = Replay()
    replay.describer, replay.rows, replay.places, replay.columns = describer, rows, places, columns
    replay.told = describer.weights.news if len(describer.graph.real_weights) else rows
    return replay


@kernel
def choose_rows(replay: Replay, start: int, stop: int) -> None:
    """Come before a rule's loop. A window may have closed since the last one, so nothing counts as settled."""
    replay.at, replay.stop, replay.is_settled, replay.n_changes = start, stop, False, 0


@hot
def _write_row(replay: Replay) -> None:
    rows, i, columns = replay.rows, replay.at, replay.columns
    row, length = describe(replay.describer, rows.us[i], rows.vs[i], rows.times[i]), len(columns) // N_FEATURES
    for k in range(N_FEATURES):
        columns[k * length + replay.places[i]] = row[k]


@tiny
def has_step(replay: Replay) -> bool:
    """Describe the rows that are ready for it. Returns whether something must be applied before the next."""
    rows, float_time = replay.rows, replay.describer.pairs.float_time
    while replay.at < replay.stop:
        now = rows.times[replay.at]
        if replay.is_described or not (
            replay.is_settled and (now == replay.now or is_before(now, replay.due, float_time))
        ):
            return True
        _write_row(replay)
        replay.is_described = rows.ops[replay.at] != PAIR
        replay.at += int(not replay.is_described)
    return False


@tiny
def next_step(replay: Replay, n_nodes: int) -> tuple[int, int, int, int]:
    """The last four arguments of the rule's ``apply``. As in ``Weigher.apply``, weighted events are weighed first."""
    start, stop, now = replay.at, replay.at + int(replay.is_described), replay.rows.times[replay.at]
    replay.now = now
    if not len(replay.describer.graph.real_weights):
        return start, stop, now, _QUERY
    status = weigh(replay.describer.weights, n_nodes, replay.rows, start, stop, now)
    _note(replay, status)
    return 0, status[2], 0, _QUERY if replay.is_settled else _NO_UPDATE


@tiny
def _note(replay: Replay, status: tuple[int, int, int, int]) -> None:
    reached, n_expired, _, replay.due = status
    replay.n_changes += n_expired + reached - replay.at
    replay.is_settled = n_expired < EXPIRIES_PER_CALL
    replay.is_described, replay.at = replay.is_described and reached == replay.at, reached


@tiny
def end_step(replay: Replay, status: tuple[int, int, int, int]) -> None:
    """Given what the rule's ``apply`` returned."""
    if not len(replay.describer.graph.real_weights):
        _note(replay, status)


@tiny
def outcome(replay: Replay) -> tuple[int, int]:
    """See ``Rule.replay``."""
    return replay.n_changes, replay.describer.graph.index.size
