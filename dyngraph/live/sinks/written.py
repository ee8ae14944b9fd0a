"""How far a service's results have got. It is kept apart from them, so it still holds when they are moved away."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from dyngraph.io.output import read_record, whole_file
from dyngraph.runs.segments import WRITTEN


@dataclass(frozen=True)
class Counts:
    n_windows: int = 0
    n_before: int = 0  # the windows before the latest write, which may have been cut off
    segment: int = 0  # where that write went
    n_letters: int = 0
    n_letter_bytes: int = 0  # in the current file
    lengths: dict[str, int] = field(default_factory=dict)  # of the tables that version 0.1 wrote


class Written:
    """The counts that are on disk. Between checkpoints they are ahead of the checkpoint's own copy."""

    def __init__(self, folder: Path, counts: Counts, is_saved: bool) -> None:
        self._path, self.counts, self._is_saved = folder / WRITTEN, counts, is_saved

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        record = read_record(folder, WRITTEN)
        return cls(folder, Counts(**record), True) if record.keys() == asdict(Counts()).keys() else None

    def save(self, **changes: Any) -> None:
        """If this fails, the counts stay as they were."""
        counts = replace(self.counts, **changes)
        if counts != self.counts or not self._is_saved:
            with whole_file(self._path) as file:
                file.write_text(json.dumps(asdict(counts)) + "\n", encoding="utf-8")
        self.counts, self._is_saved = counts, True
