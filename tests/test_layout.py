"""Imports point one way. Those inside functions count too."""

import ast
from pathlib import Path

import networkx as nx

ROOT = Path(__file__).parent.parent
LAYERS = ["jit", "io", "graph", "events", "communities", "analysis", "runs", "report", "live", "cli"]


def imports():
    """The two packages' own ``__init__`` are left out, since they load their names only when those are used."""
    paths = [path.relative_to(ROOT) for package in ("dyngraph", "essential") for path in (ROOT / package).rglob("*.py")]
    files = {".".join(path.with_suffix("").parts).removesuffix(".__init__"): ROOT / path for path in paths}
    graph = nx.DiGraph()
    for name, path in files.items():
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                graph.add_edges_from((name, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                members = (f"{node.module}.{alias.name}" for alias in node.names)
                graph.add_edges_from((name, member if member in files else node.module) for member in members)
    return graph.subgraph(set(files) - {"dyngraph", "essential"})


def test_there_is_no_circle():
    graph = imports()
    assert graph.number_of_edges() > 300
    assert next(nx.simple_cycles(graph), None) is None


def test_no_layer_imports_a_higher_one():
    def rank(module):
        package, folder = module.split(".")[:2]
        return len(LAYERS) if package == "essential" else LAYERS.index(folder) if folder in LAYERS else None

    pairs = [(low, high) for low, high in imports().edges if None not in (rank(low), rank(high))]
    assert [(low, high) for low, high in pairs if rank(low) < rank(high)] == []
