"""The entries since the last checkpoint, and the replies to keyed requests, in one SQLite file.

An entry and its reply are one transaction, so a retry finds both or neither. The file's lock, which the system drops
when a process dies, keeps a second process out of the whole state folder. The file's header holds the number of the
last entry, so that one which was emptied or replaced shows.
"""

import contextlib
import json
import sqlite3
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from dyngraph.errors import InputError

JOURNAL = "journal.sqlite"

# A rollback journal writes a large entry once, where a write-ahead log would write it twice.
_SET_UP = """
    PRAGMA page_size = 16384;
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA journal_mode = PERSIST;
    PRAGMA journal_size_limit = 4194304;
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA secure_delete = OFF;
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS entries (number INTEGER PRIMARY KEY, body BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, expires REAL NOT NULL, checksum INTEGER, reply TEXT);
    CREATE INDEX IF NOT EXISTS replies_by_expiry ON replies (expires);
    COMMIT;
"""


def _mark(number: int) -> int:
    """Never 0, which a new file has, and within the 31 bits that the header offers."""
    return number % (2**31 - 1) + 1


class Reply(NamedTuple):
    key: str
    expires: float
    checksum: int  # of the request's body
    content: dict[str, Any]


class Journal:
    """Failures to write are raised as ``OSError``, and leave it as it was."""

    def __init__(self, folder: Path) -> None:
        self.path, self._lock = folder / JOURNAL, threading.Lock()
        with self._errors():
            self._database = sqlite3.connect(self.path, timeout=0, check_same_thread=False)
        try:
            with self._errors():
                self._database.executescript(_SET_UP)
        except BaseException:
            self.close()
            raise

    @contextlib.contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise InputError(
                    f"{self.path.parent} is in use by another run; each needs a folder of its own"
                ) from None
            raise OSError(f"{self.path}: {error}") from None
        except sqlite3.DatabaseError as error:
            raise InputError(f"{self.path} is damaged: {error}") from None

    def append(self, number: int, body: bytes, reply: Reply | None) -> None:
        """Returns once it is on disk."""
        with self._errors(), self._database as database:
            database.execute("INSERT OR REPLACE INTO entries VALUES (?, ?)", (number, body))
            database.execute(f"PRAGMA user_version = {_mark(number)}")
            if reply is not None:
                database.execute("REPLACE INTO replies VALUES (?, ?, ?, ?)", (*reply[:3], json.dumps(reply.content)))

    def entries_after(self, number: int) -> Iterator[bytes]:
        with self._errors():
            rows = self._database.execute("SELECT * FROM entries WHERE number > ? ORDER BY number", (number,))
            for expected, (found, body) in enumerate(rows, number + 1):
                if found != expected:
                    raise InputError(f"{self.path} does not follow on from the checkpoint beside it, which is older")
                yield body

    def begin_at(self, number: int) -> None:
        """Mark a journal that has had no entry yet."""
        with self._errors():
            if not self._database.execute("PRAGMA user_version").fetchone()[0]:
                self._database.execute(f"PRAGMA user_version = {_mark(number)}")

    def check_ends_at(self, number: int) -> None:
        with self._errors():
            if self._database.execute("PRAGMA user_version").fetchone()[0] != _mark(number):
                raise InputError(
                    f"{self.path} was emptied or replaced, so events since the checkpoint beside it may be missing; "
                    "put the whole folder back from a copy, or begin a new one"
                )

    def erase(self, text: str) -> None:
        """Leave no trace of forgotten entries, nor any reason in a reply that holds this text."""
        with self._errors():
            with self._database as database:
                for key, content in database.execute("SELECT key, reply FROM replies").fetchall():
                    reply = json.loads(content)
                    for item in (item for item in reply["set_aside"] if text in item["reason"]):
                        item["reason"] = "erased"
                        database.execute("UPDATE replies SET reply = ? WHERE key = ?", (json.dumps(reply), key))
            database.executescript("PRAGMA journal_mode = TRUNCATE; VACUUM; PRAGMA journal_mode = PERSIST;")

    def reply_to(self, key: str, now: float) -> Reply | None:
        with self._errors():
            row = self._database.execute("SELECT * FROM replies WHERE key = ? AND expires > ?", (key, now)).fetchone()
        return row and Reply(*row[:3], json.loads(row[3]))  # type: ignore[call-arg]

    def forget(self, number: int, now: float) -> None:
        """Drop the entries up to a checkpoint, and expired replies. Their space is used again."""
        with self._errors(), self._database as database:
            database.execute("DELETE FROM entries WHERE number <= ?", (number,))
            database.execute("DELETE FROM replies WHERE expires <= ?", (now,))

    def close(self) -> None:
        with self._lock:
            self._database.close()
