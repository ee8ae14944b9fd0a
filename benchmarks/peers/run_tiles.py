"""Time PyPI's tiles on a file, for as many rows as it gets through within the limit.

It gets its rows from memory and its output is discarded, so that no disk time counts against it.
"""

import contextlib
import gzip
import io
import json
import math
import signal
import sys
import time
from pathlib import Path

import networkx as nx
from tiles.alg.eTILES import eTILES
from tiles.alg.TILES import TILES


class Rows:
    """Stands in for the input file, and notes how far the program got, and when."""

    def __init__(self, lines):
        self.lines, self.done, self.when = lines, 0, 0.0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass

    def close(self):
        pass

    def readline(self):
        return self.lines[0]

    def __iter__(self):
        for first in range(0, len(self.lines), 100):
            self.done, self.when = first, time.perf_counter()
            yield from self.lines[first : first + 100]


def time_is_up(*_):
    raise TimeoutError


path, ttl_days, window_days, limit = sys.argv[1], float(sys.argv[2]), float(sys.argv[3]), int(sys.argv[4])
rows = Rows(Path(path).read_text().splitlines(keepends=True))
nx.Graph.node = property(lambda graph: graph.nodes)  # networkx has since dropped this name
gzip.open = lambda *_: io.StringIO()
for program in (TILES, eTILES):
    sys.modules[program.__module__].open = lambda name, *_: rows if name == path else io.StringIO()

if rows.lines[0][0] in "+-":
    tiles = eTILES(path, nx.Graph(), obs=window_days)
else:
    tiles = TILES(path, nx.Graph(), ttl=ttl_days or math.inf, obs=window_days)
signal.signal(signal.SIGALRM, time_is_up)
signal.alarm(limit)
start = time.perf_counter()
try:
    with contextlib.redirect_stdout(io.StringIO()):
        tiles.execute()
    result = {"rows": len(rows.lines), "seconds": time.perf_counter() - start, "stopped": ""}
except (TimeoutError, KeyError, RuntimeError, nx.NetworkXError) as error:
    result = {"rows": rows.done, "seconds": rows.when - start, "stopped": type(error).__name__}
print(json.dumps(result))
