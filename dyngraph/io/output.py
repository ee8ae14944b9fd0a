"""Output that appears whole or not at all, and never in the place of an input or of another command's output."""

import contextlib
import hashlib
import json
import logging
import os
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import dyngraph
from dyngraph.errors import InputError
from dyngraph.io.source import PathLike, Source

if sys.platform != "win32":
    import fcntl

RUN_FILE = "run.json"
CHECKPOINT = "checkpoint.dyngraph"  # in a service's state folder
UNFINISHED = ".unfinished-"  # begins the names of staging folders
SERVICE = "dyngraph serve"
_LOCK = ".lock"
_SECONDS_TO_LOCK = 60  # a staging folder with no lock is a leftover once it is this old


def _lock(descriptor: int) -> None:
    """Raises ``OSError`` if another holds it, or if the system has no such locks. A process's death frees it."""
    if sys.platform == "win32":
        raise OSError("files cannot be locked")
    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _remove_leftovers(folder: Path) -> None:
    """Delete the staging folders of processes that were killed."""
    for staging in folder.glob(f"{UNFINISHED}*"):
        with contextlib.suppress(OSError):
            if (staging / _LOCK).exists():
                with (staging / _LOCK).open("r+b") as file:
                    _lock(file.fileno())
            elif time.time() - staging.stat().st_mtime < _SECONDS_TO_LOCK:
                continue
            shutil.rmtree(staging)


@contextlib.contextmanager
def staging_area(folder: Path) -> Iterator[Path]:
    """A hidden folder for the block, inside this one: only on one file system is a rename atomic."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, but a folder is needed there")
    folder.mkdir(parents=True, exist_ok=True)
    _remove_leftovers(folder)
    with (
        tempfile.TemporaryDirectory(prefix=UNFINISHED, dir=folder, ignore_cleanup_errors=True) as staging,
        Path(staging, f"{_LOCK}ing").open("wb") as file,
    ):
        with contextlib.suppress(OSError):
            _lock(file.fileno())
        with contextlib.suppress(OSError):  # only now does it get its name, so that nobody finds it free
            Path(file.name).rename(Path(staging, _LOCK))
        yield Path(staging)


def read_record(folder: Path, name: str = RUN_FILE) -> dict[str, Any]:
    """The JSON object in a folder's file; an empty one if there is none."""
    try:
        record = json.loads((folder / name).read_bytes())
    except OSError, ValueError:
        return {}
    return record if isinstance(record, dict) else {}


def _command_of(folder: Path) -> str | None:
    return read_record(folder).get("command") or (SERVICE if (folder / CHECKPOINT).exists() else None)


def _taken(path: Path, owner: str | None = None) -> InputError:
    whose = f"belongs to '{owner}'" if owner else "is not this command's output"
    return InputError(f"{path} {whose}, and would be overwritten; write somewhere else")


def _check_unclaimed(target: Path) -> None:
    """Refuse a path that the record of a folder above it names, even if nothing is there at the moment."""
    path = target.resolve()
    for folder in path.parents:
        if command := _command_of(folder):
            record = read_record(folder)
            names = RUN_FILE, CHECKPOINT, *record.get("outputs", ()), *record.get("tables", ())
            if path.relative_to(folder).parts[0] in names:
                raise _taken(target, command)


def _check_target(target: Path, inputs: Iterable[PathLike] = ()) -> None:
    if target.is_dir():
        raise InputError(f"{target} is a folder, so no file can be written there")
    if target.exists() and any(Source(path).path.resolve() == target.resolve() for path in inputs):
        raise InputError(f"{target} is an input, and would be overwritten; write somewhere else")


def _beginning(path: Path) -> str:
    """How a file's text begins, once unpacked; or the names of its columns, with commas."""
    import pyarrow as pa
    from pyarrow import parquet

    try:
        with pa.input_stream(path) as file:
            start = file.read(256)
        if start.startswith(b"PAR1"):
            return ",".join(parquet.read_schema(path).names)
        if start.startswith(b"ARROW1"):
            return ",".join(pa.ipc.open_file(path).schema.names)
    except pa.ArrowException, OSError:
        return ""
    return start.decode(errors="replace").replace("\t", ",")


def sync(path: Path) -> None:
    """Wait until a file's contents, or a folder's list of names, would survive a power cut."""
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextlib.contextmanager
def whole_file(path: PathLike) -> Iterator[Path]:
    """A path to write to, which replaces ``path`` only if the block ends well."""
    target = Path(path)
    _check_target(target)
    with staging_area(target.parent) as staging:
        yield staging / target.name
        sync(staging / target.name)
        (staging / target.name).replace(target)
    sync(target.parent)


def check_output(path: PathLike, begins: str, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse to let a command replace anything but output of its own kind.

    Parameters
    ----------
    path
        Where the user wants it.
    begins
        A regular expression for how such output begins. A table begins with the names of its columns, with commas.
    inputs
        The files that the command reads.
    """
    target = Path(path)
    _check_target(target, inputs)
    _check_unclaimed(target)
    if target.is_file() and target.stat().st_size and not re.match(begins, _beginning(target)):
        raise _taken(target)


def output_file(path: PathLike, begins: str, inputs: Iterable[PathLike] = ()) -> AbstractContextManager[Path]:
    """``whole_file``, once ``check_output`` has passed."""
    check_output(path, begins, inputs)
    return whole_file(path)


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


def changed_inputs(record: Mapping[str, Any], directory: Path) -> list[str]:
    """The inputs in a run's record that are gone or no longer the same. Their paths are relative to ``directory``."""

    def is_same(entry: Mapping[str, str]) -> bool:
        try:
            return _fingerprint(directory / entry["path"])["sha256"] == entry["sha256"]
        except InputError:
            return False

    return [entry["path"] for entry in record["inputs"] if not is_same(entry)]


class OutputFolder:
    """Collects a run's files, and moves them into place with a ``run.json`` once all are written.

    It takes a folder of the same command's, or one that no command has, where it replaces no file.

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
        _check_unclaimed(self.path)
        self._is_new, self._owner = not self.path.exists(), _command_of(self.path)
        if self._owner not in (None, self.record["command"]):
            raise _taken(self.path, self._owner)
        self._check(RUN_FILE)
        self._cleanup = contextlib.ExitStack()
        self._staging = self._cleanup.enter_context(staging_area(self.path))
        return self

    def _check(self, name: str | Path) -> None:
        _check_target(target := self.path / name, self._inputs)
        if self._owner is None and target.exists():
            raise _taken(target)

    def __truediv__(self, name: str) -> Path:
        self._check(name)
        return self._staging / name

    def subfolder(self, name: str) -> Path:
        """Where to put a folder of files. One whose name begins with a dot is scratch space, and is not kept."""
        return self._staging / name

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        with self._cleanup:
            if error_type is None:
                self._publish()
        if error_type is not None and self._is_new:
            with contextlib.suppress(OSError):
                self.path.rmdir()

    def _publish(self) -> None:
        names = self.record["outputs"] = sorted(file.name for file in self._staging.glob("[!.]*"))
        for file in filter(Path.is_file, self._staging.glob("[!.]*/**/*")):
            self._check(file.relative_to(self._staging))
        (self / RUN_FILE).write_text(json.dumps(self.record, indent=2, default=str) + "\n", encoding="utf-8")
        for name in [*names, RUN_FILE]:
            _move(self._staging / name, self.path / name)
        others = sorted({file.name for file in self.path.glob("[!.]*") if file.is_file()} - {*names, RUN_FILE})
        if others:
            shown = ", ".join(others[:4]) + (f" and {len(others) - 4} more" if len(others) > 4 else "")
            logging.getLogger("dyngraph").info(f"{self.path} also holds files that are not from this run: {shown}")
