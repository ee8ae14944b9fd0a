import gzip
import shutil
import subprocess
import time

import pytest
from servers import find_program, wait_until
from sources import following, next_delivery, next_messages, opened, wait_for
from streams import letters

import dyngraph as dg
from dyngraph.live.sources import files
from dyngraph.runs.writing import TABLES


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
def test_a_file_that_grows_by_the_byte(text, tmp_path, write):
    path = write("events.log", "")
    with following(tmp_path, path, dg.Tiles(ttl=10)) as live, path.open("ab", buffering=0) as file:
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
def test_rotation_while_running_and_while_stopped(rotate, tmp_path, write):
    path = write("events.log", "u,v,t\n" + rows(0, 10))
    with following(tmp_path, path) as live:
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
    with following(tmp_path, path) as live:
        wait_for(live, events=100, edges=100)
    assert letters(live.folder) == []


def logrotate(path, *directives):
    settings = path.with_name("logrotate.conf")
    settings.write_text(f"{path} {{\n" + "\n".join(["rotate 9", *directives]) + "\n}\n")
    settings.chmod(0o600)
    program = find_program("logrotate", "/usr/sbin/logrotate")
    subprocess.run([program, "--force", "--state", path.with_name("logrotate.state"), settings], check=True)
    time.sleep(0.03)


@pytest.mark.parametrize(
    "directives",
    [
        "create",
        "create compress delaycompress",
        "renamecopy",
        "renamecopy compress",
        "copytruncate",
        "copytruncate compress",
    ],
)
def test_logrotate_while_running_and_while_stopped(directives, tmp_path, write):
    path = write("events.log", "")

    def write_and_rotate(starts):
        for start in starts:
            append(path, rows(start, start + 10))
            logrotate(path, *directives.split())

    with following(tmp_path, path) as live:
        wait_until(live.source.lag)
        for start in range(0, 50, 10):
            append(path, rows(start, start + 10))
            wait_for(live, events=start + 10)
            logrotate(path, *directives.split())
    write_and_rotate([50, 60, 70])
    append(path, rows(80, 90))
    with following(tmp_path, path) as live:
        wait_for(live, edges=90)
    assert (live.stats["events"], letters(live.folder)) == (90, [])


def test_a_restart_between_the_rename_and_the_copy(tmp_path, write):
    path = write("events.log", rows(0, 5))
    with following(tmp_path, path) as live:
        wait_for(live, events=5)
    append(path, rows(5, 8))
    rename(path, "tmp")
    append(path, rows(8, 10))
    with following(tmp_path, path) as live:
        wait_for(live, events=10)
        shutil.copy(f"{path}.tmp", f"{path}.1")
        path.with_suffix(".log.tmp").unlink()
        rename(path, 2)
        append(path, rows(10, 12))
        wait_for(live, edges=12)
    assert (live.stats["events"], letters(live.folder)) == (12, [])


@pytest.mark.parametrize("is_stopped", [False, True])
def test_the_hole_under_a_writer_without_append_mode(is_stopped, tmp_path):
    path, text = tmp_path / "events.log", ("u,v,t\n" + rows(1000, 1900)).encode()
    with path.open("wb", buffering=0) as writer:

        def write_in_pieces(starts):
            for start in starts:  # Each piece ends in the middle of a line, as a buffer's does.
                logrotate(path, "copytruncate")
                writer.write(text[start : start + 4000])
                time.sleep(0.05)

        writer.write(text[:4000])
        with following(tmp_path, path) as live:
            wait_for(live, events=266)
            write_in_pieces([] if is_stopped else [4000, 8000, 12000])
        write_in_pieces([4000, 8000, 12000] if is_stopped else [])
    with following(tmp_path, path) as live:
        wait_for(live, edges=900)
    assert (path.read_bytes().count(0), live.stats["events"], letters(live.folder)) == (12000, 900, [])


def test_a_writer_may_stay_on_the_renamed_file(tmp_path, write, monkeypatch):
    path = write("events.log", rows(0, 5))
    old = path.with_suffix(".log.1")
    with following(tmp_path, path, lateness=1000) as live:
        wait_for(live, events=5)
        rename(path, 1)
        append(old, rows(5, 8) + "8,")
        append(path, rows(20, 23))
        wait_for(live, events=11)
        append(old, "9,8\n")
        wait_for(live, events=12)
    append(old, rows(9, 11).rstrip())
    rename(path, 0)
    append(path, rows(23, 25))
    with following(tmp_path, path, lateness=1000) as live:
        wait_for(live, events=15)
        monkeypatch.setattr(files, "FINISHED_SECONDS", 0)
        wait_for(live, events=16)
    assert letters(live.folder) == []


def test_a_late_line_in_an_old_file_hides_no_later_file(tmp_path, write):
    path = write("events.log", rows(0, 5))
    with following(tmp_path, path, lateness=1000) as live:
        wait_for(live, events=5)
    for number in range(1, 7):
        rename(path, number)
        append(path, rows(5 * number, 5 * number + 5))
    append(path.with_suffix(".log.1"), rows(35, 36))
    with following(tmp_path, path, lateness=1000) as live:
        wait_for(live, events=36)
        rename(path, 7)
        append(path, rows(36, 38))
        wait_for(live, events=38)


@pytest.mark.parametrize("rotate", [rename, copy_and_empty])
@pytest.mark.parametrize("rotate_first", [rename, lambda path, _: path.write_bytes(b"")], ids=["renamed", "emptied"])
def test_a_rotation_just_before_the_next_file_is_opened_skips_no_file(rotate_first, rotate, write, monkeypatch):
    path, pending = write("events.log", rows(0, 5)), [rotate]

    class RotatedMeanwhile(files.OpenFile):
        def __init__(self, opening, *arguments):
            if pending and opening == path and path.read_text() == rows(5, 7) and arguments[1:]:
                pending.pop()(path, 2)
                time.sleep(0.03)
                append(path, rows(7, 8))
            super().__init__(opening, *arguments)

    with opened(path) as source:
        assert len(next_messages(source)) == 5
        rotate_first(path, 1)
        time.sleep(0.03)
        append(path, rows(5, 7))
        monkeypatch.setattr(files, "OpenFile", RotatedMeanwhile)
        assert (next_messages(source), pending) == ([b"5,6,5", b"6,7,6"], [])
        assert next_messages(source) == [b"7,8,7"]


@pytest.mark.parametrize("rotate", [rename, copy_and_empty])
def test_a_rotation_while_a_restart_looks_for_its_place_repeats_no_line(rotate, write, monkeypatch):
    path, pending, at = write("events.log", rows(0, 5)), [rotate], files.OpenFile.at
    with opened(path) as source:
        next_delivery(source)  # the start, which has no lines
        position = next_delivery(source).position
    time.sleep(0.03)
    append(path, rows(5, 6))

    def rotated_meanwhile(*arguments):
        if pending:
            pending.pop()(path, 1)
            path.touch()
        return at(*arguments)

    monkeypatch.setattr(files.OpenFile, "at", rotated_meanwhile)
    with opened(path, position) as source:
        assert (next_messages(source), pending) == ([b"5,6,5"], [])


def test_lines_read_between_the_copy_and_the_emptying_count_once(tmp_path, write):
    path = write("events.log", rows(0, 5))
    with opened(path) as source:
        append(path, rows(5, 7))
        assert len(next_messages(source)) == 7
        time.sleep(0.03)
        write("events.log.1", rows(0, 5))
        path.write_text(rows(7, 8))
        assert next_messages(source) == [b"7,8,7"]


@pytest.mark.parametrize("follow", [False, True])
def test_a_folder_may_be_moved_and_moved_back(follow, tmp_path):
    folder = tmp_path / "here"
    folder.mkdir()
    for n_events, name in ((5, "there"), (10, "here"), (15, "away")):
        append(folder / "events.log", rows(n_events - 5, n_events))
        if follow:
            with following(folder, folder / "events.log") as live:
                wait_for(live, edges=n_events)
        else:
            with dg.LiveRun(folder / "state", dg.Tiles()) as live:
                live.follow(dg.open_source(folder / "events.log"))
        assert (live.stats["events"], letters(live.folder)) == (n_events, [])
        folder = folder.rename(tmp_path / name)


def test_another_file_of_the_same_name_is_read_from_its_start(tmp_path):
    for start in (0, 5):
        (folder := tmp_path / str(start)).mkdir()
        append(folder / "events.log", rows(start, start + 5))
        with following(tmp_path, folder / "events.log") as live:
            wait_for(live, events=start + 5, lost=0)


def test_the_latest_line_as_a_start(write):
    path = write("events.log", "t;u;v\n1;2;3\n2;3;4\n3;4")
    with opened(path, start="latest") as source:
        first = next_delivery(source)
    append(path, ";5\n" + "4;5;6\n" * 100)
    with opened(path, first.position, start="latest") as source:
        second = next_delivery(source, limit=1)
        assert (first.messages, second.messages[0], second.place(0)) == ([], b"3;4;5", "events.log, line 4")
        assert (second.layout.places, source.lag()) == ({"t": 0, "u": 1, "v": 2}, {0: 606 - 64})


@pytest.mark.parametrize(
    ("address", "options", "problem"),
    [
        ("-", {"start": "latest"}, "only a followed file has a latest line"),
        ("events.log", {"start": "2020-01-01", "follow": True}, "only a broker can look up a time"),
        ("events.log", {"start": "1700000000000"}, "seconds since 1970"),
        ("events.log", {"registry": "http://127.0.0.1"}, "is for Kafka and Redis"),
    ],
)
def test_options_that_do_not_suit_a_file(address, options, problem):
    with pytest.raises(dg.InputError, match=problem):
        dg.open_source(address, **options)


def test_what_a_file_lost_is_recorded(tmp_path, write):
    path = write("events.log", rows(0, 5))
    with following(tmp_path, path) as live:
        wait_for(live, events=5)
    path.write_text(rows(50, 60) + "x" * 3_000_000 + "\n1,2,oops\n" + rows(60, 61))
    with following(tmp_path, path) as live:
        wait_for(live, events=16, lost=2, malformed=1)
    found = letters(live.folder)
    assert ["emptied or removed" in found[0]["reason"], "line 11 is over" in found[1]["reason"]] == [True, True]
    assert (found[2]["from"], found[2]["message"]) == ("events.log, line 12", "1,2,oops")


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("a b 01/02/2020\n".replace(" ", ",") * 9, "could be either way round"),
        ("1 2 3 4 5\n5 4 3 2 1\n" * 9, "cannot tell which columns"),
        (gzip.compress(b"1 2 3\n", mtime=0) + b"\n", "not plain UTF-8 text"),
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
