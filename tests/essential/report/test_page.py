"""The page, in a browser. What it shows is compared with the tables that the same run wrote."""

import csv
import gzip
import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from helpers import HOSTILE
from playwright.sync_api import expect
from protein_page import downloaded, shown

from dyngraph.io import write_table
from essential.cli import main
from essential.models import ensemble

CLASSES = {"1": "essential", "0": "non-essential", "": "unlabelled"}
NAMES = ["<b>bold", "%{x}&amp", "__proto__"]


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))


def column(table, title):
    return [row[title] for row in table]


def run(out, command, *options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ensemble, "_N_TREES", 40)
        with pytest.raises(SystemExit, match="0"):
            main([str(word) for word in (command, *options, "--folds", 2, "--jobs", 1, "--out", out)])
    return out


@pytest.fixture(scope="module")
def hostile(synthetic_files, synthetic, tmp_path_factory):
    """A run in which some ids, usual names, descriptions and a term look like markup or formulas."""
    folder, data = tmp_path_factory.mktemp("hostile"), synthetic[0]
    hubs = data.proteins[data.degrees.argsort(kind="stable")[::-1]].tolist()
    renamed = dict(zip(hubs, HOSTILE, strict=False)) | {data.localization.terms[0]: "<i>term</i>"}
    aliases = [f"{protein}\t{name}\t{HOSTILE[0]}\n" for protein, name in zip(hubs[3:], NAMES, strict=False)]
    texts = {role: synthetic_files.inputs[role].read_text() for role in ("ppi", "expression", "localization")}
    texts |= {"labels": synthetic_files.labels.read_text(), "aliases": "".join(["id\tsymbol\tdescription\n", *aliases])}
    options = []
    for role, text in texts.items():
        for old, new in renamed.items():
            text = text.replace(old, new)
        (folder / f"{role}.tsv").write_text(text)
        options += [f"--{role}", folder / f"{role}.tsv"]
    return run(folder / "out", "predict", *options, "--cycles", 3)


@pytest.fixture
def page(hostile, browse):
    return browse(hostile / "report.html")


def test_the_ranking_is_predictions_tsv(page, hostile):
    table, saved = rows(hostile / "predictions.tsv"), downloaded(page, "#ranking")
    assert {"'=1+1", HOSTILE[0]} <= set(column(table, "protein"))
    same = {"Rank": "rank", "Protein": "protein", "Name": "name", "Main evidence": "evidence"}
    for title, name in (same | {"Description": "description"}).items():
        assert column(saved, title) == column(table, name)
    for row, expected in zip(saved, table, strict=True):
        assert float(row["Score"]) == float(expected["score"])
        assert (row["Call"], row["Label"]) == (CLASSES[expected["predicted"]], CLASSES[expected["label"]])
        assert (float(row["Score"]) >= float(row["Threshold"])) == (expected["predicted"] == "1")
    for start in range(0, 100, 10):
        expected = [f"{float(row['score']):.3f}" for row in table[start : start + 10]]
        assert column(shown(page, "#ranking"), "Score") == expected
        page.get_by_label("Next rows of Proteins").click()


def test_filters_and_sorting(page, hostile):
    table = rows(hostile / "predictions.tsv")
    page.get_by_label("Call", exact=True).select_option("candidate")
    assert column(downloaded(page, "#ranking"), "Protein") == column(rows(hostile / "candidates.tsv"), "protein")
    page.click("#clear")
    page.get_by_label("Label", exact=True).select_option("non-essential")
    page.get_by_label("Score from").press_sequentially("0.25")
    page.locator("#ranking").get_by_role("button", name="Rank").click()
    page.reload()
    expected = [row["protein"] for row in table if row["label"] == "0" and float(row["score"]) >= 0.25]
    assert column(downloaded(page, "#ranking"), "Protein") == expected[::-1] != []


def test_users_text_stays_text(page, hostile):
    named = {row["name"]: row["protein"] for row in rows(hostile / "predictions.tsv")}
    for name in [*HOSTILE, *NAMES]:
        page.fill("#search", name.upper())
        assert shown(page, "#ranking")[0]["Protein"] == named.get(name, name)
        page.reload()
        assert page.inner_text("#protein h3").startswith(name)
        expect(page.locator("#protein-network .legendtext").first).to_have_text(name)
    page.fill("#search", "<i>term")
    assert "with the term: <i>term</i> (" in page.inner_text("#found")


def test_a_list_of_names(page):
    page.fill("#search", "syn0100, __proto__ nonesuch")
    assert (len(shown(page, "#ranking")), "Not found: nonesuch." in page.inner_text("#found")) == (2, True)


def test_a_proteins_neighbours_and_communities(page, hostile):
    network = json.loads((hostile / "network.cyjs").read_text())["elements"]
    edges = [set(edge["data"].values()) for edge in network["edges"]]
    essential = {node["data"]["id"] for node in network["nodes"] if node["data"].get("label") == 1}
    for protein in (HOSTILE[0], HOSTILE[2], "SYN0100"):
        page.fill("#search", protein)
        neighbours = {other for edge in edges if protein in edge for other in edge - {protein}}
        assert {name.lstrip("'") for name in column(downloaded(page, "#neighbours"), "Protein")} == neighbours
        counts = f"{len(neighbours & essential)} of {len(neighbours)} "
        assert shown(page, "#ranking")[0]["Known essential neighbours"].startswith(counts)
        own = [row["community"] for row in rows(hostile / "communities.tsv") if protein in row["members"].split(";")]
        assert sorted(column(downloaded(page, "#memberships"), "Community")) == sorted(own)


def test_communities_and_their_terms(page, hostile):
    table, tests = rows(hostile / "communities.tsv"), rows(hostile / "enrichment.tsv")
    listed = sorted(downloaded(page, "#communities"), key=lambda row: int(row["Community"]))
    for title in ("Community", "Size", "Steps", "Essential"):
        assert column(listed, title) == column(table, title.lower())
    page.get_by_label("Which communities").select_option("yes")
    assert set(column(downloaded(page, "#communities"), "Community")) == set(column(tests, "community"))

    surest = min(tests, key=lambda row: float(row["fdr"]))["community"]
    page.locator("#communities a").first.click()
    assert page.inner_text("#community h3") == f"Community {surest}"
    expected = [(row["term"], float(row["fdr"])) for row in tests if row["community"] == surest]
    assert [(row["Term"], float(row["FDR"])) for row in downloaded(page, "#enrichment")] == expected
    members = next(row["members"] for row in table if row["community"] == surest).split(";")
    assert {name.lstrip("'") for name in column(downloaded(page, "#members"), "Protein")} == {
        name.lstrip("'") for name in members
    }


def test_the_keyboard_back_and_links(page):
    page.locator("#search").press_sequentially("SYN01")
    found = shown(page, "#ranking")
    page.locator("#ranking a").first.press("Enter")
    assert (page.evaluate("document.activeElement.id"), page.inner_text("#protein h3")) == (
        "protein",
        found[0]["Protein"],
    )
    link = page.url
    page.go_back()
    expect(page.locator("#protein")).to_be_hidden()
    assert (page.input_value("#search"), shown(page, "#ranking")) == ("SYN01", found)
    page.go_back()
    expect(page.locator("#found")).to_have_text("600 proteins.")
    assert page.input_value("#search") == ""
    page.goto("about:blank")
    page.goto(link)
    expect(page.locator("#protein h3")).to_be_in_viewport()
    assert shown(page, "#ranking") == found


def test_nothing_is_cut_off_on_a_phone_a_tablet_or_paper(page):
    page.locator("#ranking a").first.click()
    fits = "[...document.querySelectorAll('td, .main-svg')].every(it => it.getBoundingClientRect().right <= innerWidth)"
    for width in (901, 768, 641, 390):
        page.set_viewport_size({"width": width, "height": 800})
        page.wait_for_function(f"() => {fits}")
    assert min(page.locator(".plot text").evaluate_all("all => all.map(it => it.getBoundingClientRect().height)")) > 9
    page.set_viewport_size({"width": 680, "height": 800})
    page.emulate_media(media="print")
    page.wait_for_function(f"() => {fits}")


def test_a_figure_is_saved_as_svg(page):
    page.fill("#search", HOSTILE[0])
    with page.expect_download() as download:
        page.get_by_label("Save Its interactions as SVG").click()
    assert HOSTILE[0] in ElementTree.fromstring(Path(download.value.path()).read_text()).itertext()


def test_the_best_model_leads_and_keeps_its_colour(synthetic_files, tmp_path, browse):
    inputs = "--ppi", synthetic_files.inputs["ppi"], "--labels", synthetic_files.labels
    out = run(tmp_path, "evaluate", *inputs, *(word for name in ("cc", "ensemble", "nc") for word in ("--model", name)))
    metrics, page = json.loads((out / "metrics.json").read_text()), browse(out / "report.html")
    best, *others = sorted(metrics, key=lambda name: -metrics[name]["auc"])
    assert (best != "cc", page.inner_text("#verdict").startswith(f"The best by AUC is {best},")) == (True, True)
    assert page.locator("#headline b").first.text_content() == f"{metrics[best]['auc']:.3f}"
    expected = [(name, "{ap:.3f} ± {ap_sd:.3f}".format(**metrics[name])) for name in (best, *others)]
    assert [(row["Model"], row["AP"]) for row in shown(page, "#metrics")] == expected
    for row, name in zip(shown(page, "#leads"), others, strict=True):
        low, high = metrics[best]["pairs"][name]["auc_interval"]
        assert (row["95% interval of AUC"], row["Clear in AUC"] == "yes") == (f"{low:+.3f} to {high:+.3f}", low > 0)
    read = "plots => plots.flatMap(plot => plot.data.map(trace => [trace.name, trace.line.color]))"
    colours = set(map(tuple, page.locator("#curves .plot, #lead-charts .plot").evaluate_all(read)))
    assert len(colours) == len({colour for _, colour in colours}) == 3


def test_a_protein_of_any_window_is_found(synthetic_files, synthetic, tmp_path, browse):
    write_table(tmp_path / "events.tsv", synthetic[0].events.to_arrow())
    inputs = "--events", tmp_path / "events.tsv", "--window", 2, "--labels", synthetic_files.labels
    out = run(tmp_path / "out", "predict", *inputs, "--model", "nc")
    by_window, page = rows(out / "predictions-by-window.tsv"), browse(out / "report.html")
    everyone, last = set(column(by_window, "protein")), column(rows(out / "predictions.tsv"), "protein")
    page.fill("#search", "SYN")
    assert sorted(column(downloaded(page, "#ranking"), "Protein")) == sorted(everyone)
    for protein, is_gone in ((min(everyone - set(last)), True), (last[0], False)):
        page.fill("#search", protein)
        expected = [(row["window"], row["rank"]) for row in by_window if row["protein"] == protein]
        assert [(row["Window"], row["Rank"]) for row in downloaded(page, "#protein-ranks")] == expected
        assert shown(page, "#ranking")[0]["Call"].startswith("last seen") == is_gone
    aucs = [f"{float(row['auc']):.3f}" for row in rows(out / "windows.tsv")]
    assert column(shown(page, "#windows"), "AUC") == aucs


def test_yeast_by_usual_name_and_by_term(shared, tmp_path, browse):
    files = {"ppi": "krogan.txt", "localization": "localization.tsv.gz", "labels": "labels.tsv"}
    options = [word for role, name in files.items() for word in (f"--{role}", shared / "yeast" / name)]
    page = browse(run(tmp_path, "predict", *options, "--model", "nc") / "report.html")
    page.fill("#search", "cdc28")
    assert page.inner_text("#protein h3") == "CDC28 (YBR160W)"
    assert "CLB2" in column(shown(page, "#neighbours"), "Name")
    with gzip.open(shared / "yeast/localization.tsv.gz", "rt") as lines:
        nuclear = {line.split()[0] for line in lines if "GO:0005634" in line}
    page.fill("#search", "GO:0005634")
    assert set(column(downloaded(page, "#ranking"), "Protein")) == nuclear
    page.locator("#found a").first.click()
    assert (page.input_value("#search"), page.inner_text("#found b")) == ("", f"{len(nuclear):,} proteins")


@pytest.mark.slow
def test_the_report_stays_small_on_the_human_data(shared, tmp_path, browse):
    files = {"ppi": "biogrid.txt", "expression": "expression.tsv.gz", "localization": "localization.tsv.gz"}
    options = [word for role, name in files.items() for word in (f"--{role}", shared / "human" / name)]
    run(tmp_path, "predict", *options, "--labels", shared / "human/labels.tsv", "--model", "dc")
    assert (tmp_path / "report.html").stat().st_size < 10e6  # half of which is Plotly
    page = browse(tmp_path / "report.html")
    page.fill("#search", "7157")
    assert page.inner_text("#protein h3") == "TP53 (7157)"
    assert page.locator("*").count() < 5000
