"""The seconds that Raphtory takes to store some events: from a CSV file, from Arrow, and call by call."""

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
text, types = (
    sys.argv[1].removesuffix("arrow") + "csv",
    dict(zip(events.column_names, events.schema.types, strict=True)),
)
jobs = (
    lambda graph: graph.load_edges(text, time="t", src="u", dst="v", schema=types),
    lambda graph: graph.load_edges(events, time="t", src="u", dst="v"),
    one_by_one,
)
print(json.dumps([min(timed(job) for _ in range(int(sys.argv[3]))) for job in jobs]))
