"""Messages reach every sink at least once and in order. Set DYNGRAPH_KILLS for more than a few kills."""

import contextlib
import json
import os
import resource
import shutil
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import numpy as np
import pytest
from helpers import FORMATS, random_stream
from servers import wait_until
from streams import SETTINGS, as_json

import dyngraph as dg
from dyngraph.live.sinks import messages, sender
from dyngraph.live.sinks.store import MessageStore

N_KILLS = int(os.environ.get("DYNGRAPH_KILLS", 3))
SECRET = "s3cr3t"


class Hook(ThreadingHTTPServer):
    def __init__(self):
        self.messages, self.requests, self.status = [], [], 200

        class Handler(BaseHTTPRequestHandler):
            def do_POST(request):
                body, status = request.rfile.read(int(request.headers.get("Content-Length", 0))), self.status
                self.requests.append((request.path, request.headers["Authorization"]))
                with contextlib.suppress(ValueError, OSError):  # the sender may be killed halfway
                    self.messages += json.loads(body) if status == 200 else []
                    request.send_response(status)
                    request.send_header("Location", "/elsewhere")
                    request.end_headers()

            do_GET = do_POST

            def log_message(*_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/{SECRET}"
        threading.Thread(target=self.serve_forever, args=(0.02,)).start()


@pytest.fixture
def hook():
    with Hook() as server:
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(sender, "_LAST_RETRY_SECONDS", 0.1)


def triangle(a, b, c, t):
    return [(a, b, t), (b, c, t), (c, a, t)]


def post(live, events):
    live.post("\n".join(map(as_json, events)))
    live.ask(lambda _: None)


def brief(received):
    return [(message["kind"], message["community"], message["joined"], message["left"]) for message in received]


def unique(received):
    """First arrivals. One that comes again must be the same."""
    by_id = {}
    assert all(by_id.setdefault(message["id"], message) == message for message in received)
    return list(by_id.values())


def expected_changes(tracker, events):
    """What the library's snapshots say."""
    before, rows = {}, []
    for window, snapshot in enumerate(tracker.feed(events)):
        now = {community.id: community.core for community in snapshot.communities}
        for kind, community, other in snapshot.changes:
            old, new = before.get(community, set()), now.get(community, set())
            joined, left = sorted(new - old) * (kind != "contraction"), sorted(old - new) * (kind != "growth")
            rows.append((window, snapshot.end, kind, community, other, len(new or old), joined, left))
        before = now
    return rows


def changes_in(received):
    names = "window", "time", "kind", "community", "other", "size", "joined", "left"
    return [tuple(message[name] for name in names) for message in received if "size" not in message["kind"]]


def files_with(text, folder):
    return [path.name for path in folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


@pytest.mark.parametrize("method", [dg.Tiles, dg.Leiden])
def test_a_sink_added_later_gets_the_changes_from_then_on(method, tmp_path, hook):
    events = random_stream(1, 40, 1200, 0.1, reach=4)
    with dg.LiveRun(tmp_path, method(**SETTINGS)) as live:
        post(live, events[:500])
    assert not list(tmp_path.glob("outbox*"))
    first = live.stats["windows"]
    with dg.LiveRun(tmp_path, sinks=[hook.url]) as live:
        post(live, events[500:])
    assert changes_in(hook.messages) == [row for row in expected_changes(method(**SETTINGS), events) if row[0] >= first]
    assert len({message["kind"] for message in hook.messages}) >= 5


def test_a_sink_added_to_a_state_of_format_1(tmp_path, hook):
    shutil.copytree(FORMATS / "state-1", tmp_path / "state")
    with dg.LiveRun(tmp_path / "state", lateness=2, sinks=[hook.url]) as live:
        live.post("x y 30\nx y 40")
    assert brief(hook.messages) == [
        ("birth", 1, ["a", "b", "c"], []),  # its window closes in the journal
        ("growth", 1, ["d"], []),
        ("contraction", 1, [], ["c"]),
    ]


def test_a_dropped_sink_keeps_its_backlog_and_an_erased_node_leaves_it(tmp_path, hook, caplog):
    hook.status = 500
    with dg.LiveRun(tmp_path, dg.Tiles(window=10), sinks=[hook.url], alerts=["birth,size:3"]) as live:
        post(live, [*triangle("ann", "bo", "zelda", 1), *triangle("x", "y", "zelda", 11)])
        assert (live.stats["undelivered"], "answered 500" in wait_until(lambda: live.trouble)) == (3, True)
    with dg.LiveRun(tmp_path) as live:
        live._engine.outbox.erase("zelda")
        assert "zelda" not in str(live._engine.outbox.settle().header)
        assert not [name for name in files_with("zelda", tmp_path) if name.startswith("outbox")]
        post(live, [("x", "y", 21)])
    assert "keeps 3 messages" in caplog.text
    hook.status = 200
    dg.LiveRun(tmp_path, sinks=[hook.url]).close()
    assert [message["joined"] for message in hook.messages] == [["ann", "bo"], ["ann", "bo"], ["x", "y"]]
    assert (SECRET in caplog.text, files_with(SECRET, tmp_path)) == (False, [])


def test_a_start_with_no_sink_after_a_crash_loses_no_message(tmp_path, hook, monkeypatch):
    def refuse(*_):
        raise OSError("no space")

    with dg.LiveRun(tmp_path / "state", dg.Tiles(window=10), sinks=[hook.url]) as live, monkeypatch.context() as patch:
        patch.setattr(MessageStore, "add", refuse)
        post(live, [*triangle(1, 2, 3, 1), (1, 2, 11)])
        assert (live.trouble, live.has_failed, hook.messages) == ("no space", False, [])
        live.written.result()
        shutil.copytree(tmp_path / "state", tmp_path / "crashed")
        patch.undo()
        wait_until(lambda: hook.messages and not live.trouble)
    dg.LiveRun(tmp_path / "crashed").close()
    dg.LiveRun(tmp_path / "crashed", sinks=[hook.url]).close()
    assert (brief(unique(hook.messages)), len(hook.messages)) == ([("birth", 1, [1, 2, 3], [])], 2)


def test_ids_that_widen_do_not_leave(tmp_path, hook):
    with dg.LiveRun(tmp_path, dg.Tiles(window="1d"), sinks=[hook.url], alerts=["growth,contraction,size:3"]) as live:
        post(live, [*triangle(7, 8, 10, "2020-01-01"), (7, 8, "2020-01-02")])
        post(live, [(7, "x", "2020-01-02"), (8, "x", "2020-01-02"), (7, 8, "2020-01-03")])
    assert brief(hook.messages) == [("size:3", 1, [7, 8, 10], []), ("growth", 1, ["x"], [])]
    assert hook.messages[1]["time"].startswith("2020-01-03T00:00:00")


def test_many_members_come_in_parts(tmp_path, hook, monkeypatch):
    monkeypatch.setattr(messages, "MAX_MEMBER_BYTES", 5)
    with dg.LiveRun(tmp_path, dg.Tiles(window=10), sinks=[hook.url]) as live:
        post(live, [*triangle(1, 2, 3, 1), (1, 2, 11)])
    assert [(m["part"], m["parts"], m["joined"]) for m in unique(hook.messages)] == [(1, 2, [1]), (2, 2, [2, 3])]


def test_alerts_filter_by_kind_and_size(tmp_path, hook):
    events = random_stream(1, 40, 1200, 0.1, reach=4)
    with dg.LiveRun(tmp_path, dg.Tiles(**SETTINGS), sinks=[hook.url], alerts=["death, birth:5", "growth:6"]) as live:
        post(live, events)
    least, changes = {"death": 0, "birth": 5, "growth": 6}, expected_changes(dg.Tiles(**SETTINGS), events)
    assert changes_in(hook.messages) == [row for row in changes if row[5] >= least.get(row[2], 99)]
    assert {message["kind"] for message in hook.messages} == set(least)


@pytest.mark.parametrize("method", [dg.Tiles, dg.Leiden])
@pytest.mark.parametrize("shrinks", [False, True])
def test_a_size_fires_at_once_and_once(method, shrinks, tmp_path, hook):
    def run(*batches):
        with dg.LiveRun(tmp_path, method(window=10), sinks=[hook.url], alerts=["size:4"]) as live:
            for batch in batches:
                post(live, batch)
        return [message["joined"] for message in hook.messages]

    def fourth(t, op=1):
        return [(node, 4, t, op) for node in (1, 2, 3)]

    assert run(triangle(1, 2, 3, 1)) == []
    assert run(fourth(2)) == [[1, 2, 3, 4]]
    assert (hook.messages[0]["community"] < 0, hook.messages[0]["window"], hook.messages[0]["time"]) == (True, None, 2)
    assert len(run(fourth(3, -1), fourth(4), fourth(5, -1 if shrinks else 1))) == 1
    assert len(run([(1, 2, 11)], fourth(12), [(1, 2, 21)])) == 1
    clique = [(u, v, 22) for u in range(5, 9) for v in range(u + 1, 9)]
    assert run([*clique, (1, 2, 31)]) == [[1, 2, 3, 4], [5, 6, 7, 8]]


def test_alerts_with_no_sink_go_to_the_log(tmp_path, caplog):
    with dg.LiveRun(tmp_path, dg.Tiles(), alerts=["size:3"]) as live:
        post(live, triangle(1, 2, 3, 5))
    assert "Alert at 5: size:3, community -1, with a core of 3" in caplog.messages


def test_a_webhook_carries_its_token_and_follows_no_redirect(tmp_path, hook, monkeypatch):
    monkeypatch.setenv("HOOK", "a-token")
    hook.status, sinks = 302, [f"{hook.url}#token-env=HOOK", f"{hook.url.replace('//', f'//me:{SECRET}@')}?2"]
    with dg.LiveRun(tmp_path, dg.Tiles(), sinks=sinks, alerts=["size:3"]) as live:
        post(live, triangle(1, 2, 3, 5))
        assert ("redirects are not followed" in wait_until(lambda: live.trouble), SECRET in live.trouble) == (
            True,
            False,
        )
    assert set(hook.requests) == {(f"/{SECRET}", "Bearer a-token"), (f"/{SECRET}?2", "Basic bWU6czNjcjN0")}


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"sinks": [f"ftp://{SECRET}@127.0.0.1/x"]}, "must begin with"),
        ({"sinks": [f"kafka://me:{SECRET}@127.0.0.1:1/x"]}, "credentials go in"),
        ({"sinks": ["kafka://127.0.0.1:1/x"], "kafka": {"no.such": "1"}}, "not accepted"),
        ({"sinks": [f"redis://:{SECRET}/x@127.0.0.1:1/x"]}, "a Redis sink is written"),
        ({"sinks": [f"http://127.0.0.1:1/{SECRET} x"]}, "percent-encoded"),
        ({"sinks": [f"http://127.0.0.1:1/#token-env={SECRET}"]}, "must hold a token"),
        ({"alerts": ["size"]}, "is not a rule"),
        ({"alerts": ["birth,marge:3"]}, "'marge:3' is not a rule"),
        ({"alerts": ["birth"]}, "with no window"),
    ],
    ids=str,
)
def test_mistakes_are_refused_and_show_no_secret(tmp_path, options, problem):
    with pytest.raises(dg.InputError, match=problem) as refusal:
        dg.LiveRun(tmp_path, dg.Tiles(), **options)
    assert SECRET not in str(refusal.value)


def read_topic(kafka):
    from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

    consumer = Consumer({"bootstrap.servers": kafka.servers, "group.id": "test", "enable.partition.eof": True})
    consumer.assign([TopicPartition("changes", partition, OFFSET_BEGINNING) for partition in range(3)])
    received, n_ended = [], 0
    while n_ended < 3:
        message = consumer.poll(60)
        n_ended += bool(message.error())
        received += [] if message.error() else [json.loads(message.value())]
    consumer.close()
    return received


def send(service, batches):
    """As many as the service takes. Each has its key, so one that is sent again counts once."""
    with contextlib.suppress(httpx.TransportError):
        while batches and service.post(batches[0][1], Idempotency_Key=batches[0][0]).status_code == 200:
            del batches[0]
            time.sleep(0.02)


def keyed_batches(events):
    return [(str(at), "\n".join(map(as_json, events[at : at + 20]))) for at in range(0, len(events), 20)]


def test_kills_and_outages_lose_no_message(serve, hook, redis_server, kafka):
    rng, events = np.random.default_rng(0), random_stream(2, 40, 400 * (N_KILLS + 2), 0.1, reach=4)
    sinks = [hook.url, f"{redis_server.address}/changes", kafka.topic("changes", 3)]
    arguments = "--ttl", 60, "--window", 25, "--checkpoint-every", "100ms", *(f"--sink={sink}" for sink in sinks)
    arguments += ("--alert", "birth,split,growth,contraction,merge,death,size:6")
    batches, service = keyed_batches(events), serve(*arguments)
    last = batches[-10:]
    del batches[-10:]
    for kill in range(N_KILLS):
        hook.status = 503 if kill % 3 == 1 else 200
        killer = threading.Timer(rng.uniform(0.1, 0.5), service.process.kill)
        killer.start()
        send(service, batches)
        killer.join()
        assert service.wait() == -9, service.log
        service = serve(*arguments)
    hook.status = 200
    send(service, batches)
    service.wait_for(undelivered=0)

    redis_server.kill(), kafka.kill()
    send(service, last)
    wanted = expected_changes(dg.Tiles(**SETTINGS), events)
    wait_until(lambda: changes_in(unique(hook.messages[:])) == wanted)
    wait_until(lambda: service.http.get("/healthz").json().get("trouble") == "sink")
    assert service.get("/readyz") == {"status": "ok"}
    service.kill()
    service = serve(*arguments)
    assert service.get("/stats")["undelivered"] > 0
    redis_server.start(), kafka.start()
    service.wait_for(undelivered=0, trouble=None)
    service.stop()

    in_redis = [json.loads(fields[b"message"]) for _, fields in redis_server.client.xrange("changes")]
    assert unique(hook.messages) == unique(in_redis) == unique(read_topic(kafka))
    sizes = [message["community"] for message in unique(in_redis) if message["kind"] == "size:6"]
    assert len(sizes) == len(set(sizes)) > 0


def test_a_full_disk_loses_no_message(serve, hook):
    """A limit on the size of files stands in for it. The backlog is the first to reach that."""
    hook.status, events = 503, random_stream(3, 40, 1500, 0.1, reach=4)
    sinks = [f"--sink={hook.url}?{number}" for number in range(8)]
    service = serve("--ttl", 60, "--window", 5, "--no-edges", "--no-periphery", "--checkpoint-every", "1ms", *sinks)
    resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (400_000, resource.RLIM_INFINITY))
    send(service, batches := keyed_batches(events))
    wait_until(lambda: any("outbox.sqlite cannot be written" in line for line in service.log), 20)
    assert service.get("/livez") == {"status": "ok"}
    service.kill()
    hook.status, service = 200, serve(*sinks)
    send(service, batches)
    service.wait_for(undelivered=0)
    service.stop()
    wanted = expected_changes(dg.Tiles(ttl=60, window=5), events)
    assert (changes_in(unique(hook.messages)), len(hook.messages)) == (wanted, len(sinks) * len(wanted))
