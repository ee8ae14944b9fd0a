"""What a lab gets: names, candidates, communities, the network, saved models, and comparisons."""

import csv
import json

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

import dyngraph as dg
import essential as es
from dyngraph.io import write_table
from essential.data.whole_windows import whole_windows
from essential.features.communities import step_graphs
from essential.models import ensemble


@pytest.fixture(autouse=True)
def few_trees(monkeypatch):
    monkeypatch.setattr(ensemble, "_N_TREES", 40)


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))


@pytest.fixture
def predict(command, tmp_path):
    def predict(name, *options):
        status, _, notes = command(
            "essential", "predict", *options, "--folds", 2, "--jobs", 1, "--out", tmp_path / name
        )
        assert status == 0, notes
        return tmp_path / name

    return predict


def test_a_study_of_fission_yeast(predict, shared, browse):
    files = {"ppi": "biogrid.tsv", "labels": "FYPOviability.tsv", "aliases": "gene_IDs_names_products.tsv.gz"}
    files["localization"] = "localization.tsv.gz"
    out = predict("out", *(word for role, name in files.items() for word in (f"--{role}", shared / "pombe" / name)))
    table, metrics = rows(out / "predictions.tsv"), json.loads((out / "metrics.json").read_text())["ensemble"]
    cdc2 = next(row for row in table if row["protein"] == "SPBC11B10.09")
    assert (cdc2["name"], "kinase" in cdc2["description"]) == ("cdc2", True)
    assert rows(out / "candidates.tsv") == [row for row in table if row["predicted"] == "1" and row["label"] != "1"]

    outside = [row for row in table if row["in_network"] == "0" and row["label"]]
    auc = roc_auc_score([row["label"] == "1" for row in outside], [float(row["score"]) for row in outside])
    assert (len(outside) > 2000, auc > 0.7, metrics["by_degree"]["0"]["auc"]) == (True, True, pytest.approx(auc))
    assert not any(row["fold"] or "neighbours" in row["evidence"] for row in outside)

    graph = nx.cytoscape_graph(json.loads((out / "network.cyjs").read_text()))
    assert (len(graph), graph.number_of_edges()) == (2743, 8440)
    assert graph.nodes["SPBC11B10.09"]["score"] == pytest.approx(float(cdc2["score"]))
    page = browse(out / "report.html")
    page.fill("#search", "CDC2")
    assert page.locator("#ranking a").first.text_content() == "SPBC11B10.09"
    assert f"{metrics['coverage_auc']['localization']:.3f}" in page.inner_text("#coverage-auc")


def test_communities_against_their_definition(synthetic):
    data, labels = synthetic
    members, steps, found = {}, {}, es.communities(data, labels)
    for snapshot in es.snapshots(data):
        for community in snapshot.communities:
            members.setdefault(community.id, set()).update(community.core)
            steps.setdefault(community.id, []).append(str(snapshot.start))
    y, held = dict(zip(labels.proteins, labels.y, strict=True)), data.localization.scores.toarray() > 0
    assert found.table["community"].to_pylist() == sorted(members)
    expected = {}
    for row in found.table.to_pylist():
        inside = members[row["community"]]
        assert (set(row["members"].split(";")), row["steps"].split(";")) == (inside, steps[row["community"]])
        assert row["essential_share"] == pytest.approx(np.mean([y[name] for name in inside if name in y]))
        counts = held[data.places(list(inside))].sum(axis=0)
        p = np.where(counts > 1, stats.hypergeom.sf(counts - 1, len(data), held.sum(axis=0), len(inside)), 1)
        rates = zip(data.localization.terms, stats.false_discovery_control(p), strict=True)
        expected |= {(row["community"], term): fdr for term, fdr in rates if fdr < 0.05}
    assert len(expected) > 20
    assert {(r["community"], r["term"]): r["fdr"] for r in found.enrichment.to_pylist()} == pytest.approx(expected)


def test_a_short_list_of_hits(predict, synthetic_files, synthetic, write, browse):
    hits = write("hits.txt", "\n".join(synthetic[1].proteins[synthetic[1].y == 1][::3]))
    out = predict("out", "--ppi", synthetic_files.inputs["ppi"], "--labels", hits, "--positive-unlabelled")
    assert {row["label"] for row in rows(out / "predictions.tsv")} == {"1", ""}
    meaning = json.loads((out / "metrics.json").read_text())["ensemble"]["positive_unlabelled"]
    assert meaning in browse(out / "report.html").locator(".warning").all_text_contents()


def test_the_best_of_several_models(command, synthetic_files, tmp_path):
    options = "--ppi", synthetic_files.inputs["ppi"], "--labels", synthetic_files.labels, "--folds", 2, "--jobs", 1
    models = [word for name in ("cc", "ensemble", "nc") for word in ("--model", name)]
    printed = command("essential", "evaluate", *options, *models, "--out", tmp_path)[1]
    written = json.loads((tmp_path / "metrics.json").read_text())
    best = max(written, key=lambda name: written[name]["auc"])
    assert ({entry["best"] for entry in written.values()}, f"The best by AUC is {best}" in printed) == ({best}, True)
    low, high = written["nc"]["pairs"]["ensemble"]["auc_interval"]
    assert written["ensemble"]["pairs"]["nc"]["auc_interval"] == pytest.approx([-high, -low])
    assert low < written["nc"]["auc"] - written["ensemble"]["auc"] < high


@pytest.mark.parametrize("name", ["ensemble", "ecdep", "nc"])
def test_a_saved_model_scores_a_new_release_as_the_model_would(
    name, predict, synthetic, synthetic_files, tmp_path, browse
):
    (data, labels), located = synthetic, synthetic_files.inputs["localization"]
    write_table(tmp_path / "new.tsv", data.edge_table()[200:])
    new = es.Dataset.read(tmp_path / "new.tsv", localization=located)
    train = np.isin(labels.proteins, new.proteins[new.modelled]) & (np.arange(len(labels)) % 3 > 0)
    es.make_model(name, data, seed=3).fit(labels.proteins[train], labels.y[train]).save(tmp_path / "model")
    itself = es.make_model(name, new, seed=3).fit(labels.proteins[train], labels.y[train])

    options = "--ppi", tmp_path / "new.tsv", "--localization", located, "--trained", tmp_path / "model"
    table = rows(predict("out", *options, "--labels", synthetic_files.labels) / "predictions.tsv")
    proteins = [row["protein"] for row in table]
    assert [float(row["score"]) for row in table] == pytest.approx(itself.predict_proba(proteins)[:, 1], abs=1e-6)
    assert {row["protein"] for row in table if row["fold"]}.isdisjoint(labels.proteins[train])
    assert "own organism" in browse(predict("bare", *options) / "report.html").inner_text("main")


def test_an_input_that_a_saved_model_cannot_use_is_an_error(synthetic, synthetic_files, tmp_path):
    (data, labels), other = synthetic, es.write_synthetic(tmp_path, n_proteins=500, seed=5)
    sizes = {"size": dict(zip(data.proteins.tolist(), np.arange(len(data)) / 7, strict=True))}
    table = {"protein": list(sizes["size"]), "size": list(sizes["size"].values())}
    plain = es.Ensemble(data).fit(labels.proteins, labels.y)
    sized = es.Ensemble(es.Dataset.read(synthetic_files.inputs["ppi"], features=table)).fit(labels.proteins, labels.y)
    for network in (synthetic_files.inputs["ppi"], other.inputs["ppi"]):
        bare, more = es.Dataset.read(network), es.Dataset.read(network, features=table)
        with pytest.raises(dg.InputError, match=r"cannot use features: size.*leave out features="):
            plain.predict_proba(bare.proteins, more)
        assert (sized.predict_proba(bare.proteins, more) != sized.predict_proba(bare.proteins, bare)).any()


def test_a_centrality_with_many_ties_calls_few():
    data = es.Dataset.read([*nx.path_graph(100).edges, (0, 2)])
    model = es.Ranker(data, by="nc").fit(data.proteins, np.arange(100) % 5 == 0)
    assert data.proteins[model.predict(data.proteins) == 1].tolist() == ["0", "1", "2"]


def test_a_window_of_several_steps_holds_them_all(command, predict, synthetic, synthetic_files, tmp_path):
    def edges(table):
        return set(map(frozenset, zip(table["u"].to_pylist(), table["v"].to_pylist(), strict=True)))

    steps = step_graphs(synthetic[0])
    expected = [edges(pa.concat_tables(steps[start : start + 5])) for start in (0, 5, 10)]
    assert [edges(window.edges()) for window in whole_windows(synthetic[0].events, 5)] == expected
    write_table(events := tmp_path / "events.tsv", synthetic[0].events.to_arrow())
    out = predict("out", "--events", events, "--window", 5, "--labels", synthetic_files.labels, "--model", "nc")
    assert [int(row["interactions"]) for row in rows(out / "windows.tsv")] == list(map(len, expected))
    assert "No window saw" in command("dyngraph", "run", events, "--window", 5, "--out", tmp_path / "run")[2]


@pytest.mark.parametrize(
    ("times", "window"),
    [
        ([0, 1, 2, 3, 6, 7], 3),
        ([0, 0.5, 1, 1.5, 3, 3.5], 1.5),
        ([f"2020-01-01T0{hour}:00:00+02:00" for hour in (0, 1, 2, 3, 6, 7)], "3h"),
    ],
)
def test_whole_windows_on_each_kind_of_time(times, window):
    events = {"u": list("aaaccc"), "v": list("bcbade"), "t": times, "op": [1, 1, -1, -1, 1, 1]}
    found = whole_windows(dg.read_events(events), window)
    pairs = [{"".join(sorted(row.values())) for row in each.edges().to_pylist()} for each in found]
    assert pairs == [{"ab", "ac"}, set(), {"cd", "ce"}]


@pytest.mark.parametrize(
    ("network", "labels"),
    [
        ("formats/511145.protein.physical.links.v12.0.txt.gz", "ecoli/labels.tsv"),
        ("yeast/dip.txt", "yeast/labels.tsv"),
        ("pombe/biogrid.tsv", "pombe/labels.tsv"),
        ("mouse/biogrid.txt", "mouse/labels.tsv"),
        ("worm/biogrid.tsv", "worm/labels.tsv.gz"),
    ],
)
def test_the_default_ranking_holds_in_every_organism(command, shared, network, labels):
    data = es.Dataset.read(shared / network)
    y = es.read_labels(shared / labels, data).by_place(data)
    ranked = [
        line.split("\t")[0] for line in command("essential", "rank", "--ppi", shared / network)[1].splitlines()[1:]
    ]
    in_order = y[data.places(ranked)]
    in_order = in_order[in_order >= 0]
    assert in_order[:100].mean() > 1.7 * in_order.mean()


def test_comparing_two_conditions(command, predict, synthetic, synthetic_files, tmp_path, monkeypatch):
    monkeypatch.undo()  # with few trees, few of them are offered the one column
    data, labels = synthetic
    planted = np.setdiff1d(data.proteins, labels.proteins)[:20].tolist()
    hint = np.isin(data.proteins, labels.proteins[labels.y == 1]) + np.linspace(0, 0.1, len(data))
    write_table(tmp_path / "a.tsv", pa.table({"protein": data.proteins.tolist(), "hint": hint}))
    write_table(
        tmp_path / "b.tsv",
        pa.table({"protein": data.proteins.tolist(), "hint": hint + np.isin(data.proteins, planted)}),
    )
    shared = "--ppi", synthetic_files.inputs["ppi"], "--labels", synthetic_files.labels, "--features"
    a = predict("a", *shared, tmp_path / "a.tsv")
    b = predict("b", *shared, tmp_path / "b.tsv", "--seeds", 3)
    again = predict("again", *shared, tmp_path / "a.tsv", "--seeds", 3, "--seed", 10)

    def moved(one, other):
        status, printed, notes = command("essential", "compare", one, other)
        assert status == 0, notes
        return [line.split("\t")[0] for line in printed.splitlines()[1:]]

    assert (len(found := moved(a, b)) >= 8, set(found) <= set(planted), moved(a, again)) == (True, True, [])
    (tmp_path / "a.tsv").unlink()
    assert "a.tsv has changed or is gone" in command("essential", "compare", a, b)[2]
