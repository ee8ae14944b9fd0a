"""Our scoring of boosted trees, against LightGBM's own."""

import lightgbm
import numpy as np
import pytest

from essential.models.trees import Trees

pytestmark = pytest.mark.kernels


@pytest.mark.parametrize(
    "shape",
    [{"num_leaves": 16}, {"num_leaves": 200, "min_data_in_leaf": 2, "extra_trees": True}, {"min_data_in_leaf": 9999}],
    ids=["shallow", "deep", "no split"],
)
def test_scores_equal_lightgbms_to_the_last_bit(shape):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(1100, 7)).astype(np.float32)
    rows[:, 0], rows[:, 1] = rows[:, 0].round(), np.maximum(rows[:, 1], 0)
    y = rows[:, 0] * rows[:, 2] + rows[:, 1] > rng.normal(size=len(rows))
    settings = {"objective": "binary", "num_threads": 1, "verbose": -1} | shape
    booster = lightgbm.train(settings, lightgbm.Dataset(rows, y), 20)
    roots = [tree["tree_structure"] for tree in booster.dump_model()["tree_info"]]
    at_thresholds = np.array([[root.get("threshold", 0)] * 7 for root in roots], np.float32)
    beside = [np.nextafter(at_thresholds, side) for side in (-np.inf, np.inf)]
    rows = np.vstack([rows, at_thresholds, *beside])
    assert Trees(booster).log_odds(rows).tolist() == booster.predict(rows, raw_score=True).tolist()
