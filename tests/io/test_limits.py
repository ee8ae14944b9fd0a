"""Input past a limit is refused, in a process that has a cap on its memory and its processor's time."""

import subprocess
import sys
import zipfile

import openpyxl
import pytest

PROGRAM = """
import resource, sys
import dyngraph as dg
read = getattr(dg, sys.argv[1])
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_DATA, (used + (500 << 20),) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
try:
    read(sys.argv[2])
except dg.InputError as error:
    print(error)
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")


def refusal(path, reader="read_events"):
    done = subprocess.run([sys.executable, "-c", PROGRAM, reader, path], capture_output=True, text=True)
    assert (done.returncode, len(done.stdout) < 1000) == (0, True), done.stderr
    return done.stdout


@pytest.mark.parametrize("address", ["XFD1048576", "Z1048576", "XFD5000"])
def test_a_far_cell_in_a_sheet(address, tmp_path):
    book = openpyxl.Workbook()
    for row in [["u", "v", "t"], [1, 2, 3]]:
        book.active.append(row)
    book.active[address] = "x"
    book.save(tmp_path / "events.xlsx")
    assert "nearly all empty" in refusal(tmp_path / "events.xlsx")


def test_a_far_cell_in_an_open_document(tmp_path):
    cell = '<table:table-cell office:value-type="float" office:value="1"/>'
    rows = (
        f"<table:table-row>{cell}</table:table-row>"
        '<table:table-row table:number-rows-repeated="90000"><table:table-cell/></table:table-row>'
        f'<table:table-row><table:table-cell table:number-columns-repeated="1000"/>{cell}</table:table-row>'
    )
    with zipfile.ZipFile(tmp_path / "events.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr(
            "content.xml",
            f'<office:document-content><table:table table:name="a">{rows}</table:table></office:document-content>',
        )
    assert "nearly all empty" in refusal(tmp_path / "events.ods")


@pytest.mark.parametrize("reader", ["read_events", "read_edges", "read_groups"])
def test_a_line_of_three_million_cells(reader, write):
    assert "3,000,000 cells" in refusal(write("events.csv", ",".join("1" * 3_000_000)), reader)


def test_such_a_line_among_others(write):
    assert "line 41: expected 3" in refusal(write("events.csv", "u,v,t\n" + "1,2,3\n" * 39 + ",".join("1" * 3_000_000)))
