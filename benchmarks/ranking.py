"""``essential rank``: its default beside other centralities, in every organism."""

import numpy as np
from sklearn.metrics import roc_auc_score

import essential as es
from benchmarks.common import DATA, print_header, print_row
from benchmarks.organisms import NAMES, load

BY = ("consensus", "nc", "lid", "dc")


def main():
    loaded = {name: load(name) for name in (*NAMES, "pombe")}
    data = es.Dataset.read(DATA / "formats/511145.protein.physical.links.v12.0.txt.gz")
    loaded["E. coli"] = data, es.read_labels(DATA / "ecoli/labels.tsv", data)
    print_header("AUC / share essential of the top 100", "Share of all", *BY)
    for name, (data, labels) in loaded.items():
        scores = (es.centrality(data, by)[data.places(labels.proteins)] for by in BY)
        cells = (f"{roc_auc_score(labels.y, x):.2f} / {labels.y[np.argsort(-x)[:100]].mean():.2f}" for x in scores)
        print_row(name, f"{labels.y.mean():.2f}", *cells)
