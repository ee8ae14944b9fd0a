"""The page, in a browser."""

import csv
import json

from helpers import HOSTILE


def test_predict_keeps_hostile_names_as_text(command, synthetic_files, write, tmp_path, browse):
    options = []
    for role, path in [*synthetic_files.inputs.items(), ("labels", synthetic_files.labels)]:
        if role not in ("cycles", "name"):
            text = path.read_text()
            for number, name in enumerate(HOSTILE):
                text = text.replace(f"SYN000{number}", name)
            options += [f"--{role}", write(path.name, text)]
    out = tmp_path / "out"
    assert (
        command("essential", "predict", *options, "--cycles", 3, "--model", "ecdep", "--folds", 3, "--out", out)[0] == 0
    )
    rows = list(csv.DictReader((out / "predictions.tsv").read_text().splitlines(), delimiter="\t"))
    scores = [float(row["score"]) for row in rows]
    assert (len(rows), scores) == (600, sorted(scores, reverse=True))
    assert {"'=1+1", HOSTILE[0]} <= {row["protein"] for row in rows}
    assert {"auc", "ap", "f1", "mcc", "accuracy", "precision", "recall", "auc_sd"} < set(
        json.loads((out / "metrics.json").read_text())["ecdep"]
    )

    page = browse(out / "report.html")
    assert page.locator("#ranking b").first.text_content() == next(
        row["protein"] for row in rows if row["label"] != "1"
    )
    assert (page.locator("#curves figure").count(), page.locator("#steps figure").count()) == (3, 2)
    for name in HOSTILE:
        page.fill("#search", name.upper())
        assert page.locator("#ranking b").all_text_contents() == [name]


def test_the_report_stays_small_on_the_human_data(command, shared, tmp_path, browse):
    files = {
        "ppi": "biogrid.txt",
        "expression": "expression.tsv.gz",
        "localization": "localization.tsv.gz",
        "labels": "labels.tsv",
    }
    options = [word for role, name in files.items() for word in (f"--{role}", shared / "human" / name)]
    assert command("essential", "predict", *options, "--model", "ecdep", "--folds", 2, "--out", tmp_path)[0] == 0
    assert (tmp_path / "report.html").stat().st_size < 3e6
    page = browse(tmp_path / "report.html")
    page.fill("#search", "7157")
    assert page.locator("#ranking b").first.text_content() == "7157"
    assert page.locator("*").count() < 2000
