import statistics

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import dyngraph as dg
import essential as es


def organism(seed):
    rng = np.random.default_rng(seed)
    return nx.gnm_random_graph(60, 400, seed=seed), dict(enumerate(rng.gamma(4, 0.12, (55, 12))))


def live_edges(events):
    """The graph at each step, by replaying the events."""
    alive, graphs, rows = set(), [], events.to_arrow().to_pylist()
    for step in events.steps["t"].to_pylist():
        for row in (row for row in rows if row["t"] == step):
            (alive.add if row["op"] == 1 else alive.remove)((row["u"], row["v"]))
        graphs.append(set(alive))
    return graphs


@pytest.mark.parametrize("seed", range(5))
def test_the_rule_as_written(seed):
    graph, levels = organism(seed)
    active = {}
    for gene, values in levels.items():
        series = [(a + b) / 2 for a, b in zip(values[:6], values[6:], strict=True)]
        sd = statistics.stdev(series)
        active[gene] = [value >= statistics.mean(series) + 3 * sd * (1 - 1 / (1 + sd**2)) for value in series]
    events = dg.expression_events(graph, levels, cycles=2, scale=None)
    expected = [{(u, v) for u, v in graph.edges if v in active and active[u][t] and active[v][t]} for t in range(6)]
    assert live_edges(events) == expected
    assert events.unmeasured == [55, 56, 57, 58, 59]
    rows = [(row["t"], row["op"], row["u"], row["v"]) for row in events.to_arrow().to_pylist()]
    assert rows == sorted(rows)


@pytest.mark.parametrize("shift", [0, -0.5])
@pytest.mark.parametrize("factor", [1e-6, 3, 1000])
def test_the_default_is_free_of_the_unit(factor, shift):
    graph, levels = organism(0)
    given, scaled = ({gene: (values + shift) * f for gene, values in levels.items()} for f in (1, factor))
    assert dg.expression_events(graph, scaled).to_arrow() == dg.expression_events(graph, given).to_arrow()


def test_the_shape_and_order_of_the_inputs_leave_no_trace():
    graph, levels = organism(1)
    expected = dg.expression_events(graph, levels).to_arrow()
    frame = pd.DataFrame(levels).T.sample(frac=1, random_state=0)
    edges = [(v, u) for u, v in reversed(list(graph.edges))] + [(3, 3)]
    table = pa.table({"gene": frame.index, **{f"t{t}": frame[t].to_numpy() for t in frame}})
    twice = np.tile(frame.index, 2), np.vstack([frame * 0.5, frame * 1.5])
    for expression in (frame, table, twice):
        assert dg.expression_events(edges, expression).to_arrow() == expected


def test_constant_and_missing_values_are_never_active():
    levels = {"a": [9, 1, 1, 9], "b": [9, 1, 1, np.nan], "flat": [0.1] * 4, "blank": [np.nan] * 4}
    events = dg.expression_events([("a", other) for other in ("b", "flat", "blank")], levels, static_first=True)
    assert events.steps["edges"].to_pylist() == [3, 1, 0, 0, 0]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"expression": {"x": [1, 2]}}, r"no node of the network has expression.*\[0, 1, 2\].*\['x'\]"),
        ({"expression": {0: [1, 2], 1: [2, 1]}}, "empty.*no two neighbours"),
        ({"expression": {0: [1000, 0, 0], 1: [1000, 0, 0]}, "scale": None}, "empty.*leave scale at 'auto'"),
        ({"expression": {0: [1, 1], 1: [2, 2]}}, "empty.*constant"),
        ({"expression": {0: [1, 2], 1: [2]}}, "same number"),
        ({"cycles": 5}, "12 columns do not make 5"),
        ({"scale": "log"}, "scale"),
    ],
)
def test_refusals(change, cause):
    graph, levels = organism(0)
    with pytest.raises(dg.InputError, match=cause):
        dg.expression_events(**{"network": graph, "expression": levels} | change)


def test_a_series_of_graphs():
    graphs = [nx.gnm_random_graph(15, 30, seed=seed) for seed in range(4)] + [nx.Graph()]
    snapshots = list(dg.Tiles(window=10).run(dg.graph_events(graphs, times=[0, 10, 20, 30, 40])))
    assert [set(s.to_networkx().edges) for s in snapshots] == [set(graph.edges) for graph in graphs]
    with pytest.raises(dg.InputError, match="each later"):
        dg.graph_events(graphs[:2], times=[1, 1])


def test_krogan_has_the_known_sizes(shared):
    data = es.Dataset.read(shared / "yeast/krogan.txt", shared / "yeast/expression.txt", cycles=3, scale=None)
    assert data.events.steps["edges"].to_pylist() == [301, 422, 317, 209, 175, 166, 195, 928, 1001, 297, 347, 244]
