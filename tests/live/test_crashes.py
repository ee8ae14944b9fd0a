"""kill -9 at random moments, full disks and broker restarts. Set DYNGRAPH_KILLS for more than a few kills."""

import contextlib
import json
import os
import resource
import threading
import time
from functools import partial

import httpx
import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet
from servers import wait_until
from streams import OPTIONS, assert_as_unbroken, expected, messages, messy_partitions

import dyngraph as dg
from dyngraph.live.state.journal import Journal

N_KILLS = int(os.environ.get("DYNGRAPH_KILLS", 3))
EVENTS_PER_KILL, EVENTS_PER_SEND = 600, 30


class Posts:
    """A client that sends each batch until it is acknowledged, and checks that none of those is ever missing."""

    arguments, n_partitions = (), 1

    def __init__(self, request):
        self.waiting, self.n_sent, self.n_acknowledged = [], 0, 0

    def send(self, service, partition, batch):
        self.waiting += [batch] if batch else []
        with contextlib.suppress(httpx.TransportError):
            while self.waiting and service.url:
                assert service.get("/stats")["events"] >= self.n_acknowledged
                reply = service.post("\n".join(self.waiting[0]), Idempotency_Key=str(self.n_sent))
                if reply.status_code == 507:
                    return
                self.n_acknowledged += reply.raise_for_status().json()["accepted"]
                self.n_sent += 1
                del self.waiting[0]


class RotatedFile:
    n_partitions = 1

    def __init__(self, request):
        self.path, self.n_sent = request.getfixturevalue("tmp_path") / "events.log", 0
        self.arguments = self.path, "--follow"
        self.path.touch()

    def send(self, service, partition, batch):
        text = "".join(f"{message}\n" for message in batch)
        with self.path.open("ab", buffering=0) as file:
            file.write(text[:37].encode())
            time.sleep(0.01)
            file.write(text[37:].encode())
        self.n_sent += 1
        if self.n_sent % 13 == 0:
            self.path.rename(f"{self.path}.{self.n_sent}")
            self.path.touch()


class Kafka:
    n_partitions = 3

    def __init__(self, request):
        self.broker = request.getfixturevalue("kafka")
        self.arguments = (self.broker.topic("events", 3),)

    def send(self, service, partition, batch):
        self.broker.send("events", partition, batch)


class Redis:
    n_partitions = 2

    def __init__(self, request):
        self.broker = request.getfixturevalue("redis_server")
        self.arguments = (f"{self.broker.address}/s0,s1",)

    def send(self, service, partition, batch):
        self.broker.send(f"s{partition}", batch)


def plan(sender, n_rounds):
    """The partitions, and for each round the batches to send. One partition runs well ahead of another."""
    partitions, rounds = messy_partitions(1, sender.n_partitions, n_rounds * EVENTS_PER_KILL), []
    shares = [np.array_split(messages(partition), n_rounds) for partition in partitions]
    for parts in zip(*shares, strict=True):
        starts = [(number, at) for number, part in enumerate(parts) for at in range(0, len(part), EVENTS_PER_SEND)]
        rounds.append([(number, parts[number][at : at + EVENTS_PER_SEND].tolist()) for number, at in starts])
    return partitions, rounds


def send_all(sender, service, batches, pause=0.0):
    for batch in batches:
        sender.send(service, *batch)
        time.sleep(pause)


def finish(sender, service, partitions, method=dg.Tiles):
    sender.send(service, 0, [])
    service.wait_for(**expected(partitions)[1], lost=0)
    service.stop()
    assert_as_unbroken(service.state, partitions, method)


@pytest.mark.parametrize(
    ("kind", "method"), [*((kind, dg.Tiles) for kind in (Posts, RotatedFile, Kafka, Redis)), (Posts, dg.Leiden)]
)
def test_kills_change_nothing(kind, method, serve, request):
    sender, rng = kind(request), np.random.default_rng(0)
    partitions, rounds = plan(sender, N_KILLS + 1)
    arguments = *sender.arguments, *OPTIONS, "--checkpoint-every", "50ms", "--method", method.method
    started = time.monotonic()
    service = serve(*arguments)
    start_up = time.monotonic() - started
    send_all(sender, service, rounds[0])
    wait_until(lambda: service.get("/stats")["windows"])
    for kill, batches in enumerate(rounds[1:]):
        killer = threading.Timer(
            rng.uniform(0, 0.5) if service.url else start_up * rng.uniform(0.6, 1), service.process.kill
        )
        killer.start()
        send_all(sender, service, batches, pause=0.02)
        killer.join()
        assert service.wait() == -9, service.log
        service = serve(*arguments, wait=kill % 4 != 1 or kill == N_KILLS - 1)  # some kills fall during recovery
    finish(sender, service, partitions, method)


@pytest.mark.parametrize("kind", [Kafka, Redis])
def test_kills_during_a_backfill_and_with_retention(kind, serve, request, tmp_path):
    """The files and the broker overlap. What is kept at the end is the end of an unbroken run."""
    rng, n_history, n_each = np.random.default_rng(0), 600_000, 300
    n = n_history + n_each * (N_KILLS + 1)
    times = np.append(np.arange(n_history) // 10, n_history // 10 + 10 * np.arange(n - n_history))
    events = pa.table({"u": rng.integers(3000, size=n), "v": rng.integers(3000, size=n), "t": times})
    parquet.write_table(events[:n_history], tmp_path / "history.parquet")
    sender = kind(request)
    address = sender.broker.topic("one", 1) if kind is Kafka else f"{sender.broker.address}/one"
    arguments = address, "--backfill", tmp_path / "history.parquet", "--ttl", 1500, "--window", 1000, "--keep", 9000
    for kill in range(N_KILLS + 1):
        rows = events[n_history + n_each * kill - 500 * (kill == 0) : n_history + n_each * (kill + 1)]
        sender.broker.send("one", *[0] * (kind is Kafka), [json.dumps(row) for row in rows.to_pylist()])
        service = serve(*arguments, "--checkpoint-every", "50ms")
        if kill < N_KILLS:
            time.sleep(rng.uniform(0, 0.3))
            service.kill()
    service.wait_for(events=n, repeated=500, late=0)
    service.stop()
    unbroken, kept = dg.Tiles(ttl=1500, window=1000).update(events), list(dg.read_run(service.state).snapshots())
    assert 9 <= len(kept) <= 12
    assert [window.edges().to_pylist() for window in kept] == [
        window.edges().to_pylist() for window in unbroken[-len(kept) :]
    ]


@pytest.mark.parametrize("kind", [Posts, Redis])
@pytest.mark.parametrize("room", [0, 150_000], ids=["journal", "checkpoint"])
def test_a_full_disk_loses_nothing(kind, room, serve, request):
    """A limit on the size of files stands in for it. The checkpoint outgrows the larger one after about 18 rounds."""
    sender = kind(request)
    partitions, rounds = plan(sender, 26 if room else 3)
    service = serve(*sender.arguments, *OPTIONS, "--checkpoint-every", "1ms", "--batch-size", 50)
    send_all(sender, service, rounds[0])
    wait_until(lambda: service.get("/stats")["windows"])
    resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
    send_all(sender, service, [batch for batches in rounds[1:] for batch in batches])
    wait_until(lambda: service.http.get("/healthz").status_code == 503)
    assert str(service.state) in service.get("/stats")["trouble"]
    assert service.get("/stats")["events"] < expected(partitions)[1]["events"]
    if kind is Redis:
        n_events = service.get("/stats")["events"]
        service.kill()
        # SQLite rolls an unfinished transaction back in place. A full disk allows that, but this limit does not.
        Journal(service.state).close()
        limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
        service = serve(*sender.arguments, *OPTIONS, preexec_fn=limit)
        assert service.get("/stats")["events"] >= n_events
    resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    finish(sender, service, partitions)


@pytest.mark.parametrize("kind", [Kafka, Redis])
def test_a_broker_restart_loses_nothing(kind, serve, request):
    sender = kind(request)
    partitions, rounds = plan(sender, 3)
    service = serve(*sender.arguments, *OPTIONS)
    send_all(sender, service, rounds[0])
    wait_until(lambda: service.get("/stats")["windows"])
    send_all(sender, service, rounds[1])
    sender.broker.kill()
    wait_until(lambda: service.http.get("/healthz").status_code == 503)
    sender.broker.start()
    send_all(sender, service, rounds[2])
    wait_until(lambda: service.http.get("/healthz").status_code == 200)
    finish(sender, service, partitions)
