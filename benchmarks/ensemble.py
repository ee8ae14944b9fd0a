"""The ensemble: accuracy, calibration, the harder split, what each input adds, and transfer between organisms."""

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

import essential as es
from benchmarks.common import DATA, print_header, print_row
from benchmarks.organisms import NAMES, load


def spelled(*runs):
    return " / ".join(f"{np.mean([run.metrics[name] for run in runs]):.3f}" for name in ("auc", "ap"))


def measure(data, labels, seed=0, without=(), **options):
    return es.cross_validate(
        es.Ensemble(data, without=without, random_state=seed), labels, seed=seed, jobs=-1, **options
    )


def main():
    loaded, first = {name: load(name) for name in NAMES}, {}
    print_header(
        "AUC / AP", "Three seeds", "Calibration error", "Grouped split", "Shuffled labels, AUC", "Coverage alone, AUC"
    )
    for name, (data, labels) in loaded.items():
        runs = [measure(data, labels, seed) for seed in range(3)]
        shuffled = measure(data, es.Labels(labels.proteins, np.random.default_rng(0).permutation(labels.y)))
        first[name], error = runs[0], max(run.metrics["ece"] for run in runs)
        coverage = max(auc for input, auc in runs[0].metrics["coverage_auc"].items() if input != "network")
        grouped = spelled(measure(data, labels, split="grouped"))
        print_row(name, spelled(*runs), f"{error:.3f}", grouped, f"{shuffled.metrics['auc']:.3f}", f"{coverage:.3f}")

    print_header("Trained on", "Scored", "AUC / AP", "Degree alone")
    for source, target in (("dip", "human"), ("biogrid", "human"), ("dip", "mouse"), ("dip", "worm")):
        (data, labels), (other, known) = loaded[source], loaded[target]
        scores = es.Ensemble(data).fit(labels.proteins, labels.y).predict_proba(known.proteins, data=other)[:, 1]
        both = scores, es.centrality(other, "dc")[other.places(known.proteins)]
        cells = (f"{roc_auc_score(known.y, x):.3f} / {average_precision_score(known.y, x):.3f}" for x in both)
        print_row(source, target, *cells)

    print_header("AUC / AP, one seed", "DIP", "Human")
    print_row("All inputs", spelled(first["dip"]), spelled(first["human"]))
    for without in [
        *((kind,) for kind in ("node2vec", "communities", "expression", "localization")),
        ("expression", "localization"),
    ]:
        print_row(
            f"Without {' and '.join(without)}",
            *(spelled(measure(*loaded[name], without=without)) for name in ("dip", "human")),
        )
    yeast, labels = DATA / "yeast", loaded["dip"][1]
    others = yeast / "expression.txt", yeast / "localization.tsv.gz", 3
    with_counts = es.Dataset.read(yeast / "dip.txt", *others, features=yeast / "ortholog_counts.txt")
    print_row("With ortholog counts", spelled(measure(with_counts, labels)), "")
    united = es.Dataset.read([yeast / f"{name}.txt" for name in ("dip", "krogan", "biogrid")], *others)
    print_row("With Krogan and BioGRID as further networks", spelled(measure(united, labels)), "")
