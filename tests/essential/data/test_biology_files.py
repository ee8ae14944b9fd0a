"""Networks, expression, localization and labels in their publishers' formats, and how ids are matched."""

import csv
import functools
import gzip
import http.server
import re
import threading
from pathlib import Path

import numpy as np
import openpyxl
import pytest

import essential as es
from dyngraph import InputError
from essential.data import named
from essential.data.ids import Names
from essential.data.label_files import read_label_file
from essential.data.matcher import AMBIGUOUS, OUTSIDE, Matcher
from essential.homology.references import read_references

PPI = "A1\tB1\nB1\tC1\nA1\tC1\nC1\tD1\n"
EXPRESSION = "gene\tt1\tt2\tt3\tt4\nA1\t9.5\t1\t1\t2\nB1\t8\t1\t2\t1\nC1\t7.5\tNA\t1\t1\n"
VALUES = [[9.5, 1, 1, 2], [8, 1, 2, 1], [7.5, np.nan, 1, 1], [np.nan] * 4]


@pytest.fixture
def read(write):
    def read(ppi=PPI, **inputs):
        files = {
            role: write(f"{role}.txt", text) for role, text in inputs.items() if isinstance(text, str) and "\n" in text
        }
        return es.Dataset.read(write("ppi.txt", ppi), **inputs | files)

    return read


def pairs(data):
    return [tuple(row.values()) for row in data.edge_table().to_pylist()]


def terms(data):
    found = data.localization
    cells = found.scores.tocoo()
    return {
        (data.proteins[row], found.terms[column]): score
        for row, column, score in zip(*cells.coords, cells.data, strict=True)
    }


@pytest.mark.parametrize(
    "text",
    [
        "node1\tnode2\n" + PPI,
        "Screen of May\n\nscore;Protein A;Protein B\n"
        + "".join(f"0,5;{line}\n" for line in PPI.replace("\t", ";").splitlines()),
        PPI.replace("\t", " pp "),
        PPI.replace("\n", "\t0.5\n").replace("0.5", "NA", 1),
        PPI + "b1\t a1 \nD1\tD1\nE1\tE1\n",
    ],
)
def test_edge_lists(read, text):
    assert pairs(read(text)) == [("A1", "B1"), ("A1", "C1"), ("B1", "C1"), ("C1", "D1")]


def test_biogrid_tab3(read):
    kinds = ["Entrez Gene", "Systematic Name", "Official Symbol", "Organism ID"]
    header = [
        "#BioGRID Interaction ID",
        *(f"{kind} Interactor {end}" for kind in kinds for end in "AB"),
        "Experimental System Type",
    ]
    rows = [
        "1 11 12 - - P Q 9606 9606 physical",
        "2 11 13 - - P R 9606 9606 genetic",
        "3 11 14 - - P s 9606 10090 physical",
    ]
    data = read("\t".join(header) + "\n" + "\n".join(rows).replace(" ", "\t"))
    assert pairs(data) == [("P", "Q")]
    assert data.places(["12"]).tolist() == [1]


def test_public_network_formats(shared):
    def sizes(name, **options):
        data = es.Dataset.read(shared / "formats" / name, **options)
        return len(data), len(data.edges)

    rows = [line.split("\t") for line in (shared / "formats/biogrid_get3.tab2.txt").read_text().splitlines()]
    rows = [row for row in rows if row[12] == "physical" and row[11] not in ("Affinity Capture-RNA", "Co-localization")]
    physical = {frozenset(row[5:7]) for row in rows if row[15] == row[16] and row[5] != row[6]}
    assert sizes("biogrid_get3.tab2.txt")[1] == len(physical)
    assert pairs(es.Dataset.read(shared / "formats/dip.mitab.txt")) == [
        ("DIP-328N", "Q07812"),
        ("P04049", "P10415"),
        ("P04637", "P10415"),
    ]
    assert pairs(es.Dataset.read(shared / "formats/intact.mitab27.txt")) == [
        ("P09038", "P23352"),
        ("P11362", "P23352"),
        ("P21802", "P23352"),
    ]
    with pytest.raises(InputError, match=r"several organisms.*Drosophila melanogaster"):
        sizes("intact.mitab.tsv")
    assert sizes("intact.mitab.tsv", organism="yeast") == sizes("intact.mitab.tsv", organism="4932")

    string = "511145.protein.physical.links.v12.0.txt.gz"
    scores = [
        int(line.split()[2]) for line in gzip.decompress((shared / "formats" / string).read_bytes()).splitlines()[1:]
    ]
    for given, least in [(None, 400), (900, 900), (0.9, 900)]:
        assert sizes(string, min_score=given)[1] == sum(score >= least for score in scores) / 2


@pytest.mark.parametrize(
    "text",
    [
        EXPRESSION,
        EXPRESSION.partition("\n")[2].lower(),
        EXPRESSION.replace("gene\t", ""),
        EXPRESSION.replace("gene\tt1\tt2\tt3\tt4", "minutes\t0\t10\t20\t30"),
        "Levels;;;;\n" + EXPRESSION.replace("\t", ";").replace(".", ",").replace("NA", ""),
        "".join(f"{line[line.index(chr(9)) + 1 :]}\t{line.split()[0]}\n" for line in EXPRESSION.splitlines()),
        "".join(f"{number or ''}\t{line}\tsome words\n" for number, line in enumerate(EXPRESSION.splitlines())),
        EXPRESSION.replace("A1\t9.5", "a1\t9\t1\t1\t2\nA1\t10"),
    ],
)
def test_expression_tables(read, text):
    np.testing.assert_array_equal(read(expression=text).expression, VALUES)


def test_expression_in_a_spreadsheet(write, tmp_path):
    book = openpyxl.Workbook()
    for row in [
        ["Levels"],
        [],
        [None, "gene", 0, 10, 20, 30],
        [None, "A1", 9.5, 1, 1, 2],
        [None, "B1", 8, 1, 2, 1],
        [None, "C1", 7.5, None, 1, 1],
    ]:
        book.active.append(row)
    book.save(tmp_path / "levels.xlsx")
    np.testing.assert_array_equal(es.Dataset.read(write("ppi.txt", PPI), tmp_path / "levels.xlsx").expression, VALUES)


def test_choosing_columns_and_replicates(read):
    np.testing.assert_array_equal(read(expression=EXPRESSION, expression_columns="T4,1-2").expression[0], [2, 9.5, 1])
    np.testing.assert_array_equal(read(expression=EXPRESSION, replicates=2).expression[2], [7.5, 1])


def test_a_series_matrix_with_a_public_platform_table(read, shared):
    matrix = '!Sample_title\t"late"\t"early"\n"ID_REF"\t"GSM1"\t"GSM2"\n"200000_s_at"\t1\t9\n"200001_at"\t2\t8\n'
    options = {"expression": matrix, "expression_columns": ["early", "GSM1"]}
    for network in ("PRPF8\tCAPNS1\n", "826\t10594\n"):
        data = read(network, probes=shared / "formats/GPL97.annot.gz", **options)
        assert sorted(data.expression.tolist()) == [[8, 2], [9, 1]]
    with pytest.raises(InputError, match="add probes="):
        read(**options)


@pytest.mark.parametrize(
    "text",
    [
        "P1\tA1\tGO:1\tNucleus\t4.5\nP1\tA1\tGO:1\tNucleus\t2\nP2\tb1\tGO:2\tCytosol\t1\n",
        "P1\tA1\tGO:1\tNucleus\tSGD\tIDA\t4.5\nP2\tB1\tGO:2\tCytosol\tSGD\tIEA\t1\n",
        "P1\tA1\tGO:1\tNucleus\t7.7\t4.5\thttp://x\nP2\tB1\tGO:2\tCytosol\t2.2\t1\thttp://x\n",
        "Term,Protein,Score\ngo:1,A1,4.5\nGO:2,B1,1\n",
    ],
)
def test_localization_with_scores(read, text):
    assert terms(read(localization=text)) == {("A1", "GO:1"): 4.5, ("B1", "GO:2"): 1}


def test_gaf_with_an_ontology(read):
    def line(name, qualifier, term, evidence, aspect):
        return "\t".join(
            [
                "DB",
                f"id{name}",
                f"sym{name}",
                qualifier,
                term,
                "ref",
                evidence,
                "",
                aspect,
                "",
                name,
                "gene",
                "taxon:1",
                "2020",
                "DB",
            ]
        )

    rows = [
        ("A1", "located_in", "GO:9", "IDA", "C"),
        ("B1", "NOT|part_of", "GO:1", "IDA", "C"),
        ("C1", "", "GO:3", "ND", "C"),
        ("D1", "", "GO:7", "IDA", "P"),
    ]
    obo = "[Term]\nid: GO:1\nname: nucleolus\nalt_id: GO:9\nrelationship: part_of GO:2 ! x\n"
    obo += "relationship: has_part GO:4\n\n[Term]\nid: GO:2\nis_a: GO:3 ! y\n"
    data = read(localization="!gaf-version: 2.2\n" + "\n".join(line(*row) for row in rows), ontology=obo)
    assert terms(data) == {("A1", "GO:1"): 1, ("A1", "GO:2"): 1, ("A1", "GO:3"): 1}
    assert data.localization.titles["GO:1"] == "nucleolus"


def test_own_features(read):
    (values,) = read(features="a1\t3\nB1\t5\nb1\t6\n").features.values()
    np.testing.assert_array_equal(values, [3, 5.5, np.nan, np.nan])


def labels_of(data, *paths, **options):
    labels = es.read_labels(list(paths), data, **options)
    return dict(zip(labels.proteins, labels.y, strict=True))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("gene\na1\n B1 \nZ9\n", {"A1": 1, "B1": 1, "C1": 0, "D1": 0}),
        ("A1\t1\nB1\t0\nC1\t?\n", {"A1": 1, "B1": 0}),
        ("A1,essential\nB1,non-essential\n", {"A1": 1, "B1": 0}),
        ("ORF;Phenotype\nA1;inviable\nB1;Viable\n", {"A1": 1, "B1": 0}),
        ("Essential?,Symbol,Systematic name\nTRUE,x,A1\nfalse,y,B1\n,z,C1\n", {"A1": 1, "B1": 0}),
    ],
)
def test_lists_and_tables_of_labels(read, write, text, expected):
    assert labels_of(read(), write("labels.txt", text)) == expected


def test_screens_species_and_joins(read, write):
    rows = [
        ("0060001", "A1", "Homo sapiens"),
        ("0100001", "A1", "Homo sapiens"),
        ("0100002", "B1", "Homo sapiens"),
        ("0050001", "C1", "Mus musculus"),
    ]
    deg = write(
        "deg.csv",
        "".join(f'"DEG2{n[:3]}";"DEG2{n}";"{gene}";"GI:1";"-";"-";"does; this";"{who}";"-"\n' for n, gene, who in rows),
    )
    data = read()
    with pytest.raises(InputError, match="several organisms"):
        es.read_labels(deg, data)
    assert labels_of(data, deg, organism="human") == {"A1": 1, "B1": 1, "C1": 0, "D1": 0}
    assert labels_of(data, deg, organism="H. sapiens", min_screens=2) == {"A1": 1, "B1": 0, "C1": 0, "D1": 0}
    joined = es.read_labels([write("one.tsv", "A1\t1\nB1\t0\nC1\t0\n"), write("two.tsv", "B1\t1\nC1\t0\n")], data)
    assert joined.y.tolist() == [1, 1, 0]
    assert any("such as B1, have conflicting labels" in note for note in joined.notes)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("A1\t1\nB1\t1\n", "one class only"),
        ("A1\nB1\nC1\nD1\n", "no label column"),
        ("X1\nX2\n", r"matches none.*\['X1', 'X2'\].*\['A1', 'B1', 'C1'\]"),
        ("gene\tlabel\nA1\t1\nB1\t2\n", "line 3: the label is '2'"),
        ("gene\ts1\ts2\nA1\t1\t0\nB1\t0\t1\n", "several columns"),
    ],
)
def test_bad_labels(read, write, text, cause):
    with pytest.raises(InputError, match=cause):
        es.read_labels(write("labels.tsv", text), read())


def test_aliases_are_ranked_and_never_guessed():
    genes = [
        Names(("A1", "alpha", "twin"), ("old", "beta")),
        Names(("B1", "beta"), ("old", "unique")),
        Names(("Z9", "zeta", "twin"), ("A1",)),  # not in the network
    ]
    matcher = Matcher(["A1", "B1"], [[Names(("P02", "beta"))], genes])
    expected = {
        " a1": 0,
        "ALPHA": 0,
        "beta": 1,
        "unique": 1,
        "P02": 1,
        "old": AMBIGUOUS,
        "twin": AMBIGUOUS,
        "zeta": OUTSIDE,
    }
    assert {name: matcher.find(Names((name,))) for name in expected} == expected
    assert matcher.match([Names(("alpha",)), Names(("old",))], "file")[1].ambiguous == ("old",)


def test_a_list_of_essential_proteins_lends_no_aliases(write):
    """Otherwise only essential proteins would get features, which would give their labels away."""
    assert read_label_file(write("list.tsv", "orf\tsymbol\nA1\tx\nB1\ty\n"), None).aliases == []
    assert read_label_file(write("table.tsv", "orf\tsymbol\tessential\nA1\tx\t1\nB1\ty\t0\n"), None).aliases != []


def test_public_yeast_labels(shared):
    data = es.Dataset.read(shared / "yeast/dip.txt", aliases=shared / "yeast/SGD_features.tab")
    assert data.proteins[data.places(["TFC3", "fun24"])].tolist() == ["YAL001C"] * 2
    names = ["yeast/essential_1285.txt", "yeast/labels.tsv", "yeast/Essential_ORFs.txt", "formats/degannotation-e.dat"]
    first, *others = ({p for p, y in labels_of(data, shared / name, organism="yeast").items() if y} for name in names)
    assert len(first) >= 1167
    assert all(len(found) > 1000 and len(found & first) > 0.97 * len(found) for found in others)


@pytest.mark.parametrize("organism", ["human", "mouse", "worm"])
def test_other_organisms_run_as_they_are(shared, organism, command, tmp_path):
    roles = {"biogrid": "--ppi", "expression": "--expression", "labels": "--labels", "localization": "--localization"}
    options = [
        word for stem, flag in roles.items() for path in (shared / organism).glob(f"{stem}.*") for word in (flag, path)
    ]
    model = "dc" if organism == "human" else "ecdep"  # which would take half a minute on human
    status, _, notes = command("essential", "evaluate", *options, "--model", model, "--folds", 2, "--out", tmp_path)
    assert status == 0, notes
    assert min(map(int, re.findall(r"proteins \((\d+)%\)", notes))) > 25
    assert notes.count(": covers ") == len(options) // 2 - 1


@pytest.mark.parametrize("network", ["krogan", "dip", "biogrid"])
def test_raw_and_prepared_yeast_files_give_the_same_dataset(shared, network):
    yeast = shared / "yeast"
    prepared = es.Dataset.read(yeast / f"{network}.txt", yeast / "expression.txt", yeast / "localization.tsv.gz", 3)
    extras = {"probes": yeast / "probes.tsv", "ontology": yeast / "gene_ontology.obo.gz"}
    raw = es.Dataset.read(
        yeast / f"{network}.txt", yeast / "GSE3431_series_matrix.txt", yeast / "gene_association.sgd.gz", 3, **extras
    )
    np.testing.assert_array_equal(raw.expression[raw.modelled], prepared.expression[prepared.modelled])
    assert raw.events.to_arrow() == prepared.events.to_arrow()
    # The prepared table leaves out what SGD does not class as an ORF: RNA genes, transposons and pseudogenes.
    features = [line.split("\t") for line in (yeast / "SGD_features.tab").read_text().splitlines()]
    orfs = {row[3] for row in features if row[1] == "ORF"}
    assert len(orfs & set(raw.proteins)) > 0.8 * len(raw)  # no gene is there twice, under its symbol too
    orfs &= set(raw.proteins[raw.modelled])
    assert {pair for pair in terms(raw) if pair[0] in orfs} == {pair for pair in terms(prepared) if pair[0] in orfs}


@pytest.fixture
def mirror(shared, tmp_path, monkeypatch):
    folder = tmp_path / "served"
    folder.mkdir()
    for path in [*(shared / "yeast").iterdir(), shared / "ecdep_proteins.zip"]:
        (folder / path.name).symlink_to(path)
    server = http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    )
    threading.Thread(target=server.serve_forever).start()
    monkeypatch.setenv("DYNGRAPH_MIRROR", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("DYNGRAPH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield folder
    server.shutdown()
    server.server_close()


def test_a_named_dataset_is_downloaded_once(mirror, command, tmp_path):
    status, out, notes = command(
        "essential",
        "evaluate",
        "--dataset",
        "yeast-krogan",
        "--model",
        "ecdep",
        "--folds",
        2,
        "--out",
        tmp_path / "out",
    )
    assert status == 0, notes
    assert "Krogan et al. 2006" in notes
    assert "745 essential" in notes
    assert float(out.splitlines()[1].split()[1]) > 0.75
    for path in mirror.iterdir():
        path.unlink()
    assert es.fetch("yeast-krogan").inputs["ppi"].exists()
    with pytest.raises(InputError, match=r"cannot get .*dip.txt.*to work offline"):
        es.fetch("yeast-dip")


def test_a_download_that_fails_its_checksum_is_refused(mirror, tmp_path):
    (mirror / "dip.txt").unlink()
    (mirror / "dip.txt").write_text("a\tb\n")
    with pytest.raises(InputError, match="SHA256"):
        es.fetch("yeast-dip")
    assert not (tmp_path / "cache/dip.txt").exists()


def test_downloads_are_pinned_as_published(shared):
    published = {tuple(line.split("\t")[1:3]) for line in (shared / "SOURCES.tsv").read_text().splitlines()}
    assert {(file.sha256, named._HOST + file.address) for file in named._FILES.values()} <= published


def test_public_references_are_the_published_ones(mirror, shared):
    sources = {
        row[0]: row[2] for row in (line.split("\t") for line in (shared / "SOURCES.tsv").read_text().splitlines())
    }
    essential = set()
    for row in csv.DictReader(Path(named.__file__).with_name("bacteria.tsv").read_text().splitlines(), delimiter="\t"):
        stem = shared / "bacteria" / row["name"]
        assert sources[f"bacteria/{row['name']}.faa.gz"].endswith(
            f"{named._GEPTOP}datasets3/genomeDataset{row['number']}"
        )
        (mirror / f"{row['name']}.faa").write_bytes(gzip.decompress(Path(f"{stem}.faa.gz").read_bytes()))
        essential |= set(re.findall(rb"(\S+)\t1", gzip.decompress(Path(f"{stem}.labels.tsv.gz").read_bytes())))
    (mirror / "DEG3").write_bytes(b"\n".join(sorted(essential)[5:]))
    with pytest.raises(InputError, match="does not give the expected labels"):
        named.fetch_references("bacteria")
    (mirror / "DEG3").write_bytes(b"\n".join(essential))
    assert len(named.fetch_references("bacteria")) == 48

    (mirror / "orf_trans.fasta.gz").symlink_to(shared / "yeast/proteins.fasta.gz")
    (mirror / "peptide.fa").write_bytes(gzip.decompress((shared / "pombe/proteins.fasta.gz").read_bytes()))
    (mirror / "gene_viability.tsv").symlink_to(shared / "pombe/FYPOviability.tsv")
    assert all(any(named._HOST + file.address in text for text in sources.values()) for file in named._YEAST_PROTEOMES)
    assert [(reference.y == 1).sum() > 1100 for reference in read_references("yeasts")] == [True, True]
