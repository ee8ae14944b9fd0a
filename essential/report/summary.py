"""Metrics as text."""

from typing import Any

from essential.evaluation.metrics import COMPARED, TITLES


def spelled(values: dict[str, Any], name: str) -> str:
    """A metric's mean, with its spread over folds if there are several."""
    spread = values[f"{name}_sd"]
    return f"{values[name]:.3f}" + ("" if spread is None else f" ± {spread:.3f}")


def spelled_difference(versus: dict[str, Any], name: str) -> str:
    return "{:+.3f} ({:+.3f} to {:+.3f})".format(versus[name], *versus[f"{name}_interval"])


def _aligned(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows)


def expectation(expected: dict[str, Any]) -> str:
    text = f"The nearest other species is {expected['nearest']}, at a closeness of {expected['closeness']:.2f}. "
    if not (trials := expected["left_out"]):
        return text + "It takes references of two genera to tell what accuracy to expect."
    spans = ("{:.2f} ({:.2f} to {:.2f})".format(expected[name], *expected[f"{name}_range"]) for name in ("auc", "ap"))
    least, most = (pick(trial["closeness"] for trial in trials) for pick in (min, max))
    return text + (
        "From sequences alone, expect an AUC of {} and an AP of {}".format(*spans)
        + f": that is what {len(trials)} references got when left out, at a closeness of {least:.2f} to {most:.2f}."
    )


def verdict(by_model: dict[str, dict[str, Any]]) -> str:
    """Which of several models is best, and whether its lead is more than the luck of the test set."""
    best = next(iter(by_model.values()))["best"]
    close = [other for other, lead in by_model[best]["pairs"].items() if lead["auc_interval"][0] <= 0]
    lead = f"not clearly above {', '.join(close)}" if close else "clearly above every other model"
    return f"The best by AUC is {best}, {lead}."


def summary(by_model: dict[str, dict[str, Any]]) -> str:
    rows = [[model, *(spelled(values, name) for name in TITLES)] for model, values in by_model.items()]
    for model, values in by_model.items():
        if "random_split" in values:
            rows.append([f"{model}, random split", *(spelled(values["random_split"], name) for name in TITLES)])
    first, *others = by_model
    text = _aligned([["Model", *TITLES.values()], *rows])
    if others:
        rows = [
            [model, *(spelled_difference(by_model[model]["versus"], name) for name in COMPARED)] for model in others
        ]
        text += "\n\n" + _aligned([[f"Less {first}", *(f"{TITLES[name]} (95% interval)" for name in COMPARED)], *rows])
        text += f"\n\n{verdict(by_model)}"
    return text
