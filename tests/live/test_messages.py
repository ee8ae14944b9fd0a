import json
import time

import pytest
from sources import following, nodes_of, wait_for
from streams import as_json

import dyngraph as dg
from dyngraph.events.format import EventFormat
from dyngraph.events.messages import MessageReader

WRAPPED = [
    'INFO {"u": 8, "v": 9, "t": 3}',
    'app host 3 {"u":8}',
    '2020-01-01T00:00:00Z host app {"u":8,"v":9,"t":3}',
    '2020-01-01T00:00:00Z\tINFO\tmain\t{"u":8}',
    '<14>Jan 4 3 host app: {"u": 8, "v": 9, "t": 3}',
    "INFO {'u': 8, 'v': 9}",
]
FIRST_EVENTS = ["ann,bo,1", "ann bo 1", as_json(("ann", "bo", 1))]


@pytest.mark.parametrize("event", FIRST_EVENTS)
def test_wrapped_json_is_no_edge_in_a_post(event, tmp_path):
    with dg.LiveRun(tmp_path, dg.Tiles()) as live:
        accepted = [live.post(body).accepted for body in [*WRAPPED, event, *WRAPPED]]
        assert (sum(accepted), nodes_of(live), live.stats["malformed"]) == (1, ["ann", "bo"], 2 * len(WRAPPED))


@pytest.mark.parametrize("event", FIRST_EVENTS)
@pytest.mark.parametrize("is_at_once", [False, True])
@pytest.mark.parametrize("kind", ["file", "redis"])
def test_wrapped_json_is_no_edge_in_a_stream(kind, is_at_once, event, tmp_path, request, write):
    path, server = write("events.log", ""), kind == "redis" and request.getfixturevalue("redis_server")
    lines = [*WRAPPED, event, *WRAPPED]
    with following(tmp_path, f"{server.address}/calls" if server else path) as live, path.open("ab", 0) as file:
        for batch in [lines] if is_at_once else [[line] for line in lines]:
            server.send("calls", batch) if server else file.write("".join(f"{line}\n" for line in batch).encode())
            time.sleep(0.015)
        wait_for(live, events=1, malformed=2 * len(WRAPPED))
        assert nodes_of(live) == ["ann", "bo"]


@pytest.mark.parametrize("line", WRAPPED)
def test_a_whole_file_of_wrapped_json_is_refused(line, write):
    with pytest.raises(dg.InputError, match=r"JSON inside other text|XML"):
        dg.read_events(write("events.log", f"{line}\n" * 3))


def test_json_may_fill_a_column_that_is_not_used(tmp_path, write):
    path = write("events.tsv", 'u\tv\tt\tmore\nann\tbo\t1\t{"a": 1}\nbo\tcy\t2\t{"a": 2}\n')
    with following(tmp_path, path) as live:
        wait_for(live, events=len(dg.read_events(path)), edges=2)


@pytest.mark.parametrize(("first", "accepted"), [("ann,bo,1", [0, 0, 1]), (as_json(("ann", "bo", 1)), [0, 1, 0])])
def test_posts_without_a_header_keep_the_separator(first, accepted, tmp_path):
    with dg.LiveRun(tmp_path, dg.Tiles()) as live:
        live.post(first)
        assert [live.post(body).accepted for body in ("retry attempt 3", "bo;cy;4", "cy,di,5")] == accepted


@pytest.mark.parametrize("first", ["ann,bo,1", as_json(("ann", "bo", 1))])
def test_a_stream_keeps_its_format_through_a_restart(first, redis_server, tmp_path):
    for n_set_aside, messages in ((0, [first]), (2, ["retry attempt 3", "bo;cy;4"])):
        redis_server.send("calls", messages)
        with following(tmp_path, f"{redis_server.address}/calls") as live:
            wait_for(live, events=1, malformed=n_set_aside)


def change(op, u, t):
    row = {"from": u, "to": {"id": u + 1}}
    states = {"before": row if op in "ud" else None, "after": None if op == "d" else row}
    return json.dumps({"schema": {"type": "struct"}, "payload": states | {"op": op, "source": {"ts": t}}})


@pytest.mark.parametrize("n_rounds", [1, 50], ids=["few", "enough for Arrow"])
@pytest.mark.parametrize("tombstones", [[], ["null", '{"schema":null,"payload":null}']], ids=["", "tombstones"])
def test_debezium_in_a_file_a_post_and_a_followed_file(n_rounds, tombstones, tmp_path, write):
    steps = [("d", 0), ("r", 1), ("c", 2), ("u", 1), ("d", 2)] * n_rounds
    lines = [change(op, u, t) for t, (op, u) in enumerate(steps)]
    path = write("changes.json", "\n".join([*lines[:1], *tombstones, *lines[1:], ""]))
    columns = "u=payload.after.from,v=payload.after.to.id,t=payload.source.ts"
    assert dg.read_events(path, columns=columns).to_arrow().to_pylist() == [
        {"u": u, "v": u + 1, "t": t, "op": -1 if op == "d" else 1} for t, (op, u) in enumerate(steps)
    ]
    assert not any("'payload'" in note for note in dg.read_events(path, columns=columns).notes)
    with dg.LiveRun(tmp_path / "posts", dg.Tiles(), columns=columns) as live:
        assert (live.post(path.read_text())[:2], nodes_of(live)) == ((len(steps), []), [1, 2])
    with following(tmp_path, path, columns=columns) as live:
        wait_for(live, applied=len(steps), edges=1, malformed=0)


@pytest.mark.parametrize("n_copies", [1, 200])
def test_a_key_with_dots_is_a_key_or_a_path(n_copies, tmp_path):
    good = ['{"a.id": 1, "b": {"id": 2}}', '{"a": {"id": 2}, "b.id": 3}'] * n_copies
    with dg.LiveRun(tmp_path, dg.Tiles(), columns="u=a.id,v=b.id") as live:
        assert live.post("\n".join(good)).accepted == len(good)
        receipt = live.post("\n".join([*good, '{"a": 7, "b": {"id": 8}}', '{"a": {"id": {}}, "b": {"id": 8}}']))
        assert ([item["index"] - len(good) for item in receipt.set_aside], nodes_of(live)) == ([0, 1], [1, 2, 3])


def test_an_op_of_r_adds_only_in_a_change_event(tmp_path):
    with dg.LiveRun(tmp_path, dg.Tiles()) as live:
        assert "the op is 'r'" in live.post('{"u": 1, "v": 2, "t": 3, "op": "r"}').set_aside[0]["reason"]


@pytest.mark.parametrize("role", ["end", "duration"])
@pytest.mark.parametrize("text", ['{{"u": 1, "v": 2, "t": 3, "{}": 9}}', "u,v,t,{}\n1,2,3,9"])
def test_a_message_may_have_an_end_or_a_duration(text, role):
    cells = MessageReader(EventFormat(), EventFormat()).cells(text.format(role).encode().splitlines(), str)
    assert cells.block.text(cells.roles.index(role)).to_pylist() == ["9"]
