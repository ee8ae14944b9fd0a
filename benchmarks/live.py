"""The service against the bare transport and the bare engine, and the delay from an event to a query that shows it."""

import contextlib
import http.client
import itertools
import json
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import pyarrow as pa

import dyngraph as dg
from benchmarks.common import DATA, best_time, print_header, print_row, run_json
from benchmarks.memory import drifting_stream
from tests.servers import KafkaCluster, RedisServer, Service, wait_until

DAY = 86400
BATCH, N_ENTRIES = 50_000, 200_000
N_MESSAGES, N_PARTITIONS = 480_000, 8  # the mock broker keeps about 5 MB of each partition


def streams():
    for name, ttl in (("math_tags.parquet", 30 * DAY), ("sx-mathoverflow.txt.gz", 90 * DAY)):
        events = dg.read_events(DATA / "streams" / name).to_arrow().select(["u", "v", "t"])
        yield name.split(".")[0], events, ttl, 30 * DAY
    yield "drifting groups", pa.concat_tables(map(pa.table, drifting_stream(3_000_000, False))), 100_000, 100_000


def packed(table):
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


def as_lines(table):
    return [b'{"u":%d,"v":%d,"t":%d}' % row for row in zip(*table.to_pydict().values(), strict=True)]


class Client:
    def __init__(self, port):
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)

    def __call__(self, path, body=None):
        self._connection.request("GET" if body is None else "POST", path, body)
        reply = self._connection.getresponse()
        content = reply.read()
        return json.loads(content) if reply.status == 200 else None


@contextlib.contextmanager
def service(*arguments):
    with tempfile.TemporaryDirectory() as folder:
        started = Service(Path(folder), *arguments)
        try:
            yield started, Client(started.http.base_url.port)
        finally:
            started.kill()


def posting_time(client, bodies):
    start = time.perf_counter()
    for body in bodies:
        assert client("/events", body) is not None
    client("/stats")  # which waits until all is applied
    return time.perf_counter() - start


def bare_http_time(bodies):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        command = [sys.executable, "-m", "benchmarks.peers.bare_transport", "http", str(listener.fileno())]
        with subprocess.Popen(command, pass_fds=[listener.fileno()]) as server:
            client = Client(listener.getsockname()[1])
            seconds = min(posting_time(client, bodies) for _ in range(3))
            server.kill()
    return seconds


def http_time(bodies, options):
    with service(*options) as (_, client):
        return posting_time(client, bodies)


def reading_time(n_events, *arguments):
    """Timed from the first batch, which leaves out connecting, as for the bare client."""
    with service(*arguments) as (_, client):
        first = wait_until(lambda: client("/stats")["events"])
        start = time.perf_counter()
        wait_until(lambda: client("/stats")["applied"] >= n_events - 100)
        return (time.perf_counter() - start) * n_events / (n_events - first)


def report(name, how, n_events, engine, transport, timed, options):
    full, lean = (min(timed([*options, *more]) for _ in range(2)) for more in ([], ["--no-edges", "--no-periphery"]))
    rates = (f"{n_events / seconds / 1e6:.2f}" for seconds in (engine, transport, full))
    print_row(name, how, *rates, *(f"{max(engine, transport) / seconds:.2f}" for seconds in (full, lean)))


def engine_time(events, ttl, window):
    return best_time(lambda: list(dg.Tiles(ttl=ttl, window=window).feed(events.to_batches(BATCH))))


def throughput(name, events, ttl, window):
    options = "--ttl", ttl, "--window", window
    bodies = [packed(events[start : start + BATCH]) for start in range(0, len(events), BATCH)]
    times = engine_time(events, ttl, window), bare_http_time(bodies)
    report(name, "HTTP, Arrow", len(events), *times, lambda options: http_time(bodies, options), options)

    lines, engine = as_lines(events[:N_MESSAGES]), engine_time(events[:N_MESSAGES], ttl, window)
    bare = [sys.executable, "-m", "benchmarks.peers.bare_transport"]
    with contextlib.closing(KafkaCluster()) as kafka:
        address = kafka.topic("events", N_PARTITIONS)
        for partition in range(N_PARTITIONS):
            kafka.send("events", partition, [*lines[partition::N_PARTITIONS], b'{"u":0,"v":0,"t":1700000000}'])
        transport = min(run_json(*bare, "kafka", kafka.servers, N_PARTITIONS, len(lines)) for _ in range(3))
        timed = lambda options: reading_time(len(lines), address, *options)  # noqa: E731
        report(name, "Kafka, JSON", len(lines), engine, transport, timed, options)
    with tempfile.TemporaryDirectory() as folder:
        redis = RedisServer(folder, sync="no")
        lines, engine = lines[:N_ENTRIES], engine_time(events[:N_ENTRIES], ttl, window)
        redis.send("events", lines)
        transport = min(run_json(*bare, "redis", redis.port, len(lines)) for _ in range(3))
        timed = lambda options: reading_time(len(lines), f"{redis.address}/events", *options)  # noqa: E731
        report(name, "Redis, JSON", len(lines), engine, transport, timed, options)
        redis.kill()


def latency(name, events, ttl, window, rate, size=2000):
    """Each batch brings a new node, which is then asked for. Meanwhile a second client asks for communities."""
    events, delays, n_queries, done = events[: 8 * rate], [], itertools.count(), threading.Event()
    pieces = (events[start : start + size] for start in range(0, len(events), size))
    marked = (
        [piece, pa.table({"u": [-at], "v": [0], "t": piece["t"][-1:]}, piece.schema)]
        for at, piece in enumerate(pieces, 1)
    )
    bodies = [packed(pa.concat_tables(tables).combine_chunks()) for tables in marked]
    with service("--ttl", ttl, "--window", window) as (started, client):

        def keep_asking():
            other = Client(started.http.base_url.port)
            while not done.wait(0.02):
                other("/communities?limit=10&members=10")
                next(n_queries)

        asker, start = threading.Thread(target=keep_asking), time.perf_counter()
        asker.start()
        for at, body in enumerate(bodies, 1):
            due = start + at * size / rate  # delays count from here, so that falling behind shows
            time.sleep(max(due - time.perf_counter(), 0))
            client("/events", body)
            assert client(f"/nodes/{-at}")
            delays.append(1000 * (time.perf_counter() - due))
        done.set()
        asker.join()
    seconds = time.perf_counter() - start
    print_row(
        name, f"{rate:,}", f"{next(n_queries) / seconds:.0f}", *(f"{np.percentile(delays, p):.1f}" for p in (50, 99))
    )


def main():
    with service() as (_, client):  # so that no timed run compiles
        client("/events", b"1 2\n2 3\n1 3")
    print_header(
        "Stream", "Through", "Engine, M/s", "Transport, M/s", "Service, M/s", "Share of the slower", "Cores only"
    )
    for stream in streams():
        throughput(*stream)
    print_header("Stream", "Events a second", "Other queries a second", "Median, ms", "99th percentile, ms")
    for stream in streams():
        for rate in (100_000, 200_000):
            latency(*stream, rate)
