"""Features against their definitions."""

import numpy as np
import pytest
from scipy import stats

import essential as es
from essential.features.communities import step_graphs


def test_pec_and_wdc_by_their_definitions(synthetic):
    data, _ = synthetic
    around = [set(data.edges[(data.edges == at).any(axis=1)].ravel()) - {at} for at in range(len(data))]
    pec, wdc = es.centrality(data, "PeC"), es.centrality(data, "WDC")
    for u in range(0, len(data), 20):
        ecc = np.array(
            [len(around[u] & around[v]) / max(min(len(around[u]), len(around[v])) - 1, 1) for v in around[u]]
        )
        pcc = np.array([stats.pearsonr(data.expression[u], data.expression[v]).statistic for v in around[u]])
        assert (pec[u], wdc[u]) == pytest.approx((ecc @ pcc, (ecc + pcc).sum() / 2))


def test_step_graphs_are_the_dynamic_network(synthetic):
    data, _ = synthetic
    assert list(map(len, step_graphs(data))) == data.events.steps["edges"].to_pylist()
