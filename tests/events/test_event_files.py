"""Event files as people save them: the same events, or a message that names the cause."""

import bz2
import gzip
import io
import json
import random
import sys
import zipfile
from datetime import UTC, datetime

import openpyxl
import pyarrow as pa
import pytest
from pyarrow import feather, parquet

import dyngraph as dg
from dyngraph.events import spool
from dyngraph.io import source, write_table

ROWS = [("007", "Zoë", 1.5), ("NA", "7", 2.25), ("1e5", "Zoë", 30), ("7", "007", 41.5)]
CLEAN = "source,target,time\n007,Zoë,1.5\nNA,7,2.25\n1e5,Zoë,30\n7,007,41.5\n"


def rows(path, *options, **named):
    table = dg.read_events(path, *options, **named).to_arrow().drop_columns("op")
    return [tuple(row.values()) for row in table.to_pylist()]


@pytest.fixture(params=[1 << 20, 48])
def any_chunk_size(request, monkeypatch):
    monkeypatch.setattr(source, "CHUNK_BYTES", request.param)


VARIANTS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "spaces": CLEAN.replace(",", " "),
    "runs of spaces": CLEAN.replace(",", "  \t ").replace("\n", " \n  "),
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "spaces after commas": CLEAN.replace(",", ", "),
    "quoted": "".join('"' + line.replace(",", '", "') + '"\n' for line in CLEAN.splitlines()),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "BOM": "\ufeff" + CLEAN,
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,\n"),
    "comments": "% made by hand\n" + CLEAN.replace("NA", "# so far, so good, really\nNA"),
    "header in a comment": "# Directed graph\n# FromNodeId\tToNodeId\tTime\n"
    + CLEAN.partition("\n")[2].replace(",", "\t"),
    "title": "Calls in May\n\n" + CLEAN,
    "padded title": "Calls in May,,\n,,\n" + CLEAN,
    "title as wide as the table": "Calls in May\n" + CLEAN.replace(",", " "),
    "upper case": CLEAN.replace("source,target,time", "SOURCE,Target,TIME"),
    "other names": CLEAN.replace("source,target,time", "buyer,seller,when"),
    "no header": CLEAN.partition("\n")[2],
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "other order and columns": "".join(f'{t},"a,\nnote",{v},{u}\n' for u, v, t in [("From", "To", "Timestamp"), *ROWS]),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_text_variants(write, variant):
    assert rows(write("events.csv", VARIANTS[variant])) == ROWS


@pytest.mark.parametrize("variant", ["clean", "tabs", "runs of spaces", "CRLF", "CR", "comments", "empty rows"])
def test_where_chunks_are_cut_changes_nothing(write, variant, monkeypatch):
    for size in range(60, 90):
        monkeypatch.setattr(source, "CHUNK_BYTES", size)
        assert rows(write("events.csv", VARIANTS[variant])) == ROWS
        assert rows(write("events.csv.gz", gzip.compress(VARIANTS[variant].encode()))) == ROWS


def test_containers(write, tmp_path):
    data, table = CLEAN.encode(), pa.table(dict(zip("uvt", zip(*ROWS, strict=True), strict=True)))
    write("events.csv.gz", gzip.compress(data))
    write("events.csv.bz2", bz2.compress(data))
    write("events.csv.zst", pa.compress(data, "zstd", asbytes=True))
    write("events.jsonl", "".join(json.dumps(row) + "\n" for row in table.to_pylist()))
    with zipfile.ZipFile(tmp_path / "events.zip", "w") as archive:
        archive.writestr("folder/events.csv", data)
        archive.writestr("__MACOSX/._events.csv", b"\0")
    parquet.write_table(table, tmp_path / "events.parquet")
    feather.write_feather(table, tmp_path / "events.arrow")
    book = openpyxl.Workbook()
    for row in [["Calls in May"], [], ["source", "target", "time"], *ROWS]:
        book.active.append(row)
    book.save(tmp_path / "events.xlsx")
    assert [rows(path) for path in tmp_path.iterdir()] == [ROWS] * 8


@pytest.mark.parametrize("name", ["events.tsv", "events.csv.gz", "events.parquet", "events.arrow"])
def test_what_we_write_we_read_back(tmp_path, name):
    ids = ["=1+1", "'=x", "@a", "#tag", 'say "hi"', "a,b\tc", "007", "-x", "<script>"]
    table = pa.table({"u": ids, "v": ids[::-1], "t": [datetime(2024, 1, day + 1, tzinfo=UTC) for day in range(9)]})
    write_table(tmp_path / name, table)
    assert rows(tmp_path / name) == [tuple(row.values()) for row in table.to_pylist()]


@pytest.mark.usefixtures("any_chunk_size")
@pytest.mark.parametrize("odd", ["007", "+7", "-0", "0x7", "7.5", "99999999999999999999", "seven"])
def test_one_odd_id_anywhere_makes_all_ids_text(write, odd):
    text = "u v t\n" + "0 -12 1\n" * 30
    assert rows(write("events.txt", text))[0] == (0, -12, 1)
    found = rows(write("events.txt", f"{text}5 {odd} 2.5\n"))
    assert (found[0], found[-1]) == (("0", "-12", 1.0), ("5", odd, 2.5))


@pytest.mark.usefixtures("any_chunk_size")
@pytest.mark.parametrize(
    "pattern",
    [
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M",
        "%d/%m/%Y %H:%M",
        "%m/%d/%y %I:%M %p",
        "%d.%m.%Y %H:%M:%S.%f",
        "%d-%b-%Y %H:%M",
        "%Y/%m/%d %H:%M",
    ],
)
def test_dates(write, pattern):
    times = [datetime(2024, 3, day, 14, 30) for day in range(1, 16)]
    path = write("events.csv", "u,v,t\n" + "".join(f"1,2,{time.strftime(pattern)}\n" for time in times))
    assert [t for _, _, t in rows(path)] == times


def test_time_zones_and_time_format(write):
    zoned = write("zoned.csv", "u,v,t\n1,2,2024-01-01T09:00:00+09:00\n1,2,2024-01-01T01:00:00Z\n")
    assert [t for _, _, t in rows(zoned)] == [datetime(2024, 1, 1, hour, tzinfo=UTC) for hour in (0, 1)]
    assert rows(write("a.csv", "u,v,t\n1,2,01/02/2024\n"), time_format="%d/%m/%Y") == [(1, 2, datetime(2024, 2, 1))]
    assert rows(write("b.csv", "u,v,t\n1,2,20240201\n"), time_format="%Y%m%d") == [(1, 2, datetime(2024, 2, 1))]


@pytest.mark.parametrize(
    "columns", ["_,t,v,u", "who,whom,at", "u=WHO,t=at,v=whom", {"u": "who", "v": "whom", "t": "at"}]
)
def test_columns_by_position_or_name(write, columns):
    assert rows(write("events.csv", "size,at,whom,who\n9,1,b,a\n"), columns) == [("a", "b", 1)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no rows"),
        ("u,v,t\n1,2,3\n\n# note\n4,5\n", r"events.csv, line 5: expected 3 comma-separated columns.*found 2"),
        ("u v t\nann bo 3\nann bo 4\nann lee bo 5\n", "line 4: expected 3"),
        ("1 2\n1 3 4\n2 3 5\n3 4 6\n", "line 1: expected 3"),
        ("ann,bo\nbo,cy,1\ncy,ann,2\ncy,di,3\n", "line 1: expected 3"),
        ("ed,flo,NA\nbo,cy,1\ncy,bo,2\n", "line 1: the time is 'NA'"),
        ("ann,bo,soon\nbo,cy,1\ncy,ann,2\n", "line 1: the time is 'soon'"),
        ("u,v,t\n1,,3\n4,,5\n", "a node id is missing in every row"),
        ("u,v,t\n1,2,3\n4,5,\n", "line 3: the time is missing"),
        ("u,v,t\n1,2,3\n4,5,NaN\n", "line 3: the time is 'NaN'"),
        ("u,v,t\n1,2,3\n4,5,soon\n", "line 3: the time is 'soon'"),
        ("u;v;t\n1;2;1,234\n", "thousands or decimals"),
        ("u,v,t,op\n1,2,3,+\n1,2,4,x\n", "line 3: the op is 'x'"),
        ('u,v,t,note\n1,2,3,"open\n4,5,6,x\n', "line 2: a quote is not closed"),
        ("u,v,t\n1,2,01/02/2024\n1,2,02/02/2024\n", "either way round; add time_format='%d/%m/%Y' or"),
        ("u,v,t\n1,2,13/04/2024\n1,2,31/04/2024\n", "line 3: the time is '31/04/2024', which is not a date"),
        ("u,v,date\n1,2,45294\n", "day numbers"),
        ("u,v,t\n1,2,20240201\n", "dates or counts"),
        ("u,v,date,time\n1,2,2024-01-01,10\n", "both a date and a time"),
        ("to,date\nann,2024-01-01\nbo,2024-01-02\n", "missing a column"),
        ("1 2 5 10\n2 3 1 20\n", r"first row is \['1', '2', '5', '10'\].*columns='u,v,_,t'"),
        ("1 2 1 1500000000\n2 1 -1 1500000001\n", "columns='u,v,op,t' if -1 removes"),
        ("a\tb\t1\n#tag\tb\t2\n", "line 2: '#tag' may begin a comment or be a node id"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\x81", "not text"),
    ],
)
def test_refusals_name_their_cause(write, text, cause):
    with pytest.raises(dg.InputError, match=cause):
        dg.read_events(write("events.csv", text))


@pytest.mark.usefixtures("any_chunk_size")
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_line_numbers_hold_far_into_a_file(write, end):
    with pytest.raises(dg.InputError, match="line 103: the time is 'x'"):
        dg.read_events(write("events.csv", end.join(["u,v,t", "", *["1,2,3"] * 100, "1,2,x", ""])))


def test_damaged_or_missing_files(write, tmp_path):
    whole = gzip.compress(CLEAN.encode() * 50)
    for path in (
        write("cut.csv.gz", whole[:-20]),
        write("a.parquet", "x"),
        write("a.zip", "x"),
        write("a.xlsx", "x"),
        tmp_path / "no",
    ):
        with pytest.raises(dg.InputError, match=path.name):
            dg.read_events(path)
    with pytest.raises(dg.InputError, match="no column 'when'"):
        dg.read_events(write("events.csv", CLEAN), "source,target,when")


def test_hashtags_and_spreadsheet_errors_are_not_comments(write):
    assert rows(write("a.tsv", "a\tb\t1\n#tag\tb\t2\n"), comments="")[1] == ("#tag", "b", 2)
    assert rows(write("b.csv", "u,v,t\n#REF!,2,3\n")) == [("#REF!", "2", 3)]


@pytest.mark.parametrize("jitter", [0, 30, 10**6])
def test_any_order_gives_the_stable_sort_even_from_disk(write, monkeypatch, jitter):
    monkeypatch.setattr(source, "CHUNK_BYTES", 500)
    monkeypatch.setattr(spool, "MEMORY_BYTES", 2000)
    rng = random.Random(jitter)
    given = [(i, i + 1, (i + rng.randint(0, jitter)) // 3) for i in range(2000)]
    events = dg.read_events(write("events.txt", "u v t\n" + "".join(f"{u} {v} {t}\n" for u, v, t in given)))
    for _ in range(2):
        assert [tuple(row.values())[:3] for row in events.to_arrow().to_pylist()] == sorted(
            given, key=lambda row: row[2]
        )
    assert any("sorted" in note for note in events.notes) == bool(jitter)


def test_a_sorted_file_is_not_held_in_memory(write, monkeypatch):
    monkeypatch.setattr(spool, "MEMORY_BYTES", 1 << 20)
    path, before = write("events.txt", "u v t\n" + "11 22 33\n" * 2_000_000), pa.total_allocated_bytes()
    events = dg.read_events(path)
    assert max(pa.total_allocated_bytes() - before for _ in events) < 10e6  # of 50 MB


def test_standard_input_may_be_only_so_late(monkeypatch):
    def piped(**options):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"u v t\n1 2 100\n3 4 40\n")))
        return rows("-", **options)

    assert piped(lateness="1min") == [(3, 4, 40), (1, 2, 100)]
    with pytest.raises(dg.InputError, match="standard input, line 3: the time 40 comes after 100; add lateness="):
        piped()
    with pytest.raises(dg.InputError, match="more than lateness='59s'"):
        piped(lateness="59s")


def test_rows_that_are_read_again_are_not_late(write, monkeypatch):
    monkeypatch.setattr(source, "CHUNK_BYTES", 100)
    given = [("1", "NA", 0), *(("1", "2", t) for t in range(1, 50)), ("1", "Namibia", 50)]
    path = write("events.csv", "u,v,t\n" + "".join(f"{u},{v},{t}\n" for u, v, t in given))
    assert rows(path, lateness=0) == given


@pytest.mark.parametrize(
    ("last", "node"), [("-3.0", -3), ("-0.0", 0), ("1.01e+02", 101), (f"{2**53 - 1}.0", 2**53 - 1)]
)
def test_ids_that_pandas_wrote_as_floats(write, last, node):
    assert rows(write("events.csv", f"u,v,t\n1,20.0,1\n2,,2\n3,{last},3\n")) == [(1, 20, 1), (3, node, 3)]


@pytest.mark.parametrize("stray", ["inf", "#DIV/0!", "about 7", "\uff17"])
def test_a_note_names_the_cell_that_makes_integer_ids_text(write, stray, any_chunk_size):
    path = write("events.csv", "u,v,t\n" + "1,2,3\n" * 20 + f"1,NA,4\n1,{stray},4\n" + "1,2,5\n" * 20)
    assert dg.read_events(path).notes == [f"{path}, line 23: {stray!r} is no plain integer, so all ids are text"]
    assert dg.read_events(path, text_ids=True).notes == []


def test_a_row_of_units_is_blamed_and_not_the_header(write):
    with pytest.raises(dg.InputError, match=r"line 2: the time is '\(s\)'"):
        rows(write("events.csv", "t,i,j\n(s),(name),(name)\n20,ann,bo\n40,bo,cy\n"))


def test_dates_do_not_stand_in_for_a_missing_column_of_nodes(write):
    with pytest.raises(dg.InputError, match="it is missing a column"):
        rows(write("events.csv", "t,j,DateTime\n1560396500,ann,13/06/2019 05:28\n1560396520,bo,13/06/2019 05:28\n"))


def test_patterns(write, tmp_path):
    write("step2.edges", "1 2\n2 3\n")
    write("step10.edges", "3 2\nx 1\n")
    assert rows(tmp_path / "*.edges") == [("1", "2", 0), ("2", "3", 0), ("1", "2", 1), ("1", "x", 1)]
    write("step11.edges", "")
    assert rows(tmp_path / "*.edges")[4:] == [("1", "x", 2), ("2", "3", 2)]
    write("part15.csv", "")
    write("part1.csv", "u,v,t\n1,2,9\n")
    write("part20.csv", "t,u,v\n5,3,4\n")
    assert rows(tmp_path / "part*.csv") == [(3, 4, 5), (1, 2, 9)]


@pytest.mark.parametrize(
    ("name", "columns", "n_events"),
    [
        ("CollegeMsg.txt.gz", "u,v,t", 59835),
        ("sx-mathoverflow.txt.gz", "u,v,t", 506550),
        ("math_tags.parquet", "u,v,t", 1575046),
        ("out.munmun_digg_reply", "u,v,weight,t", 87627),
        ("soc-sign-bitcoinotc.csv.gz", "u,v,_,t", 35592),
        ("primaryschool.csv.gz", "t,u,v", 125773),
        ("HighSchool2013_proximity_net.csv.gz", "t,u,v", 188508),
        ("workplace_InVS_tij.dat.zip", "t,u,v", 9827),
        ("baboons_proximity_data.txt.gz", "i,j,t", 63095),
        ("collegemsg_us_dates.csv.gz", "Source,Target,Timestamp", 59835),
        ("gen_simple.tsv", "u,v,t", 62009),
        ("sample_net_etiles.tsv", "op,u,v,t", 45820),
        ("mergesplit/*.edges", "u,v", 13360),
    ],
)
def test_public_streams_need_no_option(shared, name, columns, n_events):
    events = dg.read_events(shared / "streams" / name)
    assert len(events) == n_events
    assert events.to_arrow() == dg.read_events(shared / "streams" / name, columns).to_arrow()


def test_public_dates_agree_with_their_unix_times(shared):
    for dated, columns, plain, offset in [
        ("collegemsg_us_dates.csv.gz", None, "CollegeMsg.txt.gz", 0),
        ("baboons_proximity_data.txt.gz", "i,j,DateTime", "baboons_proximity_data.txt.gz", 7200),
    ]:
        dates = dg.read_events(shared / "streams" / dated, columns).to_arrow()["t"].cast(pa.int64()).to_numpy()
        seconds = dg.read_events(shared / "streams" / plain).to_arrow()["t"].to_numpy()
        assert (dates // 10**9 == seconds // 60 * 60 + offset).all()
