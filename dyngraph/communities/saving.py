"""Open a saved tracker, whatever its method."""

from collections.abc import Callable
from pathlib import Path

import pyarrow as pa

from dyngraph.communities.archive_checks import refusing_malformed
from dyngraph.communities.methods import tracker_class
from dyngraph.communities.tracker import Tracker
from dyngraph.communities.tracker_archive import archive_of, restore
from dyngraph.errors import InputError
from dyngraph.io import CHECKPOINT, Archive, PathLike
from dyngraph.threads import interruptibly


def load(path: PathLike) -> Tracker:
    """The tracker that ``save`` wrote.

    Parameters
    ----------
    path
        Its file; or a service's state folder, for the tracker of the last checkpoint.

    Returns
    -------
    Tracker
        Of the class that was saved, ready for further events.

    Raises
    ------
    InputError
        If the file is damaged or newer than this version, or holds a state that no tracker could have been in.

    Examples
    --------
    >>> import tempfile, dyngraph
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     dyngraph.Tiles(ttl=20, graph=[(1, 2)]).save(f"{folder}/calls.dyngraph")
    ...     load(f"{folder}/calls.dyngraph")
    <Tiles(ttl=20): 2 nodes, 1 edges>
    """
    file = Path(path, CHECKPOINT) if Path(path, CHECKPOINT).is_file() else path
    return interruptibly(lambda: restored(Archive.read(file), str(file)))


def with_ids(tracker: Tracker, rename: Callable[[pa.Array], pa.Array]) -> Tracker:
    """A copy in which the nodes have other ids, which must be distinct and may be text where they were integers."""
    archive = archive_of(tracker)
    archive.arrays["nodes"] = nodes = rename(archive.arrays["nodes"])
    archive.header["tracker"]["textual"] = nodes.type != pa.int64()
    return restored(Archive.from_bytes(archive.to_bytes(), "the tracker"), "the tracker")


def restored(archive: Archive, name: str) -> Tracker:
    if not isinstance(archive.header, dict) or "tracker" not in archive.header:
        raise InputError(f"{name} does not hold a tracker")
    with refusing_malformed(name):
        header = archive.header["tracker"]
        tracker = tracker_class(header["method"])(**header["settings"])
        restore(tracker, archive, is_trusted=False)
    return tracker
