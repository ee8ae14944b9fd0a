"""A message names an option as its reader would type it: an argument in the library, and a flag under a command."""

import pytest

import essential as es
from dyngraph import InputError

FILES = {"ppi": "A1\tB1\nB1\tC1\nA1\tC1\nC1\tD1\n", "labels": "A1\t1\nB1\t1\nC1\t0\nD1\t0\n"}


@pytest.mark.parametrize(
    ("given", "model", "argument", "flag"),
    [
        ({"features": "X1\t1\nX2\t2\n"}, "dc", "aliases=", "--aliases"),
        ({"expression": "ID_REF\tGSM1\tGSM2\n1_at\t1\t2\n"}, "dc", "probes=", "--probes"),
        ({"probes": "1_at\tA1\n"}, "dc", "probes= was given, but no expression=", "--probes was given, but no --expr"),
        ({"ontology": "[Term]\n"}, "dc", "no localization=", "no --localization"),
        ({"labels": "gene,label,species\nA1,1,human\nB1,0,mouse\n"}, "dc", "organism=", "--organism"),
        ({"observe_every": 0}, "dc", "observe_every=0", "--observe-every 0"),
        ({"min_screens": 2}, "dc", "min_screens=2", "--min-screens 2"),
        ({}, "deepep", "expression=", "--expression"),
        ({}, "ecdep-gru", "expression=", "--expression"),
    ],
)
def test_both_spellings(command, write, tmp_path, given, model, argument, flag):
    inputs = {name: write(name, value) if isinstance(value, str) else value for name, value in (FILES | given).items()}

    def in_the_library(labels, min_screens=1, **options):
        data = es.Dataset.read(**options)
        es.cross_validate(es.make_model(model, data), es.read_labels(labels, data, min_screens=min_screens), folds=2)

    with pytest.raises(InputError, match=argument) as raised:
        in_the_library(**inputs)
    assert " --" not in f" {raised.value}"

    flags = [word for name, value in inputs.items() for word in (f"--{name.replace('_', '-')}", value)]
    status, _, notes = command("essential", "evaluate", *flags, "--model", model, "--folds", 2, "--out", tmp_path / "o")
    assert (status, flag in notes, argument in notes) == (1, True, False), notes
