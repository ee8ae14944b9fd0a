import contextlib
import itertools
import json
import socket
import time
import tracemalloc

import httpx
import pytest
from helpers import random_stream
from prometheus_client.parser import text_string_to_metric_families
from servers import Service, wait_until
from streams import as_json

import dyngraph as dg
from dyngraph.live.service import listing, queries, streaming
from dyngraph.live.service.server import Listener, new_app

TOKEN = "a-token-of-some-length"
EVENTS = [("ann", "b/o", 1), ("b/o", "<b>cy</b>", 2), ("<b>cy</b>", "ann", 3), ("ann", "di", 4), ("ann", "di", 12)]


def body(events):
    return "\n".join(map(as_json, events))


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    service = Service(tmp_path_factory.mktemp("state"), "--window", 10)
    assert service.post(body(EVENTS) + "\nbad", Idempotency_Key="first").json()["accepted"] == 5
    yield service
    service.kill()


def feed(service, count, **options):
    with service.http.stream("GET", "/changes", **options) as reply:
        data = (json.loads(line[6:]) for line in reply.iter_lines() if line.startswith("data: "))
        return list(itertools.islice(data, count))


def test_queries(service):
    community = {"id": 1, "n_core": 3, "n_periphery": 1, "core": ["<b>cy</b>", "ann", "b/o"], "periphery": ["di"]}
    assert (service.get("/communities"), service.get("/communities/1")) == ([community], community)
    assert service.get("/communities?members=1")[0]["core"] == ["<b>cy</b>"]
    assert service.get("/communities?offset=1") == []
    assert service.get("/nodes/ann")["neighbours"] == ["di", "<b>cy</b>", "b/o"]
    assert service.get("/nodes/b/o?members=0") == {
        "id": "b/o",
        "degree": 2,
        "memberships": {"1": "core"},
        "neighbours": [],
    }
    missing = ["/nodes/7", "/nodes/", "/communities/2", f"/communities/{10**30}", "/docs"]
    assert [service.http.get(path).status_code for path in missing] == [404] * len(missing)
    assert {"events": 5, "malformed": 1, "edges": 4, "communities": 1, "time": 12}.items() <= service.get(
        "/stats"
    ).items()
    assert feed(service, 1)[0]["changes"] == [{"kind": "birth", "community": 1, "other": None}]


def test_metrics_and_openapi(service):
    families = text_string_to_metric_families(service.http.get("/metrics").text)
    samples = {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}
    assert samples["dyngraph_events_total",] == 5
    assert samples["dyngraph_dead_letters_total", "malformed"] == samples["dyngraph_healthy",] == 1
    schema = service.get("/openapi.json")
    routes = "/changes /communities /communities/{id} /dead-letters /events /healthz /livez /metrics /nodes/{id}"
    questions = [f"/history/{name}" for name in ("at", "between", "community", "flows", "lifetimes", "trajectory")]
    assert set(schema["paths"]) == {*routes.split(), "/readyz", "/stats", *questions}
    for name, path in {"Community": "/communities/1", "Node": "/nodes/ann"}.items():
        assert set(schema["components"]["schemas"][name]["required"]) == set(service.get(path))


def test_retries_and_limits(service):
    reply = service.post(body(EVENTS) + "\nbad", Idempotency_Key="first").json()
    assert (reply["accepted"], reply["repeated"], [item["index"] for item in reply["set_aside"]]) == (5, True, [5])
    assert service.post("x y 20", Idempotency_Key="first").status_code == 422
    assert service.post("x y 20", Idempotency_Key="k" * 256).status_code == 422
    assert service.post("x y 20", Content_Encoding="gzip").status_code == 415
    assert service.post(b"\xff\xff\xff\xff nothing").status_code == 400
    assert service.post(b"x" * (33 << 20)).status_code == 413
    assert service.post(iter([b"x" * (1 << 20)] * 33)).status_code == 413
    assert service.get("/stats")["events"] == 5


def test_readers_of_the_feed_leave_room_for_posts(service):
    def status(reader):
        reader.sendall(b"GET /changes HTTP/1.1\r\nHost: localhost\r\n\r\n")
        return int(reader.recv(12)[9:])

    with contextlib.ExitStack() as stack:
        readers = [
            stack.enter_context(socket.create_connection(("127.0.0.1", service.http.base_url.port))) for _ in range(140)
        ]
        assert 12 <= list(map(status, readers)).count(429) <= 13
        assert service.post("").status_code == 200
    time.sleep(0.3)
    assert feed(service, 1)[0]["window"] == 0


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://elsewhere.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": "elsewhere.example", "Origin": "http://elsewhere.example"},
        {"Host": "127.0.0.1.elsewhere.example"},
    ],
    ids=str,
)
def test_other_sites_are_refused(service, headers):
    assert (service.post("x y 20", **headers).status_code, service.http.get("/stats", headers=headers).status_code) == (
        403,
        403,
    )
    assert service.get("/stats", headers={"Origin": service.url})["events"] == 5


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["--host", "0.0.0.0"], "a token is needed"),
        (["--allow-host", "graphs.example"], "a token is needed"),
        (["--token", "short"], "at least 16"),
        (["ftp://127.0.0.1/x"], "not a kind of source"),
        (["kafka://127.0.0.1:1"], "kafka://host:9092/topic"),
        ([], "in use by another run"),
    ],
    ids=str,
)
def test_mistakes_are_one_message(service, arguments, problem):
    second = Service(service.state, *arguments, wait=False)
    assert (second.wait(), len(second.log), problem in second.log[0]) == (1, 1, True), second.log
    second.kill()


def test_a_reader_that_does_not_read_holds_nothing_up_and_sigterm_saves(serve):
    service, tracker = serve("--ttl", 50, "--window", 2, "--no-edges", "--no-periphery"), dg.Tiles(ttl=50, window=2)
    with socket.socket() as stuck:
        stuck.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        stuck.connect(("127.0.0.1", service.http.base_url.port))
        stuck.sendall(b"GET /changes HTTP/1.1\r\nHost: localhost\r\n\r\n")
        events = random_stream(0, 30, 3000, reach=3)
        service.post(body(events)).raise_for_status()
        snapshots = tracker.update(events)
        assert service.get("/stats")["windows"] == len(snapshots)
        service.stop()
    assert (dg.load(service.state).counts, "Traceback" in "".join(service.log)) == (tracker.counts, False)
    resumed = feed(serve(), 3, headers={"Last-Event-ID": "99"})
    assert [(item["window"], item["start"]) for item in resumed] == [
        (at, snapshots[at].start) for at in (100, 101, 102)
    ]


@pytest.fixture
def in_process(tmp_path):
    """A live run, and a client of its service."""
    listener = Listener("127.0.0.1", 0, None, [])
    with (
        dg.LiveRun(tmp_path, dg.Tiles(window=100)) as live,
        listener.serving(new_app(live), live.stopping),
        httpx.Client(base_url=listener.url, trust_env=False, timeout=120) as http,
    ):
        yield live, http


def around_a_hub(n_cores, n_leaves):
    """Triangles that share node 0, so that each has all the others and the leaves as its periphery."""
    triangles = [(u, v, 0) for a in range(1, 2 * n_cores, 2) for u, v in ((0, a), (0, a + 1), (a, a + 1))]
    return "\n".join(f"{u},{v},{t}" for u, v, t in triangles + [(0, -leaf, 0) for leaf in range(1, n_leaves + 1)])


def listed(tracker):
    rows = [
        {"id": c.id, "n_core": len(c.core), "n_periphery": len(c.periphery)}
        | {"core": sorted(c.core), "periphery": sorted(c.periphery)}
        for c in tracker.communities()
    ]
    return sorted(rows, key=lambda row: -row["n_core"])


@pytest.mark.parametrize("limits", [{}, {"MAX_SHORT_LIST": 0}, {"MAX_MEMBERS": 40}], ids=str)
@pytest.mark.parametrize("as_id", [int, "né {}".format], ids=["integers", "text"])
def test_a_list_is_the_same_however_it_is_cut(in_process, monkeypatch, limits, as_id):
    live, http = in_process
    for name, value in limits.items():
        monkeypatch.setattr(listing, name, value)
    monkeypatch.setattr(streaming, "CHUNK_BYTES", 100)
    monkeypatch.setattr(streaming, "_ITEMS_PER_PIECE", 3)
    assert http.get("/communities").json() == []
    live.post(body((as_id(u), as_id(v), t, op) for u, v, t, op in random_stream(0, 200, 900, reach=4, hubs=1)))
    wanted = live.ask(listed)
    assert len(wanted) > 16
    assert http.get("/communities").json() == wanted
    page = http.get("/communities?offset=3&limit=17")
    assert (page.json(), page.headers["X-Total-Count"]) == (wanted[3:20], str(len(wanted)))
    assert [row["set_aside"][-1]["index"] for row in [http.post("/events", content="bad\n" * 9).json()]] == [8]


def test_a_long_list_takes_little_memory_and_is_of_one_moment(in_process, monkeypatch):
    live, http = in_process
    monkeypatch.setattr(listing, "MAX_MEMBERS", 50_000)
    live.post(around_a_hub(500, 5000))
    http.get("/communities?members=0").raise_for_status()  # so that imports and compiling are not counted
    tracemalloc.start()
    try:
        with http.stream("GET", "/communities") as reply:
            chunks = reply.iter_bytes()
            n_bytes = len(next(chunks))
            live.post("0,-9999999,1")
            for chunk in chunks:
                n_bytes += len(chunk)
                assert b"-9999999" not in chunk
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert n_bytes > 16e6 > 3 * peak


def test_readers_that_stall_are_few_and_are_cut_off(in_process, monkeypatch):
    live, http = in_process
    monkeypatch.setattr(streaming, "STALL_SECONDS", 3)
    live.post(around_a_hub(500, 5000))
    with contextlib.ExitStack() as stack:
        for _ in range(queries.MAX_LONG_LISTS):
            stack.enter_context(http.stream("GET", "/communities"))
        assert [http.get(f"/communities?members=0&limit={n}").status_code for n in (500, 12)] == [429, 200]
        wait_until(lambda: http.get("/communities?members=0").status_code == 200)


def test_a_long_item_of_the_feed_comes_whole(in_process):
    live, http = in_process
    live.post("\n".join(f"{a + u},{a + v},99" for a in range(0, 12_000, 3) for u, v in ((0, 1), (1, 2), (0, 2))))
    live.post("0,1,100")
    with http.stream("GET", "/changes") as reply:
        line = next(line for line in reply.iter_lines() if line.startswith("data: "))
    assert (len(line) > streaming.CHUNK_BYTES, len(json.loads(line[6:])["changes"])) == (True, 4000)


def test_deleting_a_node(in_process):
    _, http = in_process
    http.post("/events", content=body(EVENTS)).raise_for_status()
    assert [http.delete("/nodes/b/o").json() for _ in range(2)] == [{"edges_removed": 2}, {"edges_removed": 0}]
    assert [http.delete(f"/nodes/{id}").json() for id in ("", "x" * 5000, "%00")] == [{"edges_removed": 0}] * 3
    assert (http.get("/nodes/b/o").status_code, http.get("/communities").json()) == (404, [])
    assert http.delete("/nodes/ann", headers={"Origin": "http://elsewhere.example"}).status_code == 403
    assert http.get("/stats").json()["edges"] == 2


def probes(http):
    replies = [http.get(path, headers={"Host": "pod.example"}) for path in ("/livez", "/readyz", "/healthz")]
    return [reply.json()["trouble"] if reply.status_code == 503 else reply.status_code for reply in replies]


def test_probes_before_the_state_is_open():
    with (
        contextlib.closing(Listener("127.0.0.1", 0, TOKEN, [])) as listener,
        httpx.Client(base_url=listener.url, trust_env=False) as http,
    ):
        assert probes(http) == [200, "starting", "starting"]
        assert http.post("/events", headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 503


def test_probes_name_the_kind_of_trouble_and_metrics_the_lag(in_process, monkeypatch):
    live, http = in_process
    assert probes(http) == [200, 200, 200]
    live.source.lag = lambda: {0: 7, 2: 0}
    assert 'dyngraph_lag{partition="0"} 7.0\ndyngraph_lag{partition="2"} 0.0' in http.get("/metrics").text
    live.source.trouble = "no broker"
    assert probes(http) == [200, 200, "source"]
    for trouble, kind in {"Setting aside 9 of 10": "setting_aside", "/state: no space": "disk"}.items():
        monkeypatch.setattr(dg.LiveRun, "trouble", trouble)
        assert probes(http) == [200, 200, kind]
    live.stopping.set()
    assert probes(http)[:2] == [200, "stopping"]
    monkeypatch.setattr(dg.LiveRun, "has_failed", True)
    assert probes(http) == ["failed"] * 3


@pytest.mark.kernels
def test_compile_leaves_nothing_behind(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, output, notes = command("dyngraph", "compile")
    assert (status, output, "Ready after" in notes, "Wrote" in notes) == (0, "", True, False)
    assert list(tmp_path.iterdir()) == []


def test_a_token_guards_all_but_the_page_and_the_probes(serve):
    service = serve("--window", 10, env={"DYNGRAPH_TOKEN": TOKEN})
    guarded = "/stats", "/metrics", "/dead-letters", "/history/lifetimes", "/explorer/overview", "/explorer/cores"
    assert {service.http.get(path).status_code for path in guarded} == {401}
    assert [service.http.get(path).status_code for path in ("/", "/healthz")] == [200, 200]
    assert service.post("1 2 3", Authorization="Bearer wrong").status_code == 401
    assert service.post("1 2 3", Authorization=f"Bearer {TOKEN}").status_code == 200
