"""What sequences and references add with labels, and what they reach with none. Alignments come from the cache."""

import contextlib
import tempfile
from pathlib import Path

import joblib
import numpy as np
from scipy.special import expit
from sklearn.metrics import average_precision_score, roc_auc_score

import essential as es
from benchmarks.common import DATA, print_header, print_row
from benchmarks.ensemble import measure, spelled
from benchmarks.organisms import YEAST, load
from essential.evaluation.metrics import calibration_error
from essential.homology.query import Query
from essential.homology.references import read_references

SPECIES = ("yeast", "pombe", "human", "ecoli")


def plain_vote(orthologs, references):
    """The share of the references in which a gene's reciprocal best hit is essential."""
    return ((orthologs.labels(references) == 1) & orthologs.is_reciprocal).mean(axis=1)


def sequences_of(name):
    return DATA / ("yeast" if name in YEAST else name) / "proteins.fasta.gz"


def with_labels(references):
    print_header("AUC / AP", "With sequences", "And references, three seeds", "Grouped split", "Shuffled labels, AUC")
    for name in (*YEAST, "human", "pombe"):
        data, labels = load(name, sequences=sequences_of(name), references=references)
        shuffled = measure(data, es.Labels(labels.proteins, np.random.default_rng(0).permutation(labels.y)))
        print_row(
            name,
            spelled(measure(data, labels, without=["references"])),
            spelled(*(measure(data, labels, seed) for seed in range(3))),
            spelled(measure(data, labels, split="grouped")),
            f"{shuffled.metrics['auc']:.3f}",
        )


def with_none(references):
    print_header("AUC / AP on the network's proteins", "Sequences alone", "With the other inputs", "Calibration error")
    for name in ("dip", "human", "pombe"):
        data, labels = load(name, sequences=sequences_of(name), references=references)
        both = es.cross_validate(es.FromOrthologs(data), labels)
        alone = data.sequences.spread(Query(data.sequences.proteome, data.references).log_odds(), np.nan)
        alone = np.nan_to_num(alone, nan=np.nanmean(alone))[data.places(labels.proteins)]
        cell = f"{roc_auc_score(labels.y, alone):.3f} / {average_precision_score(labels.y, alone):.3f}"
        print_row(name, cell, spelled(both), f"{both.metrics['ece']:.3f}")


def without_genus(genus):
    """The genus is neither learnt on nor voting."""
    references, rows = read_references(DATA / "bacteria"), []
    others = [reference for reference in references if not reference.name.startswith(f"{genus}_")]
    for held_out in (reference for reference in references if reference not in others):
        query = Query(held_out.proteome, others)
        ours, vote = expit(query.log_odds()), plain_vote(*query.voters())
        metrics = [metric(held_out.y, x) for x in (ours, vote) for metric in (roc_auc_score, average_precision_score)]
        rows.append([*metrics, calibration_error(held_out.y, ours)])
    return rows


def bacteria():
    genera = sorted({path.name.split("_")[0] for path in (DATA / "bacteria").iterdir()})
    Query((references := read_references(DATA / "bacteria"))[0].proteome, references).log_odds()  # aligns them all
    by_genus = joblib.Parallel(-1)(joblib.delayed(without_genus)(genus) for genus in genera)
    print_header(
        "Mean AUC / AP", "Species", "Ours", "Plain vote", "Ours has the higher AUC", "Calibration error, median"
    )
    untouched = [rows for at, rows in enumerate(by_genus) if at % 8 > 5]  # no choice was made on these
    for title, groups in (("All genera", by_genus), ("Genera not scored while choosing", untouched)):
        rows = np.vstack(groups)
        cells = ("{:.3f} / {:.3f}".format(*rows[:, at : at + 2].mean(axis=0)) for at in (0, 2))
        print_row(title, len(rows), *cells, (rows[:, 0] > rows[:, 2]).sum(), f"{np.median(rows[:, 4]):.3f}")


@contextlib.contextmanager
def four_species():
    """A folder of references, among which each organism's own is found and left out."""
    with tempfile.TemporaryDirectory() as folder:
        for species in SPECIES:
            Path(folder, f"{species}.fasta.gz").symlink_to(sequences_of(species))
            Path(folder, f"{species}.labels.tsv").symlink_to(DATA / species / "labels.tsv")
        yield folder


def main():
    with four_species() as references:
        with_none(references)
        with_labels(references)
    bacteria()
