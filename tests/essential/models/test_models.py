"""DeepEP, the baselines and the ablations."""

import numpy as np
import pytest
import torch

import essential as es
from dyngraph import InputError
from essential.models.catalogue import MODELS
from essential.models.layers import GraphConvolution, MultiScale


def quick(name, data, device="cpu"):
    model = es.make_model(name, data, device=device)
    return model.set_params(batch_size=128, epochs=1) if "epochs" in model.get_params() else model


@pytest.mark.parametrize(
    "name", [*(name for name in MODELS if name not in ("orthologs", "ep-edl")), "ecdep-without-step-3"]
)
def test_every_model_learns_from_its_training_labels_alone(synthetic, name):
    data, labels = synthetic
    train = slice(None, None, 2)
    first = quick(name, data).fit(labels.proteins[train], labels.y[train])
    if not isinstance(first, es.Ranker):  # a fit on other labels in between must leave nothing behind in the dataset
        assert not np.array_equal(quick(name, data).fit(labels.proteins, labels.y).scores_, first.scores_)
    again = quick(name, data).fit(labels.proteins[train], labels.y[train])
    assert np.array_equal(again.predict_proba(data.proteins), first.predict_proba(data.proteins))
    assert 0 <= first.scores_.min() < first.scores_.max() <= 1


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
@pytest.mark.parametrize("name", ["ecdep", "deepep", "mbiep", "gcn", "ecdep-bigru", "ecdep-lstm"])
def test_a_gpu_learns_as_the_processor_does(synthetic, name):
    data, labels = synthetic
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    cpu, gpu, again = (
        es.cross_validate(es.make_model(name, data, device=d), labels, folds=2) for d in ("cpu", "auto", "cuda")
    )
    assert torch.cuda.max_memory_allocated() > before
    assert gpu.metrics["auc"] == pytest.approx(cpu.metrics["auc"], abs=0.04)
    assert gpu.scores == pytest.approx(again.scores, abs=1e-3)


def test_multi_scale_is_three_convolutions():
    layer, series = MultiScale(3), torch.randn(5, 3, 7)
    filters = layer.filters.weight.view(3, 8, 3, 5)
    parts = [
        torch.conv1d(series, filters[at, :, :, 2 - at : 3 + at], layer.filters.bias.view(3, 8)[at], padding=at)
        for at in range(3)
    ]
    torch.testing.assert_close(layer(series), torch.cat(parts, dim=1).relu().amax(dim=2))


def test_graph_convolution_is_the_published_formula():
    features = np.random.default_rng(0).random((4, 3), np.float32)
    layer = GraphConvolution(np.array([[0, 1], [1, 2], [1, 3]]), features).eval()
    linked = torch.tensor([[1.0, 1, 0, 0], [1, 1, 1, 1], [0, 1, 1, 0], [0, 1, 0, 1]])
    spread = linked / torch.outer(linked.sum(0), linked.sum(0)).sqrt()
    expected = (spread @ layer.second(layer.first(spread @ torch.tensor(features)))).relu()
    torch.testing.assert_close(layer(torch.tensor([3, 0])), expected[[3, 0]])


@pytest.mark.parametrize("name", ["deepep", "mbiep"])
@pytest.mark.parametrize(("cycles", "columns"), [(1, "1,7"), (2, "1-6"), (4, "1-36")])
def test_any_number_of_cycles_and_time_points(synthetic_files, synthetic, name, cycles, columns):
    data = es.Dataset.read(**synthetic_files.inputs | {"cycles": cycles}, expression_columns=columns)
    labels = synthetic[1]
    assert quick(name, data).fit(labels.proteins, labels.y).score(labels.proteins, labels.y) > 0.55


def test_a_model_that_needs_expression_says_so(synthetic_files, synthetic):
    data, labels = es.Dataset.read(synthetic_files.inputs["ppi"]), synthetic[1]
    for name in ("deepep", "pec", "ecdep-gru"):
        with pytest.raises(InputError, match="read the data with expression="):
            es.cross_validate(es.make_model(name, data), labels)


def test_a_ranker_calls_the_training_share(synthetic):
    data, labels = synthetic
    assert es.Ranker(data, by="EC").fit(labels.proteins, labels.y).predict(labels.proteins).sum() == labels.y.sum()


def test_suites_name_models_that_exist(synthetic):
    data, _ = synthetic
    names = {name for paper in ("deepep", "ecdep") for name in es.suite(paper, data)}
    assert names == {
        *(name for name in MODELS if "ensemble" not in name and name not in ("consensus", "orthologs", "ep-edl")),
        *(f"ecdep-without-step-{step}" for step in range(12)),
    }
    with pytest.raises(InputError, match="no model 'best'"):
        es.make_model("best", data)


@pytest.mark.slow
def test_deepep_on_krogan(shared):
    data = es.Dataset.read(shared / "yeast/krogan.txt", shared / "yeast/expression.txt", cycles=3)
    result = es.cross_validate(es.DeepEP(data), es.read_labels(shared / "yeast/labels.tsv", data))
    assert result.metrics["auc"] > 0.746
    assert result.metrics["ap"] > 0.590
