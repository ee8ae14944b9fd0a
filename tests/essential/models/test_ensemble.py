import csv
import pickle
import shutil

import numpy as np
import pyarrow as pa
import pytest
from helpers import FORMATS
from sklearn.metrics import roc_auc_score

import dyngraph as dg
import essential as es
from dyngraph.io import write_table
from essential.evaluation.splits import folds_by_name
from essential.models import ensemble
from essential.models.label_means import NeighbourLabelMeans


@pytest.fixture(autouse=True)
def few_trees(monkeypatch):
    monkeypatch.setattr(ensemble, "_N_TREES", 40)


@pytest.fixture(scope="module")
def stream(synthetic):
    """Each interaction comes three times in 40 steps."""
    edges = pa.concat_tables([synthetic[0].edge_table()] * 3)
    return edges.append_column("t", [np.random.default_rng(0).integers(40, size=len(edges))]).sort_by("t")


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))


def test_it_learns_is_calibrated_and_learns_nothing_from_shuffled_labels(shared):
    yeast = shared / "yeast"
    data = es.Dataset.read(yeast / "krogan.txt", localization=yeast / "localization.tsv.gz")
    labels = es.read_labels(yeast / "labels.tsv", data)
    real = es.cross_validate(es.Ensemble(data), labels, folds=3).metrics
    shuffled = es.Labels(labels.proteins, np.random.default_rng(0).permutation(labels.y))
    assert (real["auc"] > 0.82, real["ece"] < 0.03) == (True, True), real
    assert abs(es.cross_validate(es.Ensemble(data), shuffled, folds=3).metrics["auc"] - 0.5) < 0.04


def test_a_test_label_changes_no_score_of_its_fold(synthetic):
    data, labels = synthetic
    folds = folds_by_name(labels.proteins, 2, 0)
    flipped = es.Labels(
        labels.proteins, np.where([folds[name] == 0 for name in labels.proteins], 1 - labels.y, labels.y)
    )
    first, second = (es.cross_validate(es.Ensemble(data), y, folds=folds, explain=True) for y in (labels, flipped))
    held_out = first.fold == 0
    assert (first.scores[held_out] == second.scores[held_out]).all()
    assert (first.calls[held_out] == second.calls[held_out]).all()
    assert (first.scores[first.fold == 1] != second.scores[first.fold == 1]).all()


def test_label_averages_leave_out_a_proteins_own_label():
    from scipy import sparse

    y = np.arange(60) % 2
    columns = NeighbourLabelMeans(60, np.arange(60), y, np.random.default_rng(0)).columns(
        [sparse.eye_array(60, format="csr")]
    )
    assert not np.any(columns)


def test_evidence_names_the_input_that_tells(synthetic_files, synthetic, write, monkeypatch):
    monkeypatch.undo()  # with few trees, few of them are offered the one column
    labels = synthetic[1]
    table = "protein,hint\n" + "".join(f"{name},{y}\n" for name, y in zip(labels.proteins, labels.y, strict=True))
    hinted = es.Dataset.read(synthetic_files.inputs["ppi"], features=write("hints.csv", table))
    result = es.cross_validate(es.Ensemble(hinted), labels, folds=2, explain=True)
    assert np.mean([text.startswith("features +") for text in np.array(result.main_evidence())[result.y == 1]]) > 0.9


def test_a_tiny_bare_network(write):
    data = es.Dataset.read(write("ppi.txt", "P1 P2\nP2 P3\nP3 P4\n"))
    scores = es.Ensemble(data).fit(["P1", "P2", "P3"], [0, 1, 0]).predict_proba(data.proteins)
    assert ((scores > 0) & (scores < 1)).all()


def test_several_networks(synthetic, tmp_path, write):
    data, labels = synthetic
    write_table(tmp_path / "one.tsv", data.edge_table()[:1000])
    write(
        tmp_path / "other.tsv",
        "".join(f"{row['v'].lower()}\t{row['u']}\n" for row in data.edge_table()[900:].to_pylist()),
    )
    united = es.Dataset.read([tmp_path / "one.tsv", tmp_path / "other.tsv"])
    assert (len(united.edges), [layer.sum() for layer in united.layers]) == (
        len(data.edges),
        [1000, len(data.edges) - 900],
    )
    assert es.cross_validate(es.Ensemble(united), labels, folds=2).metrics["auc"] > 0.6
    with pytest.raises(dg.InputError, match="need the same kind"):
        es.Dataset.read([tmp_path / "one.tsv", write("numbers.txt", "1 2\n2 3\n")])


def test_snapshots_from_a_tracker_a_run_or_a_service(stream, synthetic, synthetic_files, command, tmp_path):
    snapshots = list(dg.Tiles(ttl=10, window=10).run(stream))
    write_table(tmp_path / "events.parquet", stream)
    command("dyngraph", "run", tmp_path / "events.parquet", "--ttl", 10, "--window", 10, "--out", tmp_path / "run")
    with dg.LiveRun(tmp_path / "state", dg.Tiles(ttl=10, window=10)) as live:
        live.post(stream)
        live.post("x x 40")
    for source in (iter(snapshots), tmp_path / "run", dg.read_run(tmp_path / "run"), tmp_path / "state"):
        data = es.Dataset.read(source, localization=synthetic_files.inputs["localization"])
        assert data.edge_table() == synthetic[0].edge_table()
        assert data.events.steps["edges"].to_pylist() == [snapshot.n_edges for snapshot in snapshots]
    labels = synthetic[1]
    assert es.ECDEP(data, epochs=1).fit(labels.proteins, labels.y).predict(labels.proteins).shape == labels.y.shape
    with pytest.raises(dg.InputError, match="needs expression itself"):
        es.DeepEP(data).fit(labels.proteins, labels.y)
    one = es.Dataset.read(snapshots[1])
    assert (one.proteins.tolist(), len(one.edges), one.events) == (snapshots[1].nodes, snapshots[1].n_edges, None)
    options = "--ppi", tmp_path / "state", "--labels", synthetic_files.labels, "--folds", 2, "--jobs", 1
    assert command("essential", "predict", *options, "--out", tmp_path / "out")[0] == 0


def test_each_window_is_scored_from_its_past_alone(stream, synthetic_files, command, tmp_path, browse):
    inputs = [word for role in ("expression", "localization") for word in (f"--{role}", synthetic_files.inputs[role])]
    options = *inputs, "--labels", synthetic_files.labels, "--ttl", 10, "--window", 10, "--folds", 2, "--jobs", 1
    for name, stop in (("all", 40), ("start", 20)):
        write_table(tmp_path / f"{name}.csv", stream.filter(stream["t"].to_numpy() < stop))
        status, _, notes = command(
            "essential", "predict", "--events", tmp_path / f"{name}.csv", *options, "--out", tmp_path / name
        )
        assert status == 0, notes
    whole, start = (rows(tmp_path / name / "predictions-by-window.tsv") for name in ("all", "start"))
    assert ({row["window"] for row in whole}, [row for row in whole if row["window"] in "01"]) == (set("0123"), start)
    assert len({(row["protein"], row["fold"]) for row in whole}) == len({row["protein"] for row in whole})
    page = browse(tmp_path / "all" / "report.html")
    page.fill("#search", whole[-1]["protein"])
    assert page.text_content("#protein-moves .legend") == whole[-1]["protein"]
    assert whole[-1]["evidence"].split(";")[0] in page.inner_text("#ranking")


@pytest.mark.slow
def test_yeast_ranks_human_proteins_better_than_their_degree(shared):
    yeast, human = shared / "yeast", shared / "human"
    data = es.Dataset.read(yeast / "dip.txt", localization=yeast / "localization.tsv.gz")
    other = es.Dataset.read(
        human / "biogrid.txt", localization=human / "localization.tsv.gz", label_aliases=human / "labels.tsv"
    )
    labels, known = es.read_labels(yeast / "labels.tsv", data), es.read_labels(human / "labels.tsv", other)
    scores = es.Ensemble(data).fit(labels.proteins, labels.y).predict_proba(known.proteins, data=other)[:, 1]
    degrees = es.centrality(other, "dc")[other.places(known.proteins)]
    assert roc_auc_score(known.y, scores) > roc_auc_score(known.y, degrees)


def test_a_saved_model_scores_another_organism(synthetic, synthetic_files, command, tmp_path, write):
    (data, labels), files = synthetic, es.write_synthetic(tmp_path / "other", n_proteins=500, seed=5)
    other = es.Dataset.read(files.inputs["ppi"])
    known, model = es.read_labels(files.labels, other), es.Ensemble(data).fit(labels.proteins, labels.y)
    model.save(tmp_path / "model")
    for where in (None, other):
        assert (
            es.load(tmp_path / "model").predict_proba(known.proteins, where)
            == model.predict_proba(known.proteins, where)
        ).all()
    with pytest.raises(dg.InputError, match="does not carry over"):
        es.Ranker(data).fit(labels.proteins, labels.y).predict_proba(known.proteins, data=other)
    dg.Tiles().save(tmp_path / "tracker")
    for path, problem in (
        (tmp_path / "tracker", "not hold a fitted model"),
        (write("p", pickle.dumps(1)), "not a file that"),
    ):
        with pytest.raises(dg.InputError, match=problem):
            es.load(path)

    trained = tmp_path / "trained"
    assert (
        command(
            "essential",
            "fit",
            "--ppi",
            synthetic_files.inputs["ppi"],
            "--labels",
            synthetic_files.labels,
            "--out",
            trained,
        )[0]
        == 0
    )
    assert (
        command("essential", "predict", "--ppi", files.inputs["ppi"], "--trained", trained, "--out", tmp_path / "out")[
            0
        ]
        == 0
    )
    best = rows(tmp_path / "out" / "predictions.tsv")[0]
    assert float(best["score"]) == pytest.approx(es.load(trained).predict_proba([best["protein"]], other)[0, 1])


def test_a_model_of_format_1_opens_for_good(write, tmp_path):
    model = es.load(shutil.copy(FORMATS / "model-1.dyngraph", tmp_path))
    assert (model.predict_proba(["p2", "P1"])[:, 1].tolist(), model.predict(["P1", "P2"]).tolist()) == (
        [0.75, 0.25],
        [0, 1],
    )
    star = es.Dataset.read(write("ppi.txt", "Q1 Q2\nQ1 Q3\nQ1 Q4\n"))
    assert model.predict_proba(["Q1"], star)[0, 1] == pytest.approx(1 / (1 + np.exp(1 - 2 * 0.75)))


def test_a_model_with_its_labels_opens_for_good():
    """It is ``Ranker(by="dc")``, fitted on the star P1 to P2, P3 and P4, of which only P1 is essential."""
    model = es.load(FORMATS / "model-with-labels.dyngraph")
    result = es.apply(model, es.Dataset.read([("P1", "P2"), ("P1", "P3"), ("P1", "P4"), ("P4", "P5")]))
    assert (result.y.tolist(), result.scores.tolist()) == ([1, 0, 0, 0, -1], [0.9, 0.3, 0.3, 0.7, 0.3])
