"""EP-EDL beside ECDEP, as the ECDEP paper compares them: on one split, with a fifth held out."""

import essential as es
from benchmarks.common import print_header, print_row
from benchmarks.ensemble import spelled
from benchmarks.homology import four_species, sequences_of
from benchmarks.organisms import load


def main():
    print_header("AUC / AP", "EP-EDL", "ECDEP")
    with four_species() as references:
        for name in ("dip", "human"):
            data, labels = load(name, sequences=sequences_of(name), references=references)
            models = {model: es.make_model(model, data) for model in ("ep-edl", "ecdep")}
            print_row(name, *map(spelled, es.evaluate(models, labels, holdout=0.2, jobs=-1).values()))
