"""The ``essential`` command, and the page that it writes."""

import csv
import json
import subprocess
import sys

from helpers import HOSTILE

import dyngraph as dg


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
    assert page.locator("#ranking b").first.text_content() == next(row["protein"] for row in rows if not row["label"])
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


def test_the_demo_says_that_it_is_synthetic(command, tmp_path, browse):
    status, out, notes = command("essential", "demo", "--out", tmp_path)
    assert (status, "synthetic organism" in notes) == (0, True)
    assert float(out.splitlines()[1].split()[1]) > 0.65
    assert "synthetic" in browse(tmp_path / "report.html").locator(".warning").text_content()


def test_events_feed_dyngraph_run(command, synthetic_files, synthetic, tmp_path):
    inputs, path = synthetic_files.inputs, tmp_path / "events.tsv"
    status, _, notes = command(
        "essential",
        "events",
        "--ppi",
        inputs["ppi"],
        "--expression",
        inputs["expression"],
        "--cycles",
        3,
        "--out",
        path,
    )
    assert (status, "in no community" in notes) == (0, True)
    assert dg.read_events(path).to_arrow() == synthetic[0].events.to_arrow()


def test_a_missing_extra_is_named():
    program = "import sys; sys.modules['torch'] = None; import essential; essential.ECDEP"
    assert "[essential]" in subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
