"""``essential predict`` as a whole process, with a network, expression, localization and labels."""

import sys
import tempfile
from pathlib import Path

from benchmarks.common import DATA, command_time, print_header, print_row

YEAST, HUMAN = DATA / "yeast", DATA / "human"
_SERIES = "--expression", YEAST / "expression.txt", "--cycles", 3
CASES = {
    "Yeast DIP": (YEAST / "dip.txt", _SERIES),
    "Yeast BioGRID": (YEAST / "biogrid.txt", _SERIES),
    "Human": (HUMAN / "biogrid.txt", ("--expression", HUMAN / "expression.tsv.gz")),
}


def main():
    program = Path(sys.executable).with_name("essential")
    print_header("Network", "Seconds")
    for name, (network, expression) in CASES.items():
        others = "--localization", network.with_name("localization.tsv.gz"), "--labels", network.with_name("labels.tsv")
        with tempfile.TemporaryDirectory() as out:
            seconds = command_time(program, "predict", "--ppi", network, *expression, *others, "--out", out, repeats=2)
        print_row(name, f"{seconds:.1f}")
