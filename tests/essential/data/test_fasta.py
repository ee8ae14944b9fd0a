"""FASTA files as their publishers ship them."""

import gzip

import pytest

from dyngraph import InputError
from essential.data.fasta import read_fasta
from essential.data.matcher import Matcher

BODY = "MKVLEEFHW"


@pytest.mark.parametrize(
    ("header", "id", "alias", "symbol", "description"),
    [
        (
            "sp|P00001|ABC_HUMAN Some kinase OS=Homo sapiens OX=9606 GN=ABC1 PE=1",
            "P00001",
            "abc1",
            "ABC1",
            "Some kinase",
        ),
        ("tr|A0A000|A0A000_9ACTN MoeA5 OS=Some species PE=4", "A0A000", "A0A000_9ACTN", "", "MoeA5"),
        (
            'YAL001C TFC3 SGDID:S000000001, Chr I, Verified ORF, "A subunit"',
            "YAL001C",
            "S000000001",
            "TFC3",
            "A subunit",
        ),
        ("SPAC1002.01.1:pep mrx11|a component", "SPAC1002.01", "SPAC1002.01.1:pep", "mrx11", "a component"),
        ("SPAC1002.10:pep |a product", "SPAC1002.10", "spac1002.10", "", "a product"),
        ("WP_000001.1 MULTISPECIES: a ligase [Bacteria]", "WP_000001.1", "WP_000001", "", "a ligase"),
        ("gi|77|ref|NP_000077.1| a pump [Some species]", "gi|77|ref|NP_000077.1|", "NP_000077.1", "", "a pump"),
        ("b0002 thrA NP_414543.1 aspartate kinase", "b0002", "NP_414543", "thrA", "aspartate kinase"),
        (
            "lcl|NC_1_prot_1 [gene=thrL] [locus_tag=b0001] [protein=a leader]",
            "lcl|NC_1_prot_1",
            "b0001",
            "thrL",
            "a leader",
        ),
        (
            "ENSP00000000001.4 pep gene:ENSG00000000009.2 gene_symbol:ABC description:a pump [Source:HGNC]",
            *("ENSP00000000001.4", "ENSG00000000009", "ABC", "a pump"),
        ),
    ],
)
def test_headers(write, header, id, alias, symbol, description):
    rows = read_fasta(write("p.faa", f">{header}\n{BODY}*\n")).rows
    matcher = Matcher.of_proteome(rows, [rows])
    assert (matcher.proteins, matcher.places([alias]).tolist()) == ([id], [0])
    assert (matcher.symbols(), matcher.descriptions()) == ([symbol], [description])


@pytest.mark.parametrize(
    "headers",
    [
        ["sp|P00001|A_X One GN=A", "sp|P00001-2|A_X Isoform 2 of One GN=A", "sp|P00002|B_X Two GN=B"],
        ["sp|P00001|A_X One GN=A", "tr|Q00009|Q00009_X One GN=A", "sp|P00002|B_X Two GN=B"],
        ["NP_000001.1 a pump isoform 1 [X y]", "XP_000009.1 a pump isoform X2 [X y]", "NP_000002.1 a pump 2 [X y]"],
        ["SPAC1.01.1:pep aaa1|one", "SPAC1.01.2:pep aaa1|one", "SPAC1.02.1:pep bbb1|two"],
        ["P1 gene:G1", "P2 gene:G1", "P3 gene:G2"],
    ],
)
def test_a_gene_is_its_longest_isoform(write, headers):
    records = read_fasta(
        write("p.faa", "".join(f">{h}\n{BODY * n}\n" for h, n in zip(headers, (1, 3, 2), strict=True)))
    )
    matcher = Matcher.of_proteome(records.rows, [records.rows])
    found = records.by_protein(matcher.find_all(records.rows), len(matcher.proteins))
    assert found.proteome.residues.take(found.rows).to_pylist() == [BODY * 3, BODY * 2]


@pytest.mark.parametrize(
    "content",
    [
        b">A1\r\nMKVL\r\nEEFHW\r\n\r\n",
        b"\xef\xbb\xbf>A1\rmkvl eefhw*\r",
        b"Proteins of May\n\n> A1\nMKVL--EEFHW\n>empty\n",
        gzip.compress(b">A1\nMKVLEEFHW", mtime=0),
        ">A1\nMKVLEEFHW\n".encode("utf-16"),
    ],
)
def test_as_people_save_it(write, content):
    records = read_fasta(write("p.txt", content))
    assert (records.ids, records.residues) == (["A1"], [BODY])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (">gene1\nATGGCGTTAACNNGGTAA\n>gene2\natgcccgggtaa\n", "nucleotide sequences.*translate"),
        ("A1\tMKVL\n", "no sequences"),
        (">A1\nMKVL\n>B1\nMK1VL\n", "line 3: B1 has '1'"),
        (">A1\nMKVL\n>\nMKVL\n", "line 3: a header has no id"),
    ],
)
def test_bad_files(write, text, cause):
    with pytest.raises(InputError, match=cause):
        read_fasta(write("p.faa", text))
