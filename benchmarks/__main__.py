"""Print the tables of docs/figures.md and docs/papers.md. Run nothing else meanwhile."""

import argparse
import importlib

from benchmarks.common import DATA, print_machine

NAMES = (  # noqa: SIM905
    "engine raphtory interfaces options growth memory live endurance backfill disk leiden overlap clustered choosing "
    "reading history features node2vec following centrality "
    "models predict selection accuracy ensemble papers ranking homology references ep_edl"
).split()

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("name", nargs="?", default="engine", choices=NAMES)
name = parser.parse_args().name
if not DATA.is_dir():
    parser.error(f"no data at {DATA}; set DYNGRAPH_DATA (see docs/development.md)")
print_machine()
importlib.import_module(f"benchmarks.{name}").main()
