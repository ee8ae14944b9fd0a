"""The messages that sinks have not yet taken, in one SQLite file."""

import contextlib
import json
import sqlite3
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from dyngraph.errors import InputError

OUTBOX = "outbox.sqlite"
MAX_BATCH_MESSAGES, MAX_BATCH_BYTES = 1000, 512 << 10

# The file shrinks as messages go, and the rollback journal keeps no copy of an erased node.
_SET_UP = """
    PRAGMA auto_vacuum = FULL;
    PRAGMA journal_mode = TRUNCATE;
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    BEGIN;
    CREATE TABLE IF NOT EXISTS messages (number INTEGER PRIMARY KEY, sink TEXT NOT NULL, body BLOB NOT NULL);
    CREATE INDEX IF NOT EXISTS messages_by_sink ON messages (sink);
    CREATE TABLE IF NOT EXISTS record (content TEXT NOT NULL);
    COMMIT;
"""


class MessageStore:
    """For any thread. Failures to write are raised as ``OSError``, and leave it as it was.

    Attributes
    ----------
    record
        What the outbox stored with its last messages.
    counts
        How many messages wait, by sink. It is replaced, never changed.
    """

    def __init__(self, folder: Path) -> None:
        self.path, self._lock, self._is_closed = folder / OUTBOX, threading.Lock(), False
        self._database: sqlite3.Connection | None = None
        self.record: dict[str, Any] = {}
        self.counts: Counter[str] = Counter()
        if self.path.exists() and self.path.stat().st_size:
            with self._transaction() as database:
                self.counts = Counter(dict(database.execute("SELECT sink, count(*) FROM messages GROUP BY sink")))
                for (content,) in database.execute("SELECT content FROM record"):
                    self.record = json.loads(content)

    @contextlib.contextmanager
    def _transaction(self, counted: Counter[str] | None = None) -> Iterator[sqlite3.Connection]:
        """The file is made at the first write, which on a full disk can be tried again."""
        with self._lock:
            if self._is_closed:
                raise OSError(f"{self.path} is closed")
            try:
                if self._database is None:
                    with contextlib.ExitStack() as on_failure:
                        database = sqlite3.connect(self.path, check_same_thread=False)
                        on_failure.callback(database.close)
                        database.executescript(_SET_UP)
                        on_failure.pop_all()
                    self._database = database
                with self._database:
                    yield self._database
            except sqlite3.OperationalError as error:
                raise OSError(f"{self.path} cannot be written: {error}") from None
            except sqlite3.DatabaseError as error:
                raise InputError(
                    f"{self.path} is damaged: {error}", "delete it to go on without its messages"
                ) from None
            self.counts = self.counts + (counted or Counter())

    def add(self, sinks: Sequence[str], messages: Sequence[bytes], record: dict[str, Any]) -> None:
        with self._transaction(Counter(dict.fromkeys(sinks, len(messages)))) as database:
            rows = ((sink, message) for sink in sinks for message in messages)
            database.executemany("INSERT INTO messages (sink, body) VALUES (?, ?)", rows)
            database.execute("REPLACE INTO record (rowid, content) VALUES (1, ?)", (json.dumps(record),))
        self.record = record

    def oldest(self, sink: str) -> dict[int, bytes]:
        """A batch of a sink's messages, by their numbers."""
        batch: dict[int, bytes] = {}
        query, n_bytes = "SELECT number, body FROM messages WHERE sink = ? ORDER BY number LIMIT ?", 0
        with self._transaction() as database:
            with contextlib.closing(database.execute(query, (sink, MAX_BATCH_MESSAGES))) as rows:
                for number, body in rows:
                    if (n_bytes := n_bytes + len(body)) > MAX_BATCH_BYTES and batch:
                        break
                    batch[number] = body
            return batch

    def remove(self, sink: str, batch: dict[int, bytes]) -> None:
        with self._transaction(Counter({sink: -len(batch)})) as database:
            database.execute("DELETE FROM messages WHERE sink = ? AND number <= ?", (sink, max(batch)))

    def rewrite(self, change: Callable[[bytes], bytes]) -> None:
        """Change every message, and leave no trace in the file of what it, or one already sent, said."""
        if self._database is not None:
            with self._transaction() as database:
                database.create_function("changed", 1, change)
                database.execute("UPDATE messages SET body = changed(body)")
                database.commit()
                database.execute("VACUUM")

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            if self._database is not None:
                self._database.close()
