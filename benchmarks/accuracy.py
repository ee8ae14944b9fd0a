"""ECDEP and DeepEP: the mean of five folds, over three seeds."""

import numpy as np

import essential as es
from benchmarks.common import print_header, print_row
from benchmarks.organisms import YEAST, load


def measure(model, labels):
    runs = [es.cross_validate(model.set_params(random_state=seed), labels, seed=seed, jobs=-1) for seed in range(3)]
    return " / ".join(f"{np.mean([run.metrics[name] for run in runs]):.3f}" for name in ("auc", "ap"))


def main():
    print_header("AUC / AP", "DeepEP", "ECDEP", "ECDEP, last weights", "ECDEP, shuffled labels")
    for name in (*YEAST, "human"):
        data, labels = load(name)
        shuffled = es.Labels(labels.proteins, np.random.default_rng(0).permutation(labels.y))
        cases = [
            (es.DeepEP(data), labels),
            (es.ECDEP(data), labels),
            (es.ECDEP(data, average=False), labels),
            (es.ECDEP(data), shuffled),
        ]
        print_row(name, *(measure(*case) for case in cases))
