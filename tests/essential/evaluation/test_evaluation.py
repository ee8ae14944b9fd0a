"""Metrics, splits, and comparisons between models."""

import csv
import json

import numpy as np
import pytest
from sklearn import metrics
from threadpoolctl import threadpool_info

import essential as es
from dyngraph import InputError
from essential.evaluation.comparison import weighted_metrics
from essential.evaluation.metrics import calibration_error
from essential.evaluation.splits import group_numbers


def test_calibration_error():
    assert calibration_error(np.array([0, 1, 1, 1]), np.array([0.25, 0.25, 0.9, 1.0])) == pytest.approx((0.5 + 0.1) / 4)


def test_groups_stay_in_one_fold(synthetic, synthetic_files, command, write, tmp_path):
    data, labels = synthetic
    result, communities = es.cross_validate(es.Ranker(data), labels, split="grouped"), group_numbers(data)
    assert all(len(set(result.fold[(communities == number) & (result.y >= 0)])) <= 1 for number in set(communities))
    pairs = [(name, at // 20) for at, name in enumerate(data.proteins[:400])] + [(data.proteins[0], 7)]
    groups = write("groups.csv", "protein,group\n" + "".join(f"{name.lower()},{group}\n" for name, group in pairs))
    options = "--ppi", synthetic_files.inputs["ppi"], "--labels", synthetic_files.labels, "--model", "dc", "--jobs", 1
    status, out, _ = command("essential", "predict", *options, "--groups", groups, "--out", tmp_path / "out")
    rows = csv.DictReader((tmp_path / "out" / "predictions.tsv").read_text().splitlines(), delimiter="\t")
    folds = {row["protein"]: row["fold"] for row in rows}
    assert (status, "dc, random split" in out) == (0, True)
    assert len({folds[name] for name, group in pairs if group in (0, 7)} - {""}) == 1
    assert "auc" in json.loads((tmp_path / "out" / "metrics.json").read_text())["dc"]["random_split"]
    with pytest.raises(InputError, match="do not make 5 folds"):
        es.cross_validate(es.Ranker(data), labels, split="grouped", groups=[data.proteins[:300], data.proteins[300:]])


def test_bootstrap_metrics_equal_scikit_learns():
    rng = np.random.default_rng(0)
    y, scores, counts = rng.integers(2, size=80), rng.integers(12, size=80) / 12, rng.integers(3, size=(4, 80))
    plain = [
        [
            metrics.roc_auc_score(y, scores, sample_weight=w),
            metrics.average_precision_score(y, scores, sample_weight=w),
            metrics.f1_score(y, scores > 0.5, sample_weight=w),
        ]
        for w in counts
    ]
    np.testing.assert_allclose(weighted_metrics(y, scores, scores > 0.5, counts).T, plain)


def test_fits_in_threads_give_the_same_results_and_leave_the_limits_as_they_were(synthetic):
    data, labels = synthetic
    model = es.Ensemble(data)
    alone, limits = es.cross_validate(model, labels, folds=3, explain=True), threadpool_info()
    together = es.cross_validate(model, labels, folds=3, explain=True, jobs=3)
    assert (together.predictions(), threadpool_info()) == (alone.predictions(), limits)


def test_comparisons_are_paired_and_jobs_change_nothing(synthetic):
    data, labels = synthetic
    models = {name: es.ECDEP(data, batch_size=128, epochs=1, device="cpu") for name in ("a", "twin")}
    models["bc"] = es.Ranker(data, by="bc")
    alone, parallel = (es.evaluate(models, labels, folds=3, jobs=jobs) for jobs in (1, 2))
    assert all(np.array_equal(alone[name].scores, parallel[name].scores) for name in models)
    versus = es.compare(alone)
    assert (versus["twin"]["auc"], versus["twin"]["ap_interval"]) == (0, [0, 0])
    assert versus["bc"]["auc_interval"][0] < versus["bc"]["auc"] < versus["bc"]["auc_interval"][1] < 0
    with pytest.raises(InputError, match="same proteins, labels and folds"):
        es.compare({"a": alone["a"], "b": es.cross_validate(models["bc"], labels, seed=1)})
