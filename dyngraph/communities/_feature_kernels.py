"""The features of a pair of nodes. ``describe`` alone says what they are, for river's samples and for tables."""

import math

import numpy as np

from dyngraph.communities._cores_kernels import Cores
from dyngraph.communities._query_kernels import relation_of
from dyngraph.graph._deadline_kernels import as_float
from dyngraph.graph._live_kernels import Graph, degree, find_edge, newest_edge
from dyngraph.graph._weights_kernels import Weights, decay
from dyngraph.jit import Int64s, Struct, grown, hot, kernel, tiny
from dyngraph.jit._lists_kernels import contents

NAMES = (
    *("min_degree", "max_degree", "weight", "common_neighbours", "min_cores", "max_cores"),
    *("both_core", "one_core", "both_periphery", "adamic_adar", "time_since_pair", "time_since_u", "time_since_v"),
)
N_FEATURES = len(NAMES)
# Adamic-Adar is summed in whole units, so that it does not depend on the order in which neighbours are stored.
_UNITS = float(1 << 36)
_N_TABULATED = 1024  # the terms of degrees below this are looked up, since a logarithm costs more than the rest


class Describer(Struct):
    graph: Graph
    cores: Cores
    pairs: Graph  # the graph that the events reach, which has their times
    weights: Weights  # unused unless the graph is weighted
    terms: Int64s  # by degree: a common neighbour's share of Adamic-Adar, in units
    scratch: Int64s
    first: int  # the time at which the clock started
    ticks_per_unit: float  # of the times that features give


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
