"""ECDEP on the yeast networks: the mean of five folds, over three seeds."""

import numpy as np

import essential as es
from benchmarks.common import print_header, print_row
from benchmarks.organisms import YEAST, load


def measure(data, labels, **options):
    runs = [
        es.cross_validate(es.ECDEP(data, random_state=seed, **options), labels, seed=seed, jobs=2) for seed in range(3)
    ]
    return " / ".join(f"{np.mean([run.metrics[name] for run in runs]):.3f}" for name in ("auc", "ap"))


def main():
    print_header("AUC / AP", "ECDEP", "Last weights, not their mean", "Shuffled labels")
    for name in YEAST:
        data, labels = load(name)
        shuffled = es.Labels(labels.proteins, np.random.default_rng(0).permutation(labels.y))
        print_row(name, measure(data, labels), measure(data, labels, average=False), measure(data, shuffled))
