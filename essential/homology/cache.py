"""Work that is kept on disk, under a name made from the checksums of all that it depends on."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from dyngraph import InputError
from dyngraph.io import Archive
from essential.data.named import cache_folder

_VERSION = 1  # raise it when a change to the code would change anything that is kept


def cache_path(kind: str, *keys: object) -> Path:
    return cache_folder() / kind / hashlib.sha256(repr((_VERSION, *keys)).encode()).hexdigest()[:32]


def read_kept(path: Path) -> Archive | None:
    """None if it is absent, and also if it is damaged, since it can be made again."""
    try:
        return Archive.read(path)
    except InputError:
        return None


def kept(path: Path, make: Callable[[], Archive]) -> Archive:
    if (archive := read_kept(path)) is None:
        make().write(path)
        archive = Archive.read(path)
    return archive
