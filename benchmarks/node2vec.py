"""node2vec against its peers: time, and how well the vectors tell essential proteins or planted blocks."""

import subprocess
import tempfile
import time
from pathlib import Path

import networkx as nx
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import dyngraph as dg
from benchmarks.common import HERE, peer_python, print_header, print_row, run_json
from benchmarks.organisms import load

PEERS = {
    "fastnode2vec": ["fastnode2vec==0.0.7"],
    "pecanpy": ["pecanpy==2.0.9", "numpy<2"],
    "ensmallen": ["ensmallen==0.8.100"],
}


def cases():
    """Each has edges, dimensions, a walk length, the labelled nodes, their labels and a metric."""
    blocks = nx.planted_partition_graph(20, 200, 0.04, 0.003, seed=1)
    yield "Planted blocks", np.array(blocks.edges), 64, 20, np.arange(4000), np.arange(4000) // 200, "accuracy"
    for name, dim, length in (("biogrid", 64, 20), ("human", 128, 80)):
        data, labels = load(name)
        yield name, data.edges, dim, length, data.places(labels.proteins), labels.y, "roc_auc"


def quality(vectors, y, metric):
    model, folds = (
        make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000)),
        StratifiedKFold(shuffle=True, random_state=0),
    )
    return cross_val_score(model, vectors, y, cv=folds, scoring=metric).mean()


def run_peer(peer, path, out, *settings):
    try:
        seconds = run_json(
            peer_python(peer, *PEERS[peer]), HERE / "peers" / "run_node2vec.py", peer, path, out, *settings
        )
    except subprocess.CalledProcessError as error:
        if error.returncode > 0:  # our mistake, perhaps; a signal is the peer's
            raise
        return np.inf, None
    return seconds, np.load(out)


def main():
    dg.node2vec([(1, 2)])  # compile
    print_header("Graph", "p, q", *PEERS, "dyngraph", "Ratio to the fastest")
    with tempfile.TemporaryDirectory() as folder:
        path, out = Path(folder, "edges.tsv"), Path(folder, "vectors.npy")
        for title, edges, dim, length, labelled, y, metric in cases():
            np.savetxt(path, edges, "%d", "\t")
            for p, q in ((1, 1), (0.5, 2)):
                results = [run_peer(peer, path, out, dim, length, p, q) for peer in PEERS]
                start = time.perf_counter()
                vectors = dg.node2vec({"u": edges[:, 0], "v": edges[:, 1]}, dim, length, p=p, q=q).vectors
                results.append((time.perf_counter() - start, vectors))
                cells = (
                    "crashes" if v is None else f"{s:.2f} s, {quality(v[labelled], y, metric):.3f}" for s, v in results
                )
                ratio = min(seconds for seconds, _ in results[:-1]) / results[-1][0]
                print_row(title, f"{p}, {q}", *cells, f"{ratio:.1f}x")
