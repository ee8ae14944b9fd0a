"""The file of dead letters. After a crash the journal gives them again, and those already written are passed over."""

import contextlib
import json
import os
import re
from pathlib import Path
from typing import Any

from dyngraph.io.output import staging_area, sync
from dyngraph.live.sinks.written import Written

DEAD_LETTERS = "dead-letters.jsonl"
_N_LATEST, _TAIL_BYTES, _SHOWN_CHARACTERS = 50, 1 << 20, 200


class DeadLetters:
    def __init__(self, folder: Path, written: Written, n_letters: int) -> None:
        self.path, self._written, self.n_letters = folder / DEAD_LETTERS, written, n_letters
        self.unwritten: list[bytes] = []

    def add(self, letters: list[dict[str, Any]]) -> None:
        n_repeated = max(0, self._written.counts.n_letters - self.n_letters)
        self.unwritten += [json.dumps(letter).encode() + b"\n" for letter in letters[n_repeated:]]
        self.n_letters += len(letters)

    def write(self) -> None:
        """Bytes beyond the count are from a write that was cut off. The same bytes go to the same place."""
        if not self.unwritten:
            return
        with os.fdopen(os.open(self.path, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
            if (size := file.seek(0, os.SEEK_END)) < self._written.counts.n_letter_bytes:  # it was moved or emptied
                self._written.save(n_letter_bytes=size)
            file.seek(self._written.counts.n_letter_bytes)
            file.writelines(self.unwritten)
            file.flush()
            os.fsync(file.fileno())
            self._written.save(n_letters=self.n_letters, n_letter_bytes=file.tell())
        self.unwritten = []

    @property
    def is_ahead(self) -> bool:
        """Whether the file has had more letters than were given."""
        counts, size = self._written.counts, self.path.stat().st_size if self.path.exists() else 0
        return counts.n_letters > self.n_letters or size > counts.n_letter_bytes + sum(map(len, self.unwritten))


def latest_letters(folder: Path) -> list[dict[str, Any]]:
    """Those in the end of the file, the newest first."""
    letters = []
    with contextlib.suppress(FileNotFoundError), (folder / DEAD_LETTERS).open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
        for line in file.readlines()[: -_N_LATEST - 1 : -1]:
            with contextlib.suppress(ValueError):  # the first and the last line may be cut short
                letter = json.loads(line)
                is_long = len(letter["message"]) > _SHOWN_CHARACTERS
                letters.append(letter | {"message": letter["message"][:_SHOWN_CHARACTERS] + "…" * is_long})
    return letters


def erase_letters(path: Path, node: object, folder: Path) -> None:
    """Delete the letters that have this id as a word of their message, or in quotes in their reason."""
    text = str(node)
    spellings = {text, text.replace('"', '""'), *(json.dumps(text, ensure_ascii=a)[1:-1] for a in (True, False))}
    word = re.compile(rf"(?<![\w-])(?<!\w[.@])(?:{'|'.join(map(re.escape, spellings))})(?![-.@]?\w)")
    with staging_area(folder) as staging:
        with path.open("rb") as lines, (staging / path.name).open("wb") as kept:
            for line in lines:
                try:
                    letter = json.loads(line)
                except ValueError:  # a line that somebody cut short
                    letter = {"message": line.decode(errors="replace"), "reason": ""}
                if not (word.search(letter["message"]) or repr(text) in letter["reason"]):
                    kept.write(line)
        sync(staging / path.name)
        (staging / path.name).replace(path)
    sync(path.parent)
