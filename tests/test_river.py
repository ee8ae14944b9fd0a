import pickle

import numpy as np
import pytest
from helpers import random_stream
from river import linear_model, preprocessing

import dyngraph as dg


def test_a_pipeline_learns_from_features_that_do_not_hold_the_interaction():
    seen = []

    def record(x):
        seen.append(x["weight"])
        return x

    features = dg.CommunityFeatures(dg.Tiles(ttl=10), u="from", v="to", positives_only=True)
    model = features | record | preprocessing.StandardScaler() | linear_model.LogisticRegression()
    for t, label in enumerate([False, True, True, False]):
        model.learn_one({"from": "a", "to": "b", "t": t}, label)
    assert (seen, features.tracker_.counts.events, features.tracker.counts.events) == ([0, 0, 1, 2], 2, 0)
    sample = {"from": "a", "to": "b", "t": 99}
    assert pickle.loads(pickle.dumps(features)).transform_one(sample) == features.transform_one(sample)
    assert set(features.clone().transform_one(sample).values()) == {0}
    with pytest.raises(dg.InputError, match="no key 'from'"):
        features.transform_one({"u": 1, "v": 2})


@pytest.mark.parametrize("delay", [0, 1, 7])
def test_features_are_those_of_the_samples_time_even_when_learning_lags(delay):
    samples = [{"u": u, "v": v, "t": t} for u, v, t, _ in random_stream(0, n_nodes=8, n_events=120)]
    features = dg.CommunityFeatures(dg.Tiles(ttl=12))
    for at, sample in enumerate(samples):
        learned, fresh = samples[: max(at - delay, 0)], dg.CommunityFeatures(dg.Tiles(ttl=12))
        fresh.tracker_.update([tuple(x.values()) for x in learned])
        fresh.tracker_.advance(sample["t"])
        assert features.transform_one(sample) == fresh.transform_one(sample)
        if at % 10 == 0:
            late = features.transform_one(sample | {"t": 10**6})
            assert late == {name: 12 if learned and name.startswith("time_since") else 0 for name in late}
        if at >= delay:
            features.learn_one(samples[at - delay])
    assert features.tracker_.time == samples[-1 - delay]["t"]


@pytest.mark.parametrize("seed", range(3))
def test_drift_alerts_when_the_groups_begin_to_change(seed):
    """Forty cliques, of which one in twenty is dealt new members in a window; from window 100, one in three."""
    rng, groups, tracker = np.random.default_rng(seed), np.arange(160).reshape(40, 4), dg.Tiles(ttl=1, window=1)
    drift, alerts = dg.ChurnDrift(), []
    for t in range(130):
        groups[rng.random(40) < (0.05 if t < 100 else 0.33)] += 1000
        events = [(group[i], group[k], t) for group in groups.tolist() for i in range(4) for k in range(i)]
        alerts += [snapshot.start for snapshot in tracker.update(events) if drift.update(snapshot)]
    assert 100 <= alerts[0] <= 106
