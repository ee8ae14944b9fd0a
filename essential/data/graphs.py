"""The network from whatever a user has: files, graphs and tables, a snapshot, or a series of snapshots."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

import dyngraph as dg
from dyngraph.io import CHECKPOINT
from essential.data.ids import key
from essential.data.matcher import LEAST_SHARE
from essential.data.network import Network, read_network
from essential.data.sources import each_source, is_path
from essential.data.whole_windows import WholeWindow


def network_of(source: Any, organism: str | None, min_score: float | None) -> tuple[Network, str]:
    """Returns it with a name. Of several files, or a series, it is the union, and each is one of its ``layers``."""
    if isinstance(source, dg.Tracker):
        source = source.snapshot()
    if isinstance(source, dg.Run):
        return _of_series(source.snapshots(), os.fspath(source.folder or "the run"))
    source = list(source) if isinstance(source, Iterator) else source
    items = source if isinstance(source, list | tuple) else [source]
    if items and all(isinstance(item, dg.Snapshot | WholeWindow) for item in items):
        return _of_series(items, "the snapshot" + "s" * (len(items) > 1))
    if not items:
        raise dg.InputError("the network is empty; give files, a graph, an edge table, snapshots, or a run's folder")
    if len(items) == 1 and is_path(items[0]) and Path(items[0]).is_dir():
        return _of_series(_stored(Path(items[0])), os.fspath(items[0]))
    if all(isinstance(item, list) and len(item) == 2 for item in items):
        source = list(map(tuple, items))
    return _of_several(items if all(map(is_path, items)) else each_source(source), organism, min_score)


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


def _of_several(sources: Sequence[Any], organism: str | None, min_score: float | None) -> tuple[Network, str]:
    networks = [read_network(source, organism=organism, min_score=min_score) for source in sources]
    paths = [os.fspath(source) if is_path(source) else f"network {at}" for at, source in enumerate(sources, 1)]
    if len(networks) == 1:
        return networks[0], paths[0] if is_path(sources[0]) else "the network"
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
