"""The six data sets, with the labels that the figures use."""

import numpy as np

import essential as es
from benchmarks.common import DATA

YEAST = ("krogan", "dip", "biogrid")
NAMES = (*YEAST, "human", "mouse", "worm")


def load(name, **homology):
    """In yeast, every protein not known to be essential counts as non-essential, as in both papers."""
    if name in YEAST:
        folder = DATA / "yeast"
        data = es.Dataset.read(
            folder / f"{name}.txt", folder / "expression.txt", folder / "localization.tsv.gz", cycles=3, **homology
        )
        known = es.read_labels(folder / "labels.tsv", data)
        proteins = data.proteins[data.modelled]
        return data, es.Labels(proteins, np.isin(proteins, known.proteins[known.y == 1]).astype(int))
    files = {path.name.split(".")[0]: path for path in (DATA / name).iterdir()}
    data = es.Dataset.read(
        files["biogrid"], files.get("expression"), files.get("localization"), label_aliases=files["labels"], **homology
    )
    return data, es.read_labels(files["labels"], data)
