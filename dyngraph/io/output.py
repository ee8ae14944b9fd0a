"""Output that appears whole or not at all, so that a failed run leaves earlier results as they were."""

import contextlib
import hashlib
import json
import logging
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import dyngraph
from dyngraph.errors import InputError
from dyngraph.io.source import PathLike, Source

RUN_FILE = "run.json"
CHECKPOINT = "checkpoint.dyngraph"  # in a service's state folder
UNFINISHED = ".unfinished-"  # begins the names of staging folders


def _staging_area(folder: Path) -> tempfile.TemporaryDirectory[str]:
    """Inside the folder itself: only on one file system is a rename atomic."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, but a folder is needed there")
    folder.mkdir(parents=True, exist_ok=True)
    return tempfile.TemporaryDirectory(prefix=UNFINISHED, dir=folder)


def _check_target(target: Path, inputs: Iterable[PathLike]) -> None:
    if target.is_dir():
        raise InputError(f"{target} is a folder, so no file can be written there")
    if target.exists() and any(Source(path).path.resolve() == target.resolve() for path in inputs):
        raise InputError(f"{target} is an input, and would be overwritten; write somewhere else")


def sync(path: Path) -> None:
    """Wait until a file's contents, or a folder's list of names, would survive a power cut."""
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextlib.contextmanager
def whole_file(path: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
    """A path to write to, which replaces ``path`` only if the block ends well."""
    target = Path(path)
    _check_target(target, inputs)
    with _staging_area(target.parent) as staging:
        yield Path(staging, target.name)
        sync(Path(staging, target.name))
        Path(staging, target.name).replace(target)
    sync(target.parent)


def _move(source: Path, target: Path) -> None:
    """Into a folder that exists, file by file, so that whatever else it holds stays."""
    if source.is_dir() and target.is_dir():
        for file in source.iterdir():
            _move(file, target / file.name)
    else:
        source.replace(target)


def _fingerprint(path: PathLike) -> dict[str, str | None]:
    source = Source(path)
    if source.is_stdin or not source.path.is_file():  # a pipe cannot be read again
        return {"path": source.name, "sha256": None}
    with source.path.open("rb") as file:
        return {"path": source.name, "sha256": hashlib.file_digest(file, "sha256").hexdigest()}


class OutputFolder:
    """Collects a run's files, and moves them into place with a ``run.json`` once all are written.

    Examples
    --------
    >>> with tempfile.TemporaryDirectory() as out:
    ...     with OutputFolder(out, "count", inputs=[], settings={"seed": 0}) as folder:
    ...         _ = (folder / "count.txt").write_text("3")
    ...     sorted(path.name for path in Path(out).iterdir())
    ['count.txt', 'run.json']
    """

    def __init__(self, path: PathLike, command: str, inputs: Iterable[PathLike], settings: Mapping[str, Any]) -> None:
        self.path, self._inputs = Path(path), list(inputs)
        self.record: dict[str, Any] = {
            "command": command,
            "version": dyngraph.__version__,
            "started": datetime.now(UTC).isoformat(timespec="seconds"),
            "settings": dict(settings),
            "inputs": [_fingerprint(path) for path in self._inputs],
        }

    def __enter__(self) -> Self:
        self._is_new = not self.path.exists()
        self._staging = _staging_area(self.path)
        return self

    def __truediv__(self, name: str) -> Path:
        _check_target(self.path / name, self._inputs)
        return Path(self._staging.name, name)

    def subfolder(self, name: str) -> Path:
        """Where to put a folder of files. One whose name begins with a dot is scratch space, and is not kept."""
        return Path(self._staging.name, name)

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        with self._staging:
            if error_type is None:
                self._publish()
        if error_type is not None and self._is_new:
            with contextlib.suppress(OSError):
                self.path.rmdir()

    def _publish(self) -> None:
        names = self.record["outputs"] = sorted(file.name for file in Path(self._staging.name).glob("[!.]*"))
        (self / RUN_FILE).write_text(json.dumps(self.record, indent=2, default=str) + "\n", encoding="utf-8")
        for name in [*names, RUN_FILE]:
            _move(Path(self._staging.name, name), self.path / name)
        others = sorted({file.name for file in self.path.glob("[!.]*") if file.is_file()} - {*names, RUN_FILE})
        if others:
            shown = ", ".join(others[:4]) + (f" and {len(others) - 4} more" if len(others) > 4 else "")
            logging.getLogger("dyngraph").info(f"{self.path} also holds files that are not from this run: {shown}")
