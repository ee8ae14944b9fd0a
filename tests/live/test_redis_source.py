import time
from datetime import UTC, datetime

import pytest
from servers import wait_until
from sources import following, next_delivery, next_messages, opened, wait_for
from streams import letters

import dyngraph as dg


def test_redis_fields_and_trimming(redis_server, tmp_path):
    entries = [{"from": t, "to": t + 1, "at": t} for t in range(20)]
    redis_server.send("calls", [*entries[:5], {"from": b"\xff", "to": 1}])
    with following(tmp_path, f"{redis_server.address}/calls", columns="from,to,at") as live:
        wait_for(live, events=5, malformed=1)
        redis_server.client.xtrim("calls", 0, approximate=False)
        redis_server.send("calls", entries[5:8])
        wait_for(live, events=8, lost=0)
    redis_server.send("calls", entries[8:])
    redis_server.client.xtrim("calls", 9, approximate=False)
    with following(tmp_path, f"{redis_server.address}/calls", columns="from,to,at") as live:
        wait_for(live, events=17, lost=1)
        assert live.ask(lambda tracker: tracker.snapshot().nodes[:2]) == [0, 1]
    assert letters(live.folder)[-1]["reason"] == "3 entries were trimmed from calls before they were read"


def test_the_wall_clock_waits_for_a_source_that_is_behind_or_away(redis_server, tmp_path):
    start = int(time.time()) - 10_000
    redis_server.send("calls", [f"1,2,{start}"])
    with following(tmp_path, f"{redis_server.address}/calls", dg.Tiles(ttl=100), clock="wall", patience="1s") as live:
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


def add(server, times, has_own_ids=True):
    for t in times:
        server.client.xadd("calls", {"event": f"{t},{t + 1},{t}"}, f"{t % 100}-1" if has_own_ids else "*")


@pytest.mark.parametrize("protocol", [2, 3])
def test_a_user_who_may_only_read(protocol, redis_server, tmp_path):
    add(redis_server, range(3))
    redis_server.client.execute_command("ACL", "SETUSER", "reader", "on", ">pw", "~calls", "+xrange", "+xinfo")
    address = redis_server.address.replace("//", "//reader:pw@") + f"/calls?protocol={protocol}"
    with following(tmp_path, address) as live:
        wait_for(live, events=3)
    redis_server.client.execute_command("ACL", "SETUSER", "reader", "-xinfo")
    with opened(address) as source, pytest.raises(dg.InputError, match="allow XRANGE and XINFO"):
        source.read(1, 0)


@pytest.mark.parametrize("has_own_ids", [False, True])
@pytest.mark.parametrize("n_new", [1, 5])
def test_a_stream_that_is_made_again(n_new, has_own_ids, redis_server, tmp_path):
    add(redis_server, range(3), has_own_ids)
    with following(tmp_path, f"{redis_server.address}/calls") as live:
        wait_for(live, events=3)
    redis_server.client.delete("calls")
    add(redis_server, range(100, 100 + n_new), has_own_ids)
    with following(tmp_path, f"{redis_server.address}/calls") as live:
        wait_for(live, events=3 + n_new, lost=1)
        redis_server.client.delete("calls")
        wait_until(lambda: "was deleted" in (live.trouble or ""))
        add(redis_server, range(200, 209), has_own_ids)
        wait_for(live, events=12 + n_new, edges=12 + n_new, lost=2)
    assert "deleted and made again" in letters(live.folder)[0]["reason"]


@pytest.mark.parametrize(
    ("start", "first"), [("earliest", 1), ("latest", 6), ("0.003", 3), ("1970-01-01T00:00:00.004", 4)]
)
def test_a_start_is_delivered_before_any_message(start, first, redis_server):
    add(redis_server, range(1, 6))
    with opened(f"{redis_server.address}/calls", start=start) as source:
        delivery = next_delivery(source)
    add(redis_server, range(6, 9))
    with opened(f"{redis_server.address}/calls", delivery.position, start="latest") as source:
        assert (delivery.messages, next_messages(source, limit=1)) == ([], [f"{first},{first + 1},{first}".encode()])
        assert (len(next_messages(source)), source.lag()) == (8 - first, {0: 0})


def test_a_position_of_two_numbers_goes_on(redis_server):
    add(redis_server, range(1, 9))
    with opened(f"{redis_server.address}/calls", {"calls": ["3-1", 3]}) as source:
        delivery = next_delivery(source, limit=2)
        assert (delivery.messages, delivery.losses, source.lag()) == ([b"4,5,4", b"5,6,5"], [], {0: 3})


def test_the_id_of_an_entry_as_its_time(redis_server, tmp_path):
    redis_server.client.xadd("calls", {"a": 1, "b": 2}, "1700000000250-7")
    with following(tmp_path, f"{redis_server.address}/calls", columns="u=a,v=b,t=@timestamp") as live:
        wait_for(live, applied=1)
        assert live.ask(lambda tracker: tracker.time) == datetime(2023, 11, 14, 22, 13, 20, 250_000, UTC)


@pytest.mark.parametrize(
    "address", ["ann:hunter2/x@127.0.0.1/calls", "127.0.0.1/calls?hunter2=1", "127.0.0.1/a,a", "/a"]
)
def test_a_bad_address_is_refused_at_once_and_not_quoted(address):
    with pytest.raises(dg.InputError, match="a Redis source is written") as refusal:
        dg.open_source(f"redis://{address}")
    assert "hunter2" not in str(refusal.value)
