"""The ``essential`` command."""

import json
import subprocess
import sys

import pytest
from protein_page import downloaded

import dyngraph as dg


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


def test_the_default_model_does_not_import_torch(synthetic_files, tmp_path):
    program = "import atexit, sys, essential.cli; atexit.register(lambda: print('torch' in sys.modules))"
    options = "--ppi", synthetic_files.inputs["ppi"], "--labels", synthetic_files.labels, "--folds", "2"
    words = sys.executable, "-c", f"{program}; essential.cli.main()", "predict", *options, "--out", tmp_path
    assert subprocess.run(words, capture_output=True, text=True, check=True).stdout.endswith("False\n")


@pytest.mark.parametrize(("option", "problem"), [("--model", "no model 'best'"), ("--device", "device 'best'")])
def test_a_wrong_model_or_device_shows_before_any_file_is_read(command, tmp_path, option, problem):
    status, _, notes = command("essential", "predict", "--ppi", tmp_path / "absent", option, "best", "--out", tmp_path)
    assert (status, problem in notes) == (1, True)


def test_evaluate_with_a_holdout(command, synthetic_files, synthetic, tmp_path, browse):
    files = ["--ppi", synthetic_files.inputs["ppi"], "--labels", synthetic_files.labels]
    status, out, _ = command(
        "essential",
        "evaluate",
        *files,
        "--model",
        "NC",
        "--model",
        "dc",
        "--holdout",
        0.2,
        "--jobs",
        1,
        "--out",
        tmp_path,
    )
    written = json.loads((tmp_path / "metrics.json").read_text())
    assert (status, list(written), len(written["nc"]["folds"])) == (0, ["nc", "dc"], 1)
    assert written["dc"]["versus"]["auc"] == pytest.approx(written["dc"]["auc"] - written["nc"]["auc"])
    assert "Less nc" in out
    page = browse(tmp_path / "report.html")
    assert page.locator("#lead-charts figure").count() == 3
    n_fairly_scored = len(synthetic[0]) - len(synthetic[1]) + -(-len(synthetic[1]) // 5)
    assert page.inner_text("#found b") == f"{n_fairly_scored} proteins"
    page.fill("#search", "SYN")
    assert sum(row["Call"] == "used in training" for row in downloaded(page, "#ranking")) == 600 - n_fairly_scored


def test_rank_needs_no_labels(command, write):
    status, out, _ = command("essential", "rank", "--ppi", write("ppi.tsv", "p\tq\nq\t=r\n"), "--by", "BC")
    assert (status, out) == (0, "protein\tscore\trank\nq\t1\t1\n'=r\t0\t2\np\t0\t3\n")
