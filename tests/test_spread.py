"""Tasks on this machine's cores."""

import subprocess
import sys

# joblib notes a worker's size after its first task, and replaces the worker once it has grown by 300 MB. It looks at
# most once a second. The second round therefore loses both workers while tasks are waiting.
GROWING_WORKERS = """
import os, sys, time
import dyngraph as dg

def work(_, megabytes):
    sys.kept = b"x" * (megabytes << 20)
    time.sleep(1.1 if megabytes else 0.05)
    return os.getpid()

small = set()
while len(small) < 2:
    small.update(dg.spread(work, None, [(0,)] * 4, jobs=2))
grown = dg.spread(work, None, [(350,)] * 3, jobs=2)
print(len(grown), bool(set(grown) - small))
"""


def test_workers_that_grow_are_replaced_even_where_warnings_are_errors():
    command = [sys.executable, "-W", "error", "-c", GROWING_WORKERS]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.stdout, done.stderr) == ("3 True\n", "")
