"""A run for each value of a column in Parquet files. Tasks share only the file system, so they can run anywhere."""

import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import pyarrow as pa
import pyarrow.dataset as ds

from dyngraph.cluster import spread
from dyngraph.errors import InputError, option, spelling_flags
from dyngraph.events.files import in_natural_order
from dyngraph.io import OutputFolder, write_table
from dyngraph.runs.tracking import Plan, Progress
from dyngraph.threads import n_cores

MAX_KEYS = 100_000
_NO_KEY = "__HIVE_DEFAULT_PARTITION__"


def run_by_key(plan: Plan, events: str, by: str, out: Path, scheduler: str | None, progress: Progress) -> pa.Table:
    """Write a run's folder ``by=key`` for each key. Returns a row of counts for each, which is also in keys.tsv."""
    plan.new_tracker()
    files = _parquet_files(events)
    with OutputFolder(out, "dyngraph run --by", files, plan.settings(events) | {"by": by}) as folder:
        scratch = folder.subfolder(".scratch").absolute()
        scratch.mkdir()
        groups = _by_folder(files, Path(events), by) or _by_column(files, by, scratch / "events")
        if _NO_KEY in groups:
            raise InputError(f"some events in {events} have no {by}; drop them, or give them one")
        keys = in_natural_order(groups)
        tasks = [(groups[key], f"{by}={key}", scratch) for key in keys]
        jobs = min(len(tasks), n_cores())
        with progress("Tracking", len(tasks)) as advance:
            results = spread(_track, plan, tasks, scheduler=scheduler, jobs=jobs, progress=advance)
        for key, (written, _) in zip(keys, results, strict=True):
            written.rename(folder.subfolder(f"{quote(by, safe='')}={quote(key, safe='')}"))
        table = pa.Table.from_pylist([{"key": key} | counts for key, (_, counts) in zip(keys, results, strict=True)])
        write_table(folder / "keys.tsv", table)
    return table


def _track(plan: Plan, files: list[str], name: str, scratch: Path) -> tuple[Path, dict[str, Any]]:
    if not (scratch.is_dir() and Path(files[0]).exists()):
        raise InputError("a worker cannot see the events or the output folder; both must be on a shared file system")
    attempt = Path(tempfile.mkdtemp(dir=scratch), "run")  # its own, since a worker given up for dead may still write
    try:
        with spelling_flags():  # a worker is another process
            counts, last = plan.carry_out(files, name, attempt)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    return attempt, counts | {"edges": last.n_edges, "communities": len(last.communities)}


def _parquet_files(events: str) -> list[str]:
    path = Path(events).expanduser().absolute()
    if not path.exists():
        raise InputError(f"{events}: no such file or folder")
    try:
        files = ds.dataset(path, format="parquet").files
    except pa.ArrowException as error:
        raise InputError(f"{option('by')} needs a Parquet file, or a folder of them: {error}") from None
    if not files:
        raise InputError(f"{events} holds no Parquet files")
    return in_natural_order(files)


def _by_folder(files: list[str], root: Path, by: str) -> dict[str, list[str]]:
    """Empty unless every file is under a folder named ``by=key``."""
    groups = defaultdict(list)
    for file in files:
        folders = (part.partition("=") for part in Path(file).relative_to(root.expanduser().absolute()).parent.parts)
        if (key := next((key for name, _, key in folders if unquote(name) == by), None)) is None:
            return {}
        groups[unquote(key)].append(file)
    return groups


def _by_column(files: list[str], by: str, folder: Path) -> dict[str, list[str]]:
    """Partition the events once. Were each task to filter them all, time would grow with keys times events."""
    dataset = ds.dataset(files, format="parquet")
    if by not in dataset.schema.names:
        raise InputError(f"the events have no column {by!r}, only {dataset.schema.names}")
    columns = {name: ds.field(name) for name in dataset.schema.names} | {by: ds.field(by).cast(pa.string())}
    options = {"partitioning": [by], "partitioning_flavor": "hive", "max_partitions": MAX_KEYS, "preserve_order": True}
    try:
        ds.write_dataset(dataset.scanner(columns=columns), folder, format="parquet", **options)
    except pa.ArrowException as error:
        raise InputError(f"the events cannot be partitioned by {by!r} (into {MAX_KEYS:,} at most): {error}") from None
    if not folder.exists():
        raise InputError(f"{files[0]} has no events")
    return _by_folder(_parquet_files(str(folder)), folder, by)
