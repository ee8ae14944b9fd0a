"""The network from whatever a user has: files, a snapshot, or a series of snapshots."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

import dyngraph as dg
from dyngraph.io import CHECKPOINT
from essential.data.ids import LEAST_SHARE, key
from essential.data.network import Network, read_network


def network_of(source: Any, organism: str | None, min_score: float | None) -> tuple[Network, str]:
    """Returns it with a name. Of several files, or a series, it is the union, and each is one of its ``layers``."""
    if isinstance(source, str | os.PathLike):
        source = [source]
    elif isinstance(source, dg.Tracker):
        source = source.snapshot()
    if isinstance(source, dg.Run) or hasattr(source, "edges"):
        source = [source]
    items = list(source) if isinstance(source, Iterable) else [source]
    if len(items) == 1 and isinstance(items[0], str | os.PathLike) and Path(items[0]).is_dir():
        return _of_series(_stored(Path(items[0])), os.fspath(items[0]))
    if len(items) == 1 and isinstance(items[0], dg.Run):
        return _of_series(items[0].snapshots(), os.fspath(items[0].folder))
    if items and all(isinstance(item, str | os.PathLike) for item in items):
        return _of_files(list(map(os.fspath, items)), organism, min_score)
    if not items or not all(isinstance(item, dg.Snapshot | dg.StoredWindow) for item in items):
        raise dg.InputError(f"{source!r:.80} is not a network; give files, a snapshot, several, or a run's folder")
    return _of_series(items, "the snapshot" + "s" * (len(items) > 1))


def _stored(folder: Path) -> Iterable[Any]:
    """A service that has closed no window yet still has its present graph."""
    try:
        return dg.read_run(folder).snapshots()
    except dg.InputError:
        if not (folder / CHECKPOINT).exists():
            raise
        return [dg.load(folder).snapshot()]


def _united(parts: list[tuple[list[str], list[str]]], name: str) -> Network:
    network = Network.of_pairs([u for us, _ in parts for u in us], [v for _, vs in parts for v in vs], name)
    if len(parts) > 1:
        places, n = {key(protein): at for at, protein in enumerate(network.proteins)}, len(network.proteins)
        pairs = (np.sort([[places.get(key(node), -n) for node in end] for end in part], axis=0) for part in parts)
        network.layers, network.notes = [np.isin(network.edges @ [n, 1], pair.T @ [n, 1]) for pair in pairs], []
    return network


def as_pairs(snapshot: Any) -> tuple[list[str], list[str]]:
    edges = snapshot.edges()
    u, v = (edges[end].cast(pa.large_string()).to_pylist() for end in "uv")
    return u, v


def _of_series(snapshots: Iterable[Any], name: str) -> tuple[Network, str]:
    network = _united(list(map(as_pairs, snapshots)), name)
    network.is_series = bool(network.layers)
    return network, name


def _of_files(paths: list[str], organism: str | None, min_score: float | None) -> tuple[Network, str]:
    networks = [read_network(path, organism=organism, min_score=min_score) for path in paths]
    if len(networks) == 1:
        return networks[0], paths[0]
    first = set(map(key, networks[0].proteins))
    for path, other in zip(paths[1:], networks[1:], strict=True):
        if len(first & set(map(key, other.proteins))) < LEAST_SHARE * min(len(first), len(other.proteins)):
            raise dg.InputError(
                f"{paths[0]} has ids such as {networks[0].proteins[:3]}, and {path} such as {other.proteins[:3]}; "
                "networks that are used together need the same kind"
            )
    ends = (np.array(network.proteins, object)[network.edges.T] for network in networks)
    name = " and ".join(Path(path).name for path in paths)
    united = _united([(u.tolist(), v.tolist()) for u, v in ends], name)
    united.aliases = [row for network in networks for row in network.aliases]
    united.notes = [note for network in networks for note in network.notes]
    return united, name
