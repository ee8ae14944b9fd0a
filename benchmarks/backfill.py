"""A backfill against ``dyngraph run`` on the same file, as whole processes."""

import sys
import tempfile
from pathlib import Path

import pyarrow as pa
from pyarrow import parquet

from benchmarks.common import DATA, command_time, print_header, print_row

OPTIONS = "--ttl", "90d", "--window", "30d"


def tenfold(path, folder):
    """The stream after nine earlier copies of itself."""
    events = parquet.read_table(path)
    times = events["t"].to_numpy()
    span = times.max() - times.min() + 1
    copies = [events.set_column(2, "t", [times - span * back]) for back in range(9, -1, -1)]
    parquet.write_table(pa.concat_tables(copies), longer := folder / f"ten_times_{path.name}")
    return longer


def seconds(*words):
    """The best of three. The last word is the option that takes a new folder."""
    with tempfile.TemporaryDirectory() as folder:
        program = Path(sys.executable).with_name("dyngraph")
        return min(command_time(program, *words, Path(folder, str(turn)), repeats=1) for turn in range(3))


def main():
    print_header("File", "`run`, s", "`--backfill`, s", "With `--no-edges`, s")
    with tempfile.TemporaryDirectory() as folder:
        (nothing := Path(folder, "live.csv")).touch()
        tags = DATA / "streams" / "math_tags.parquet"
        for path in (DATA / "streams" / "sx-mathoverflow.txt.gz", tags, tenfold(tags, Path(folder))):
            serve = "serve", nothing, "--backfill", path, *OPTIONS, "--until-end", "--port", 0
            commands = ("run", path, *OPTIONS, "--out"), (*serve, "--state"), (*serve, "--no-edges", "--state")
            print_row(path.name, *(f"{seconds(*command):.1f}" for command in commands))
