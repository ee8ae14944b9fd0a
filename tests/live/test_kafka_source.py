import base64
import io
import json
import time
from datetime import UTC, datetime

import fastavro
import pytest
from confluent_kafka import KafkaError
from servers import SchemaRegistry, wait_until
from sources import following, next_delivery, next_messages, nodes_of, opened, wait_for
from streams import as_json, letters

import dyngraph as dg
from dyngraph.live.sources import kafka as kafka_source


@pytest.fixture(autouse=True)
def frequent_looks(monkeypatch):
    monkeypatch.setattr(kafka_source, "_LOOK_SECONDS", 0.2)


def test_kafka_goes_past_a_quiet_partition_but_not_one_that_is_down(kafka, tmp_path):
    address = kafka.topic("events", 3)
    kafka.send("events", 2, ["1,2,5", "", None, f"{as_json((2, 3, 6))}\n{as_json((1, 3, 7))}"])
    with following(tmp_path, address, patience="500ms") as live:
        wait_for(live, applied=3, malformed=1)
        kafka.send("events", 1, ["3,4,20"])
        wait_for(live, events=4)
        kafka.kill()
        time.sleep(1.5)
        assert live.stats["held"] == 1
        kafka.start()
        wait_for(live, applied=4)
    assert letters(live.folder)[0]["from"] == "events, partition 2, offset 1"


def test_what_kafka_dropped_is_recorded(kafka, tmp_path):
    address = kafka.topic("events", 1)
    kafka.send("events", 0, ["1,2,0"])
    with following(tmp_path, address) as live:
        wait_for(live, events=1)
    for t in range(1, 21):
        kafka.send("events", 0, [f'{{"u": 1, "v": 2, "t": {t}, "padding": "{"x" * 500_000}"}}'])
    with following(tmp_path, address) as live:
        wait_until(lambda: live.ask(lambda tracker: tracker.time) == 20)
    [letter] = letters(live.folder)
    assert f"deleted offsets 1 to {21 - live.stats['events']} of partition 0" in letter["reason"]


@pytest.mark.parametrize("n_new", [1, 5])
def test_a_topic_that_is_made_again(n_new, kafka, tmp_path):
    def make(start, count):
        address = kafka.topic("events", 1)
        kafka.send("events", 0, [f"{t},{t + 1},{t}" for t in range(start, start + count)])
        return address

    with following(tmp_path, address := make(0, 3)) as live:
        wait_for(live, events=3)
    kafka.delete("events")
    make(10, n_new)
    with following(tmp_path, address) as live:
        wait_for(live, events=3 + n_new, lost=1)
        kafka.delete("events")
        wait_until(lambda: "Unknown topic" in (live.trouble or ""))
        make(20, 9)
        wait_for(live, events=12 + n_new, edges=12 + n_new, lost=2)
        assert live.trouble is None
    assert "deleted and made again" in letters(live.folder)[0]["reason"]


def test_refusals_show_until_they_pass(kafka, tmp_path, caplog):
    address = kafka.topic("events", 1)
    kafka.send("events", 0, ["1,2,3"])
    kafka.fail_topic("events", KafkaError.TOPIC_AUTHORIZATION_FAILED)
    with following(tmp_path, address) as live:
        wait_until(lambda: "Topic authorization failed" in (live.trouble or ""))
        kafka.fail_topic("events", 0)
        wait_for(live, events=1)
        kafka.fail_fetches(*[KafkaError.TOPIC_AUTHORIZATION_FAILED] * 3)  # as for a client that may only describe
        wait_until(lambda: "partition 0" in (live.trouble or ""))
        wait_until(lambda: live.trouble is None)
        kafka.send("events", 0, ["2,3,4"])
        wait_for(live, events=2, edges=2)
    assert caplog.text.count("Topic authorization failed") >= 2


def test_a_refused_login_stops_the_run(kafka, tmp_path):
    login = {"security.protocol": "sasl_plaintext", "sasl.mechanism": "PLAIN", "sasl.username": "ann"}
    source = dg.open_source(kafka.topic("events", 1), kafka=login | {"sasl.password": "open-sesame"})
    with dg.LiveRun(tmp_path, dg.Tiles()) as live, pytest.raises(dg.InputError, match="SASL") as raised:
        live.follow(source)
    assert "sesame" not in str(raised.value)


@pytest.mark.parametrize("start", ["latest", "2200-01-01"])
def test_a_start_is_delivered_before_any_message(start, kafka):
    address = kafka.topic("events", 2)
    kafka.send("events", 1, ["1,2,3"])
    with opened(address, start=start) as source:
        first = next_delivery(source)
    kafka.send("events", 1, ["2,3,4", "3,4,5", "4,5,6"])
    with opened(address, first.position, start=start) as source:
        assert (first.messages, next_messages(source, limit=1), source.lag()[1]) == ([], [b"2,3,4"], 2)


def test_a_time_as_a_start(kafka, monkeypatch):
    """The mock cluster cannot look up a time, so the test gives a broker's answer."""
    ask = kafka_source.KafkaTopic._offsets_at
    answers = {1_577_836_800_000: {0: 1, 1: -1}}
    monkeypatch.setattr(kafka_source.KafkaTopic, "_offsets_at", lambda *args: answers.get(args[-1]) or ask(*args))
    address = kafka.topic("events", 2)
    kafka.send("events", 0, ["1,2,3", "2,3,4"])
    kafka.send("events", 1, ["3,4,1"])
    with opened(address, start="2020-01-01T01:00+01:00") as source:
        position = next_delivery(source).position
        assert (position["0"], position["1"], next_messages(source)) == (1, 1, [b"2,3,4"])


def test_a_position_without_an_id_goes_on(kafka):
    address = kafka.topic("events", 2)
    kafka.send("events", 1, ["1,2,3", "2,3,4"])
    with opened(address, {"1": 1}, start="latest") as source:
        assert next_messages(source) == [b"2,3,4"]


def test_the_timestamp_of_a_message_as_its_time(kafka, tmp_path):
    address = kafka.topic("events", 1)
    kafka.send("events", 0, ['{"a": 1, "b": 2}\n{"a": 2, "b": 3}', None], timestamp=1_700_000_000_250)
    with following(tmp_path, address, columns="u=a,v=b,t=@timestamp") as live:
        wait_for(live, applied=2, malformed=0)
        assert live.ask(lambda tracker: tracker.time) == datetime(2023, 11, 14, 22, 13, 20, 250_000, UTC)
        kafka.send("events", 0, ['{"a": 3, "b": 4, "@timestamp": "2023-11-15T00:00:00Z"}'])
        wait_for(live, applied=3)
        assert live.ask(lambda tracker: tracker.time) == datetime(2023, 11, 15, tzinfo=UTC)


CALL = {"type": "record", "name": "Call", "fields": [{"name": name, "type": "long"} for name in "uvt"]}
SCHEMAS = {
    1: {"schema": json.dumps(CALL)},
    2: {"schema": '{"type": "object"}', "schemaType": "JSON"},
    3: {"schema": "", "schemaType": "PROTOBUF"},
}


def framed(number, *event):
    fastavro.schemaless_writer(body := io.BytesIO(), CALL, dict(zip("uvt", event, strict=True)))
    return number.to_bytes(5) + (as_json(event).encode() if number == 2 else body.getvalue())


def test_framed_messages_wait_for_their_registry(kafka, tmp_path, caplog):
    address = kafka.topic("events", 1)
    kafka.send("events", 0, [framed(1, 1, 2, 10)])
    with pytest.raises(dg.InputError, match="framing; add schema_registry="), following(tmp_path, address) as live:
        live.followed.result(60)
    with SchemaRegistry(SCHEMAS) as registry:
        url = registry.url.replace("//", "//ann:open-sesame@")
        with following(tmp_path, address, registry=url) as live:
            wait_for(live, events=1)
            registry.status = 503
            kafka.send("events", 0, [framed(2, 2, 3, 11), framed(1, 3, 4, 12), framed(1, 1, 1, 1)[:6]])
            kafka.send("events", 0, [framed(3, 1, 1, 1), framed(9, 1, 1, 1), as_json((4, 5, 13))])
            wait_until(lambda: "does not give schema 2" in (live.trouble or ""))
        with following(tmp_path, address, registry=url) as live:
            wait_until(lambda: live.trouble)
            registry.status = 200
            wait_for(live, events=4, malformed=3)
            assert nodes_of(live) == [1, 2, 3, 4, 5]
    reasons = ["does not fit schema 1", "is PROTOBUF", "has no schema 9"]
    assert all(part in letter["reason"] for part, letter in zip(reasons, letters(live.folder), strict=True))
    assert set(registry.logins) == {f"Basic {base64.b64encode(b'ann:open-sesame').decode()}"}
    stored = b"".join(path.read_bytes() for path in live.folder.rglob("*") if path.is_file())
    assert b"sesame" not in stored + caplog.text.encode()
