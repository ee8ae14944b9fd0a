"""Sequences and references: hits against their definition, no leak, and prediction from a proteome alone."""

import csv
import json
import re
import shutil

import numpy as np
import pytest
import torch
from protein_page import downloaded
from sklearn.metrics import roc_auc_score

import essential as es
from dyngraph import InputError
from essential.data.proteome import AMINO_ACIDS
from essential.evaluation.splits import group_numbers
from essential.features.homology import paralog_graph, query_of, residue_profiles
from essential.homology import diamond as aligner
from essential.homology.hits import hits_between
from essential.models import ensemble
from essential.models.layers import MotifMaxima

pytestmark = pytest.mark.usefixtures("diamond")


@pytest.fixture(autouse=True)
def few_trees(monkeypatch):
    monkeypatch.setattr(ensemble, "_N_TREES", 40)


@pytest.fixture(scope="module")
def whole(synthetic_files, diamond):
    data = es.Dataset.read(**synthetic_files.inputs, **synthetic_files.homology)
    return data, es.read_labels(synthetic_files.labels, data)


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))


def auc(labels, data, scores):
    return roc_auc_score(labels.y, scores[data.places(labels.proteins)])


def test_best_hits_against_their_definition(whole):
    query, targets = whole[0].sequences.proteome, [reference.proteome for reference in whole[0].references]
    for target, hits in zip(targets, hits_between([query], targets, "--very-sensitive")[0], strict=True):
        every = aligner.search([query], [target], ["bitscore"], "--very-sensitive", "-k", 0).to_pylist()
        expected = {}
        for gene in {hit["query"] for hit in every}:
            own = [hit for hit in every if hit["query"] == gene]
            best = max(own, key=lambda hit: (hit["bitscore"], -hit["target"]))
            rivals = [hit["bitscore"] for hit in every if hit["target"] == best["target"]]
            expected[gene] = best["target"], len(own), best["bitscore"] == max(rivals)
        found = zip(hits.target, hits.n_hits, hits.is_reciprocal, strict=True)
        assert (dict(zip(hits.gene, found, strict=True)), hits.is_reciprocal.all()) == (expected, False)


def test_a_proteome_and_references_are_enough(command, synthetic_files, whole, tmp_path, browse, monkeypatch):
    options = [word for role, path in synthetic_files.homology.items() for word in (f"--{role}", path)]
    status, printed, notes = command("essential", "predict", *options, "--out", tmp_path / "out")
    assert (status, "expect an AUC of" in printed) == (0, True), notes
    table, labels = {row["protein"]: row for row in rows(tmp_path / "out/predictions.tsv")}, whole[1]
    scores = [float(table[protein]["score"]) for protein in labels.proteins]
    assert (len(table), roc_auc_score(labels.y, scores) > 0.8) == (600, True)
    best = next(iter(table.values()))["evidence"]
    assert re.fullmatch(r"essential in [23] of [23] species; nearest: [SF]\. \w+ [A-Z]+_\d+, \d\d%", best)
    expected = json.loads((tmp_path / "out/metrics.json").read_text())["orthologs"]["expected"]
    page = browse(tmp_path / "out/report.html")
    assert (expected["nearest"], f"{expected['auc']:.2f}" in page.inner_text("#expected")) == ("Synthetica_prima", True)
    assert best.split("; ")[1] in page.inner_text("#ranking")
    for protein in list(table)[:5]:
        page.fill("#search", protein)
        hits = downloaded(page, "#homologs")
        votes = [hit["Label"] for hit in hits if hit["Reciprocal"] == "yes" and hit["Label"] != "unlabelled"]
        vote, nearest = table[protein]["evidence"].split("; ")[:2]
        assert vote == f"essential in {votes.count('essential')} of {len(votes)} species"
        assert any(nearest.endswith(f" {hit['Best hit']}, {float(hit['Identity, %']):.0f}%") for hit in hits)

    monkeypatch.setattr(aligner, "search", None)  # a second run aligns nothing
    assert command("essential", "predict", *options, "--out", tmp_path / "again")[0] == 0
    assert rows(tmp_path / "again/predictions.tsv") == list(table.values())


def test_each_further_input_helps(whole, synthetic, synthetic_files):
    (data, labels), alone = whole, es.Dataset.read(**synthetic_files.homology)
    bare, helped = (auc(labels, each, es.predict_without_labels(each).scores) for each in (alone, data))
    without, both = (
        es.cross_validate(es.Ensemble(each), labels, folds=3).metrics["auc"] for each in (synthetic[0], data)
    )
    assert (helped > bare, both > without + 0.03) == (True, True), (bare, helped, without, both)


def test_the_seed_sets_the_training_on_a_few_labels(whole):
    data, labels = whole
    chosen = np.concatenate([np.flatnonzero(labels.y == y)[:3] for y in (0, 1)])
    few = es.Labels(labels.proteins[chosen], labels.y[chosen])
    expected = es.Ensemble(data, random_state=7).fit(few.proteins, few.y).scores_
    assert es.predict_without_labels(data, few, seed=7).scores.tolist() == expected.tolist()


def test_a_few_labels_do_no_harm(command, synthetic_files, whole, write, tmp_path):
    data, labels = whole
    few = [f"{name}\t{y}\n" for y in (0, 1) for name in labels.proteins[labels.y == y][:3]]
    options = [word for role, path in synthetic_files.homology.items() for word in (f"--{role}", path)]
    status, _, notes = command(
        "essential", "predict", *options, "--labels", write("few.tsv", "".join(few)), "--out", tmp_path / "o"
    )
    assert status == 0, notes
    table = {row["protein"]: float(row["score"]) for row in rows(tmp_path / "o/predictions.tsv")}
    assert auc(labels, data, np.array([table[protein] for protein in data.proteins])) > 0.8


def test_a_reference_of_the_own_species_reaches_no_metric(synthetic_files, whole, tmp_path):
    """It is another strain: under another name, with other ids, and a change in every protein."""
    folder = shutil.copytree(synthetic_files.homology["references"], tmp_path / "references")
    fasta = synthetic_files.homology["sequences"].read_text()
    (folder / "Other.fasta").write_text(re.sub(r"protein\n..", "protein\nWW", fasta).replace("SYN", "OWN"))
    (folder / "Other.labels.tsv").write_text(synthetic_files.labels.read_text().replace("SYN", "OWN"))
    data = es.Dataset.read(**synthetic_files.inputs, sequences=synthetic_files.homology["sequences"], references=folder)
    for model in (es.Ensemble, es.FromOrthologs):
        with_own, without = (es.cross_validate(model(each), whole[1], folds=2).scores for each in (data, whole[0]))
        assert with_own == pytest.approx(without)
    assert "Other" not in str(es.expected_accuracy(data))
    assert auc(whole[1], data, es.predict_without_labels(data).scores) > 0.93


def test_headers_are_no_feature(synthetic_files, whole, write):
    data, labels = whole
    fasta = synthetic_files.homology["sequences"].read_text()
    for protein in labels.proteins[labels.y == 1]:
        fasta = fasta.replace(f"{protein} a synthetic", f"{protein} an essential")
    told = es.Dataset.read(**synthetic_files.inputs, **synthetic_files.homology | {"sequences": write("p.faa", fasta)})
    first, second = (es.Ensemble(each).fit(labels.proteins, labels.y).scores_ for each in (data, told))
    assert (first == second).all()


def test_a_test_label_reaches_no_paralog(whole):
    data, labels = whole
    folds = {protein: at % 2 for at, protein in enumerate(labels.proteins)}
    flipped = es.Labels(labels.proteins, np.where(np.arange(len(labels)) % 2, labels.y, 1 - labels.y))
    first, second = (es.cross_validate(es.Ensemble(data), y, folds=folds) for y in (labels, flipped))
    assert (first.scores == second.scores)[first.fold == 0].all()


def test_having_a_sequence_is_coverage(synthetic, synthetic_files):
    labels, rng = synthetic[1], np.random.default_rng(0)
    y = rng.permutation(labels.y)
    kept = labels.proteins[rng.random(len(y)) < np.where(y == 1, 0.42, 0.77)]
    noise = {name: "".join(rng.choice(list(AMINO_ACIDS), 100)) for name in kept.tolist()}
    partial = es.Dataset.read(synthetic_files.inputs["ppi"], sequences=noise)
    metrics = es.cross_validate(es.Ensemble(partial), es.Labels(labels.proteins, y), folds=3).metrics
    assert (metrics["coverage_auc"]["sequences"] < 0.36, metrics["auc"] < 0.58) == (True, True), metrics


def test_a_grouped_split_keeps_paralogs_together(whole, synthetic_files):
    for data in (whole[0], es.Dataset.read(sequences=synthetic_files.homology["sequences"])):
        u, v = paralog_graph(data).nonzero()
        for groups in (None, [data.proteins[:30], data.proteins[40:50]]):
            numbers = group_numbers(data, groups)
            assert (len(u) > 50, (numbers[u] == numbers[v]).all(), len(set(numbers)) > 10) == (True, True, True)


def test_profiles_follow_the_alignments(whole):
    data = whole[0]
    scores, proteome = residue_profiles(data), data.sequences.proteome
    letters = np.array([AMINO_ACIDS.index(letter) for letter in "".join(proteome.residues.to_pylist())])
    assert (scores.argmax(axis=1) == letters).mean() > 0.9
    # Where homologs agree with a gene, its own residue stands out more than BLOSUM62 alone would have it.
    n_homologs = np.repeat(data.computed(query_of).voters()[0].is_reciprocal.sum(axis=1), proteome.lengths)
    own = scores[np.arange(len(letters)), letters]
    assert own[n_homologs == 3].mean() > own[n_homologs == 0].mean() + 1


def test_ep_edls_layer_is_a_convolution_and_a_maximum():
    scores, starts, lengths = np.random.default_rng(0).integers(-9, 9, (70, 20), np.int8), [0, 3, 40], [3, 37, 30]
    layer = MotifMaxima(scores, np.array(starts), np.array(lengths), (5, 9), 4)
    for gene, found in zip([2, 0, 1], layer(torch.tensor([2, 0, 1])), strict=True):
        series = torch.tensor(scores[starts[gene] :][: lengths[gene]] / 8).float().T
        padded = [(conv, torch.nn.functional.pad(series, (0, conv.kernel_size[0] - 1))) for conv in layer.filters]
        assert torch.allclose(found, torch.cat([conv(values).relu().amax(dim=1) for conv, values in padded]), atol=1e-5)


def test_ep_edl_finds_a_motif(whole):
    rng, y = np.random.default_rng(0), np.arange(400) % 4 == 0
    genes = ["".join(rng.choice(list(AMINO_ACIDS), 60)) for _ in y]
    data = es.Dataset.read(
        sequences={f"P{at:03}": gene[:30] + "WCHWC" * int(y[at]) + gene[30:] for at, gene in enumerate(genes)}
    )
    result = es.cross_validate(es.EPEDL(data, n_members=2, epochs=30), es.Labels(data.proteins, y.astype(int)), folds=2)
    assert (result.metrics["auc"] > 0.9, "ep-edl" in es.suite("ecdep", whole[0])) == (True, True)


def test_without_diamond_only_sequences_fail(command, synthetic_files, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda name: None)
    with pytest.raises(InputError, match=r"DIAMOND.*apt install diamond-aligner"):
        es.Dataset.read(**synthetic_files.homology)
    status, _, notes = command("essential", "demo", "--out", tmp_path / "demo")
    assert (status, "DIAMOND is not installed" in notes) == (0, True)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "has no references"),
        ({"A.labels.tsv": "X1\t1\n"}, "no proteome A.faa"),
        ({"A.faa": ">X1\nMKV\n", "A.fasta": ">X1\nMKV\n"}, "both A.faa and A.fasta"),
        ({"A.faa": ">X1\nMKV\n>X2\nMWW\n", "A.labels.tsv": "Y1\t1\nY2\t0\n"}, "reference A: .*matches none.*A.aliases"),
        ({"A.faa": ">X1\nMKV\n"}, "no reference with labels"),
    ],
)
def test_bad_references(synthetic_files, write, tmp_path, files, cause):
    for name, text in files.items():
        write(name, text)
    with pytest.raises(InputError, match=cause):
        es.predict_without_labels(es.Dataset.read(sequences=synthetic_files.homology["sequences"], references=tmp_path))


def test_real_species_as_shipped(shared, tmp_path):
    """The references' labels use other ids than their proteomes, or are no plain table."""
    from essential.homology.references import read_references

    shipped = {
        "human": "depmap_common_essentials.csv",
        "pombe": "FYPOviability.tsv",
        "ecoli": "goodall2018_table_s1.xlsx",
    }
    for species, labels in shipped.items():
        (tmp_path / f"{species}.fasta.gz").symlink_to(shared / species / "proteins.fasta.gz")
        (tmp_path / f"{species}.labels.tsv").symlink_to(shared / species / labels)
    found = {reference.name: (reference.y == 1).sum() for reference in read_references(tmp_path)}
    assert found == pytest.approx({"human": 2000, "pombe": 1205, "ecoli": 350}, rel=0.05)


@pytest.mark.slow
def test_a_bacterium_from_other_genera(shared, tmp_path):
    for name in (
        "Streptococcus_mutans",
        "Francisella_tularensis",
        "Mycoplasmoides_pneumoniae",
        "Streptococcus_pyogenes",
    ):
        for path in (shared / "bacteria").glob(f"{name}.*"):
            (tmp_path / path.name).symlink_to(path)
    data = es.Dataset.read(sequences=shared / "bacteria/Staphylococcus_aureus.faa.gz", references=tmp_path)
    labels, result = (
        es.read_labels(shared / "bacteria/Staphylococcus_aureus.labels.tsv.gz", data),
        es.predict_without_labels(data),
    )
    assert (auc(labels, data, result.scores) > 0.85, result.scores.mean()) == (
        True,
        pytest.approx(labels.y.mean(), abs=0.08),
    )


def test_a_small_network_is_one_input_among_others(synthetic, synthetic_files):
    data = es.Dataset.read(synthetic[0].edge_table()[:150], sequences=synthetic_files.homology["sequences"])
    result = es.cross_validate(es.Ensemble(data), es.read_labels(synthetic_files.labels, data), folds=2)
    assert ((data.degrees > 0).sum() < 200, (result.fold >= 0).sum()) == (True, len(synthetic[1]))
