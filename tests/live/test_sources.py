import contextlib
import gzip
import shutil
import subprocess
import threading
import time

import pytest
from servers import wait_until
from streams import as_json, letters

import dyngraph as dg
from dyngraph.runs.writing import TABLES


@pytest.fixture
def following(tmp_path):
    @contextlib.contextmanager
    def following(address, tracker=None, **options):
        with dg.LiveRun(tmp_path / "state", tracker or dg.Tiles(), **options) as live:
            source = dg.open_source(address, follow=True)
            thread = threading.Thread(target=live.follow, args=[source], kwargs={"batch_delay": "5ms"})
            thread.start()
            try:
                yield live
            finally:
                live.stopping.set()
                thread.join()

    return following


def wait_for(live, **counts):
    wait_until(lambda: counts.items() <= live.stats.items())


def append(path, text):
    with path.open("a") as file:
        file.write(text)
    time.sleep(0.03)  # files are told apart by their times of change, which are coarse


def rows(start, stop):
    return "".join(f"{t},{t + 1},{t}\n" for t in range(start, stop))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("CollegeMsg.txt.gz", "--ttl 30d --window 7d"),
        ("primaryschool.csv.gz", "--ttl 1h --window 1h"),
        ("baboons_proximity_data.txt.gz", "--ttl 1h --window 1d"),
        ("collegemsg_us_dates.csv.gz", "--ttl 30d --window 7d --time-format %m/%d/%y|%I:%M|%p"),
    ],
)
def test_a_file_gives_the_windows_of_a_run(name, options, shared, write, command, tmp_path):
    path = write("events.txt", gzip.decompress((shared / "streams" / name).read_bytes()))
    options = [word.replace("|", " ") for word in options.split()]
    assert command("dyngraph", "run", path, *options, "--out", tmp_path / "run", "--format", "tsv")[0] == 0
    settings = dict(zip((word[2:].replace("-", "_") for word in options[::2]), options[1::2], strict=True))
    with dg.LiveRun(
        tmp_path / "state", dg.Tiles(ttl=settings.pop("ttl"), window=settings.pop("window")), **settings
    ) as live:
        live.follow(dg.open_source(path), batch_size=3000)
    for table in TABLES[1:]:
        closed = range(live.stats["windows"])
        assert dg.read_run(live.folder).table(table) == dg.read_run(tmp_path / "run").table(table, closed)
    assert (live.stats["windows"] > 10, letters(live.folder)) == (True, [])


@pytest.mark.parametrize(
    "text",
    [
        "My calls\n\nTime;Source;Target\r\n5;ann;bo\r\n# a comment\r\n6;bo;7\r\n",
        "\ufeffann bo 5\n\nbo 7 6\n",
        '{"source": "ann", "target": "bo", "timestamp": 5}\n{"source": "bo", "target": 7, "timestamp": 6}\n',
    ],
)
def test_a_file_that_grows_by_the_byte(text, following, write):
    path = write("events.log", "")
    with following(path, dg.Tiles(ttl=10)) as live, path.open("ab", buffering=0) as file:
        for byte in text.encode():
            file.write(bytes([byte]))
            time.sleep(0.003)
        wait_for(live, events=2)
        assert live.ask(lambda tracker: (tracker.snapshot().nodes, tracker.time)) == (["7", "ann", "bo"], 6)
    assert letters(live.folder) == []


def rename(path, number):
    path.rename(f"{path}.{number}")


def copy_and_empty(path, number):
    shutil.copy(path, path.with_name(f"events-{number}.log"))
    path.write_bytes(b"")


def compress(path, number):
    rename(path, number)
    subprocess.run(["gzip", f"{path}.{number}"], check=True)


@pytest.mark.parametrize("rotate", [rename, copy_and_empty, compress])
def test_rotation_while_running_and_while_stopped(rotate, following, write):
    path = write("events.log", "u,v,t\n" + rows(0, 10))
    with following(path) as live:
        wait_for(live, events=10)
        append(path, rows(10, 20))
        rotate(path, 1)
        append(path, "u,v,t\n" + rows(20, 60))
        wait_for(live, events=60)
    for number, start in enumerate((60, 70, 80), 2):
        append(path, rows(start, start + 10))
        rotate(path, number)
    append(path, rows(90, 100))
    shutil.copy(path, f"{path}.bak")
    with following(path) as live:
        wait_for(live, events=100, edges=100)
    assert letters(live.folder) == []


def test_a_writer_may_stay_on_the_renamed_file_for_a_while(following, write):
    path = write("events.log", rows(0, 5))
    with following(path) as live:
        wait_for(live, events=5)
        rename(path, 1)
        append(path, "")
        append(path.with_suffix(".log.1"), rows(5, 9).rstrip())
        wait_for(live, events=8)
        append(path, rows(9, 12))
        wait_for(live, events=12, late=0)


def test_what_a_file_lost_is_recorded(following, write):
    path = write("events.log", rows(0, 5))
    with following(path) as live:
        wait_for(live, events=5)
    path.write_text(rows(50, 60) + "x" * 3_000_000 + "\n1,2,oops\n" + rows(60, 61))
    with following(path) as live:
        wait_for(live, events=16, lost=2, malformed=1)
    found = letters(live.folder)
    assert ["emptied or removed" in found[0]["reason"], "line 11 is over" in found[1]["reason"]] == [True, True]
    assert (found[2]["from"], found[2]["message"]) == ("events.log, line 12", "1,2,oops")


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("a b 01/02/2020\n".replace(" ", ",") * 9, "could be either way round"),
        ("1 2 3 4 5\n5 4 3 2 1\n" * 9, "cannot tell which columns"),
        (gzip.compress(b"1 2 3\n") + b"\n", "not plain UTF-8 text"),
    ],
    ids=str,
)
def test_a_file_in_doubt_is_refused(content, problem, write, tmp_path):
    with dg.LiveRun(tmp_path / "state", dg.Tiles()) as live, pytest.raises(dg.InputError, match=problem):
        live.follow(dg.open_source(write("events.log", content), follow=True))


def test_standard_input_is_tracked_as_it_comes(serve):
    service = serve("-", "--window", 10, "--lateness", 5, "--until-end", stdin=subprocess.PIPE, bufsize=0)
    with service.process.stdin as pipe:
        pipe.write(b"1 2 1\n2 3 2\n1 3 3\n3 4 16\n4 5 1")
        service.wait_for(events=4, held=1, communities=1)
        assert service.post("1 2 3").status_code == 409
        pipe.write(b"4")
    assert (service.wait(), dg.load(service.state).n_edges, service.log[-1]) == (
        0,
        5,
        "Stopped after 5 events, 1 windows and 0 dead letters\n",
    )


def test_kafka_goes_past_a_quiet_partition_but_not_one_that_is_down(kafka, following):
    address = kafka.topic("events", 3)
    kafka.send("events", 2, ["1,2,5", None, f"{as_json((2, 3, 6))}\n{as_json((1, 3, 7))}"])
    with following(address, patience="500ms") as live:
        wait_for(live, applied=3, malformed=1)
        kafka.send("events", 1, ["3,4,20"])
        wait_for(live, events=4)
        kafka.kill()
        time.sleep(1.5)
        assert live.stats["held"] == 1
        kafka.start()
        wait_for(live, applied=4)
    assert letters(live.folder)[0]["from"] == "events, partition 2, offset 1"


def test_what_kafka_dropped_is_recorded(kafka, following):
    address = kafka.topic("events", 1)
    kafka.send("events", 0, ["1,2,0"])
    with following(address) as live:
        wait_for(live, events=1)
    for t in range(1, 21):
        kafka.send("events", 0, [f'{{"u": 1, "v": 2, "t": {t}, "padding": "{"x" * 500_000}"}}'])
    with following(address) as live:
        wait_until(lambda: live.ask(lambda tracker: tracker.time) == 20)
    [letter] = letters(live.folder)
    assert f"deleted offsets 1 to {21 - live.stats['events']} of partition 0" in letter["reason"]


def test_redis_fields_and_trimming(redis_server, following):
    entries = [{"from": t, "to": t + 1, "at": t} for t in range(20)]
    redis_server.send("calls", [*entries[:5], {"from": b"\xff", "to": 1}])
    with following(f"{redis_server.address}/calls", columns="from,to,at") as live:
        wait_for(live, events=5, malformed=1)
        redis_server.client.xtrim("calls", 0, approximate=False)
        redis_server.send("calls", entries[5:8])
        wait_for(live, events=8, lost=0)
    redis_server.send("calls", entries[8:])
    redis_server.client.xtrim("calls", 9, approximate=False)
    with following(f"{redis_server.address}/calls", columns="from,to,at") as live:
        wait_for(live, events=17, lost=1)
        assert live.ask(lambda tracker: tracker.snapshot().nodes[:2]) == [0, 1]
    assert letters(live.folder)[-1]["reason"] == "3 entries were trimmed from calls before they were read"


def test_the_wall_clock_waits_for_a_source_that_is_behind_or_away(redis_server, following):
    start = int(time.time()) - 10_000
    redis_server.send("calls", [f"1,2,{start}"])
    with following(f"{redis_server.address}/calls", dg.Tiles(ttl=100), clock="wall", patience="1s") as live:
        wait_for(live, events=1)
        redis_server.kill()
        time.sleep(1.5)
        redis_server.start()
        redis_server.send("calls", [f"1,3,{start + 1}"])
        wait_for(live, events=2, deaths=2, late=0)


def test_a_password_is_stored_and_shown_nowhere(redis_server, serve):
    redis_server.send("calls", ["1,2,3"])
    redis_server.client.config_set("requirepass", "open-sesame")
    refused = serve(f"{redis_server.address}/calls", wait=False)
    assert (refused.wait(), "REDIS_PASSWORD" in refused.log[-1]) == (1, True)
    service = serve(redis_server.address.replace("//", "//:open-sesame@") + "/calls")
    service.wait_for(events=1)
    shown = str(service.get("/stats")).encode()
    service.stop()
    assert b"sesame" not in shown + "".join(service.log).encode() + b"".join(
        path.read_bytes() for path in service.state.iterdir()
    )
