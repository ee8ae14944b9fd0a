"""ECDEP, its sampler and selection, and the protocol that keeps test labels away from training."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_selection import RFE
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.svm import LinearSVC

import essential as es
from dyngraph import InputError
from essential.evaluation import folds
from essential.features.communities import cores
from essential.features.tables import terms
from essential.models.sampler import Sampler


def test_the_sampler_is_balanced_and_reaches_everyone():
    y = (np.arange(1000) < 100).astype(int)
    sampler = Sampler(y)
    epochs = list(sampler.epochs(20, np.random.default_rng(0)))
    assert (1 - 1 / 9) ** len(epochs) < 0.001 <= (1 - 1 / 9) ** (len(epochs) - 1)
    assert all((len(set(epoch)), y[epoch].sum()) == (200, 100) for epoch in epochs)
    assert len(set(np.concatenate(epochs))) > 990
    assert 1 / (1 + np.exp(-sampler.correction)) == pytest.approx(0.1)
    assert 1 / (1 + np.exp(-Sampler(1 - y).correction)) == pytest.approx(0.9)


@pytest.mark.parametrize("seed", range(3))
def test_selection_with_step_one_is_plain_rfe(seed):
    rng = np.random.default_rng(seed)
    x = (rng.random((600, 30)) < 0.1) & (rng.random((600, 1)) < 0.6)
    y = rng.random(600) < 0.2 + 0.5 * x[:, :5].any(axis=1)
    plain = RFE(LinearSVC(dual=False), n_features_to_select=8).fit(x.astype(float), y)
    assert es.SvmRfe(8, step=1).fit(sparse.csr_array(x), y).get_support().tolist() == plain.support_.tolist()
    assert es.SvmRfe(8).fit(x, y).get_support()[:5].all()


def test_it_is_a_scikit_learn_classifier(synthetic):
    data, labels = synthetic
    model = es.ECDEP(data, epochs=5)
    assert clone(model).data is data
    assert cross_val_score(model, labels.proteins, labels.y, cv=3, scoring="roc_auc").mean() > 0.6
    search = GridSearchCV(model, {"n_communities": [4, 64]}, cv=2, scoring="average_precision").fit(
        labels.proteins, labels.y
    )
    assert set(search.predict(data.proteins)) == {0, 1}


def test_the_same_seed_gives_the_same_scores_in_any_order(synthetic):
    data, labels = synthetic

    def scores(seed, order):
        model = es.ECDEP(data, random_state=seed).fit(labels.proteins[order], labels.y[order])
        return model.predict_proba(data.proteins).tolist()

    assert scores(0, slice(None)) == scores(0, slice(None, None, -1)) != scores(1, slice(None))


def test_no_label_reaches_the_scores_of_its_own_fold(synthetic, monkeypatch):
    data, labels = synthetic
    fixed = folds.assign_folds(labels.y, 3, 0)
    monkeypatch.setattr(folds, "assign_folds", lambda *_: fixed)
    flipped = es.Labels(labels.proteins, np.where(fixed == 0, 1 - labels.y, labels.y))
    before, after = (es.cross_validate(es.ECDEP(data, n_communities=8), given) for given in (labels, flipped))
    assert (before.scores == after.scores)[before.fold == 0].all()
    assert (before.calls == after.calls)[before.fold == 0].all()
    assert (before.scores != after.scores)[before.fold == 1].all()


@pytest.mark.parametrize("missing", ["localization", "expression"])
def test_it_runs_with_fewer_inputs(synthetic_files, missing):
    data = es.Dataset.read(**synthetic_files.inputs | {missing: None})
    assert es.cross_validate(es.ECDEP(data), es.read_labels(synthetic_files.labels, data), folds=3).metrics["auc"] > 0.6


def test_own_features_are_used(synthetic_files, synthetic, write):
    _, labels = synthetic
    telling = write("telling.tsv", "".join(f"{p}\t{y * 1e6}\n" for p, y in zip(labels.proteins, labels.y, strict=True)))
    data = es.Dataset.read(**synthetic_files.inputs, features=telling)
    assert es.cross_validate(es.ECDEP(data), labels, folds=3).metrics["auc"] > 0.95


def test_refusals(synthetic, write):
    data, labels = synthetic
    for proteins, y, cause in [
        (labels.proteins, 0 * labels.y, "one class only"),
        (labels.proteins, labels.y + 1, "a 0 or a 1"),
        (["SYN0001", "nobody"], [0, 1], "'nobody' is not in the network"),
    ]:
        with pytest.raises(InputError, match=cause):
            es.ECDEP(data).fit(proteins, y)
    with pytest.raises(InputError, match="nothing to learn from"):
        es.ECDEP(es.Dataset.read(write("path.tsv", "p\tq\nq\tr\n"))).fit(["p", "q"], [0, 1])
    with pytest.raises(InputError, match="folds are not possible"):
        es.cross_validate(es.ECDEP(data), labels, folds=500)


@pytest.fixture(scope="module")
def krogan(shared):
    yeast = shared / "yeast"
    data = es.Dataset.read(yeast / "krogan.txt", yeast / "expression.txt", yeast / "localization.tsv.gz", 3)
    return data, es.read_labels(yeast / "labels.tsv", data)


def test_features_on_krogan(krogan):
    data, _ = krogan
    counts = np.sort(data.localization.scores[data.modelled].sum(axis=0))[::-1]
    assert data.computed(terms, True)[data.modelled].sum(axis=0).tolist() == [
        *counts[:10],
        *counts[64:][counts[64:] > 0],
    ]
    distinct = {community.core for snapshot in es.snapshots(data) for community in snapshot.communities}
    assert {
        frozenset(data.proteins[column > 0]) for column in data.computed(cores, None).matrix.T.toarray()
    } == distinct


@pytest.mark.slow
def test_accuracy_on_krogan_and_none_on_shuffled_labels(krogan):
    data, labels = krogan
    real = es.cross_validate(es.ECDEP(data), labels)
    assert real.metrics["auc"] > 0.790
    assert real.metrics["ap"] > 0.665
    assert real.scores[data.modelled].mean() == pytest.approx(labels.y.mean(), abs=0.03)
    shuffled = es.Labels(labels.proteins, np.random.default_rng(0).permutation(labels.y))
    assert es.cross_validate(es.ECDEP(data), shuffled).metrics["auc"] == pytest.approx(0.5, abs=0.04)
