"""On a first run, a second process compiles the kernels that all trackers share while this one compiles its rule.

The two meet only in the cache on disk. Whatever the second has not yet put there when it is needed is compiled here as
usual, so nothing depends on its success.
"""

import atexit
import contextlib
import functools
import os
import subprocess
import sys
from pathlib import Path

import pyarrow as pa

from dyngraph.communities._cores_kernels import new_cores
from dyngraph.communities._journal_kernels import take
from dyngraph.communities._reason_kernels import CLOSE
from dyngraph.communities.logs import Traits
from dyngraph.communities.recorder import Recorder
from dyngraph.graph._live_kernels import counters, new_graph
from dyngraph.graph._turn_kernels import first_from
from dyngraph.graph.ids import NodeIds
from dyngraph.io._text_kernels import count_line_ends, has_odd_spaces, integers_are_plain
from dyngraph.jit import awaits_caching, entry
from dyngraph.threads import n_cores


@functools.cache
def compile_shared_kernels_elsewhere() -> None:
    # Where Python is embedded or frozen, the executable is the user's own program, which must not be started again.
    is_python = Path(sys.executable or "").name.lower().startswith("python")
    if not (is_python and n_cores() > 1 and awaits_caching(take)):
        return
    with contextlib.suppress(OSError):
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        atexit.register(process.wait)
        atexit.register(process.kill)  # this runs first


def _use_shared_kernels() -> None:
    """In the order in which a tracker needs them."""
    ids = NodeIds()
    ids.textual = True
    ids.slots(pa.array(["a"], pa.large_string()))
    for kernel in (count_line_ends, has_odd_spaces, integers_are_plain, first_from, counters):
        entry(kernel)
    snapshot = Recorder(ids, new_graph(), new_cores(), False).take(CLOSE, (None, None, False), Traits(), 0.0, 1.0)
    snapshot.to_arrow(periphery=False), snapshot.communities_table(), snapshot.n_unassigned, snapshot.edges()


if __name__ == "__main__":
    _use_shared_kernels()
