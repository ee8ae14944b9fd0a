"""Both papers' comparisons on all six data sets, by their protocol: one stratified split, with a fifth held out."""

import sys

import essential as es
from benchmarks.common import print_header, print_row
from benchmarks.organisms import NAMES, load

# Zeng et al. 2019, on their BioGRID network: AUC, AP and F1, where the text gives them.
PUBLISHED = {
    "deepep": ".816 .61 .552",
    "svm-raw": ".72 - .21",
    "svm": ".75 - .23",
    "tree-raw": ".58 - .35",
    "tree": ".69 - .50",
    "forest-raw": ".70 - .27",
    "forest": ".78 - .43",
    "adaboost-raw": ".73 - .42",
    "adaboost": ".75 - .43",
    "bayes-raw": ".70 - .42",
    "bayes": ".71 - .44",
    "deepep-dc": ".701 .42 .315",
    "deepep-cc": ".667 .37 .318",
    "deepep-ec": ".690 .39 .348",
    "deepep-bc": ".657 .36 .296",
    "deepep-nc": ".670 .37 .311",
    "deepep-lac": ".672 .38 .302",
    "deepep-ratio-1": ".783 - .508",
    "deepep-ratio-1.5": ".785 - .507",
    "deepep-ratio-2": ".791 - .510",
    "deepep-ratio-2.5": ".783 - .511",
    "deepep-ratio-3": ".788 - .482",
    "deepep-no-sampler": ".803 - .463",
}
# Ye et al. 2024: ECDEP's lead in AUC and AP, in the order of NAMES.
PUBLISHED_LEADS = {
    "deepep": ["+.15 +.43", "+.16 +.43", "+.12 +.42", "+.01 +.52", "+.18 +.22", "-"],
    "mbiep": ["+.03 +.07", "+.04 +.10", "-.01 +.00", "+.01 +.21", "+.10 +.19", "+.04 +.12"],
    "svm-rfe": ["+.07 +.15", "+.11 +.24", "-", "+.02 +.33", "+.07 +.15", "+.03 +.11"],
}
LEFT_OUT = "ecdep-without-step-"


def cell(values, pattern="{:.2f}"):
    return " ".join(pattern.format(value).replace("0.", ".") for value in values)


def main():
    measured, suites = {}, {}
    for name in NAMES:
        data, labels = load(name)
        suites[name] = {paper: es.suite(paper, data) for paper in ("deepep", "ecdep")}
        models = {model: es.make_model(model, data) for names in suites[name].values() for model in names}
        results = es.evaluate(models, labels, holdout=0.2, jobs=-1)
        measured[name] = {
            model: [result.metrics[key] for key in ("auc", "ap", "f1")] for model, result in results.items()
        }
        print(name, measured[name], file=sys.stderr, flush=True)

    def cells(model):
        return (cell(measured[name][model]) if model in measured[name] else "-" for name in NAMES)

    print_header("AUC AP F1", *NAMES, "Published, BioGRID")
    for model in suites["dip"]["deepep"]:
        print_row(f"`{model}`", *cells(model), PUBLISHED.get(model, "-"))

    print_header("AUC AP F1", *NAMES)
    for model in (model for model in suites["dip"]["ecdep"] if not model.startswith(LEFT_OUT)):
        print_row(f"`{model}`", *cells(model))
    for title, pick in (("least", min), ("most", max)):
        by_step = ([values for model, values in measured[name].items() if model.startswith(LEFT_OUT)] for name in NAMES)
        print_row(f"One step left out, {title}", *(cell(map(pick, zip(*rows, strict=True))) for rows in by_step))

    print_header("ECDEP's lead in AUC and AP", *NAMES)
    for rival, leads in PUBLISHED_LEADS.items():
        ours = ([measured[name]["ecdep"][at] - measured[name][rival][at] for at in (0, 1)] for name in NAMES)
        print_row(f"Over `{rival}`, here", *(cell(lead, "{:+.2f}") for lead in ours))
        print_row("Published", *leads)
