"""Betweenness and closeness against igraph, rustworkx and NetworKit. Our time includes building the graph."""

import tempfile
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np

import dyngraph as dg
from benchmarks.common import HERE, best_time, peer_python, print_header, print_row, run_json
from benchmarks.organisms import load


def main():
    python = peer_python("centrality", "igraph==1.0.0", "rustworkx==0.18.1", "networkit==11.3")
    graphs = {name: load(name)[0].edges for name in ("dip", "biogrid", "human")}
    graphs["a 70 x 70 grid"] = np.array(nx.convert_node_labels_to_integers(nx.grid_2d_graph(70, 70)).edges)
    print_header("Graph", "Centrality", "igraph s", "rustworkx s", "NetworKit s", "dyngraph s", "Ratio to the fastest")
    with tempfile.TemporaryDirectory() as folder:
        for title, edges in graphs.items():
            np.savetxt(path := Path(folder, "edges.tsv"), edges, "%d", "\t")
            for name in ("betweenness", "closeness"):
                theirs = run_json(python, HERE / "peers" / "run_centrality.py", path, name)
                ours = best_time(partial(dg.centrality, {"u": edges[:, 0], "v": edges[:, 1]}, name), 2)
                print_row(title, name, *(f"{seconds:.2f}" for seconds in (*theirs, ours)), f"{min(theirs) / ours:.1f}x")
