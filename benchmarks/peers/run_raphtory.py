"""The seconds that Raphtory takes to store the events of an Arrow file: at once, and call by call."""

import json
import sys
import time

import pyarrow as pa
import raphtory


def timed(job):
    graph, start = raphtory.Graph(), time.perf_counter()
    job(graph)
    return time.perf_counter() - start


def one_by_one(graph):
    for u, v, t in rows:
        graph.add_edge(t, u, v)


events = pa.ipc.open_file(sys.argv[1]).read_all()
rows = list(zip(*events[: int(sys.argv[2])].to_pydict().values(), strict=True))
at_once = min(
    timed(lambda graph: graph.load_edges(events, time="t", src="u", dst="v")) for _ in range(int(sys.argv[3]))
)
print(json.dumps([at_once, min(timed(one_by_one) for _ in range(int(sys.argv[3])))]))
