"""What each kind of model and each centrality takes on the human data."""

from dataclasses import replace
from functools import partial

import essential as es
from benchmarks.common import best_time, print_header, print_row
from benchmarks.organisms import load
from essential.features.topology import CENTRALITIES

MODELS = [
    *("ensemble", "ecdep", "deepep", "mbiep", "gcn", "ecdep-gru", "ecdep-no-rfe", "ecdep-pca", "deepep-no-sampler"),
    *("svm", "svm-raw", "tree", "forest", "forest-raw", "adaboost", "bayes"),
    *("logistic-rfe", "svm-rfe", "forest-rfe", "adaboost-rfe", "forest-hidden"),
]


def warm_up():
    """So that no time includes compiling."""
    data = load("krogan")[0]
    es.make_model("ensemble", data).features()
    for name in CENTRALITIES:
        es.centrality(data, name)


def main():
    warm_up()
    print(f"\nReading the four files takes {best_time(partial(load, 'human'), 2):.1f} s.")
    data, labels = load("human")
    print_header("Centrality", "Seconds")
    for name in CENTRALITIES:
        print_row(name, f"{best_time(partial(es.centrality, replace(data), name), 1):.2f}")
    print_header("Model", "Features that no model above needed, s", "One fit on all labels, s")
    for name in MODELS:
        model = es.make_model(name, data, device="cpu")
        seconds = best_time(model.features, 1), best_time(partial(model.fit, labels.proteins, labels.y), 1)
        print_row(name, *(f"{part:.1f}" for part in seconds))
