"""How a text file is cut into rows and cells, and how to tell that from its first lines."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from dyngraph.errors import InputError
from dyngraph.io.numbers import is_number

SPACES = " "  # stands for any run of spaces and tabs
SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", SPACES: "space"}  # the likeliest first
SAMPLE_ROWS = 60

# Our writers put an apostrophe before text that a spreadsheet would run as a formula. Reading takes it off again.
FORMULA = r"'*[=+\-@\t\r]"
_ESCAPED = re.compile(f"'{FORMULA}")
_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#REF!", "#VALUE!", "#NAME?", "#NUM!")


def lines_of(chunk: bytes) -> Iterator[bytes]:
    """One at a time, since often only the first few are wanted. They keep their ends."""
    return (found[0] for found in re.finditer(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", chunk))


def _is_comment(line: str, marks: tuple[str, ...]) -> bool:
    return line.lstrip().startswith(marks) and not line.startswith(_SPREADSHEET_ERRORS)


@dataclass(frozen=True)
class Dialect:
    name: str  # of the file
    separator: str
    comments: tuple[str, ...]

    def rows(self, chunk: bytes, first_line: int) -> Iterator[tuple[int, list[str]]]:
        """Each row with its line number, leaving out comments and empty rows."""
        taken: list[str] = []  # the lines of the row in hand: several, if a quoted cell has line breaks

        def feed() -> Iterator[str]:
            for number, line in enumerate(lines_of(chunk), first_line):
                text = self._decode(line, number).rstrip("\r\n")
                if not taken and _is_comment(text, self.comments):
                    text = ""
                taken.append((text.replace("\t", " ").strip() if self.separator == SPACES else text) + "\n")
                yield taken[-1]

        number = first_line
        try:
            for cells in csv.reader(feed(), delimiter=self.separator, skipinitialspace=True):
                if len(taken) > 1:  # else a stray quote would silently swallow the rows after it
                    list(csv.reader(taken, delimiter=self.separator, skipinitialspace=True, strict=True))
                cells = [cell[1:] if _ESCAPED.match(cell) else cell for cell in map(str.strip, cells)]
                if any(cells):
                    yield number, cells
                number += len(taken)
                taken.clear()
        except csv.Error as error:
            raise InputError(
                f"{self.name}, line {number}: a quote is not closed, or a cell is huge ({error})"
            ) from None

    def _decode(self, line: bytes, number: int) -> str:
        try:
            return line.decode()
        except UnicodeDecodeError:
            raise InputError(
                f"{self.name}, line {number} is not UTF-8 like those before; save the file as UTF-8"
            ) from None

    def comment_rows(self, chunk: bytes, first_line: int) -> Iterator[tuple[int, list[str]]]:
        """The comment lines, cut into cells as rows are."""
        if not any(mark.encode() in chunk for mark in self.comments):
            return
        bare = Dialect(self.name, self.separator, ())
        for number, line in enumerate(lines_of(chunk), first_line):
            if _is_comment(line.decode(errors="replace"), self.comments):
                yield from bare.rows(line, number)


def sniff(name: str, start: bytes, comments: tuple[str, ...]) -> tuple[Dialect, int]:
    """The dialect under which the first rows agree best on a number of cells, and that number."""
    lines = (line for line in lines_of(start) if not _is_comment(line.decode(errors="replace"), comments))
    sample = b"".join(itertools.islice((line for line in lines if line.strip()), SAMPLE_ROWS))
    best = (0.0, "\t", 1)
    for separator in (separator for separator in SEPARATORS if separator.encode() in sample):
        try:
            rows = [cells for _, cells in Dialect(name, separator, ()).rows(sample, 1)]
        except InputError:
            continue
        rows = rows[min(len(rows) // 3, 10) :]  # a title may have any shape
        share = sum(len(cells) > 1 for cells in rows) / max(len(rows), 1)
        if share > max(0.5, best[0] + 0.25) and not (separator == "," and _commas_are_decimal(rows)):
            widths = Counter(len(cells) for cells in rows if len(cells) > 1)
            best = (share, separator, max(widths, key=lambda width: (widths[width], width)))
    return Dialect(name, best[1], comments), best[2]


def _commas_are_decimal(rows: list[list[str]]) -> bool:
    """As in ``ann bo 1,5``."""
    lines = [",".join(cells).split() for cells in rows]
    return all(len(words) > 1 and all(is_number(word) for word in words if "," in word) for words in lines)
