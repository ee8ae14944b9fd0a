"""node2vec from an earlier embedding, against fresh runs, over 50 steps that each change 1% of the edges."""

import itertools
from functools import partial

import numpy as np
import pyarrow as pa
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, normalize

import dyngraph as dg
from benchmarks.common import DATA, best_time, print_header, print_row

STEPS, CHANGED, HELD_OUT = 50, 0.01, 0.1
GRAPHS = {
    "Krogan": "yeast/krogan.txt",
    "DIP": "yeast/dip.txt",
    "BioGRID": "yeast/biogrid.txt",
    "CollegeMsg": "streams/CollegeMsg.txt.gz",
    "Bitcoin OTC": "streams/soc-sign-bitcoinotc.csv.gz",
    "Digg": "streams/out.munmun_digg_reply",
    "MathOverflow": "streams/sx-mathoverflow.txt.gz",
}


def distinct_edges(path, rng):
    """A stream's edges come in the order in which its file first has them, and a network's in a random one."""
    edges = dg.read_edges(DATA / path, notes=[])
    pairs = np.sort(np.column_stack([edges["u"].to_numpy(), edges["v"].to_numpy()]))
    pairs = np.array(list(dict.fromkeys((u, v) for u, v in pairs.tolist() if u != v)))
    return pairs if path.startswith("streams") else rng.permutation(pairs)


def spans(n_edges, grows):
    """The range of the edges that each graph has. Either 1% are added, or 0.5% are added and the oldest 0.5% go."""
    if grows:
        return [(0, int(n_edges / (1 + CHANGED) ** (STEPS - step))) for step in range(STEPS + 1)]
    size = int(n_edges / (1 + STEPS * CHANGED / 2))
    return [(first, first + size) for first in np.linspace(0, n_edges - size, STEPS + 1).astype(int)]


def table(pairs):
    return pa.table({"u": pairs[:, 0], "v": pairs[:, 1]})


def questions(nodes, held_out, edges, rng):
    """Held-out edges and as many pairs that never have an edge, as places in the nodes, and which is which."""
    true = held_out[np.isin(held_out, nodes).all(axis=1)]
    known = set(map(tuple, edges.tolist()))
    drawn = np.sort(rng.choice(nodes, (2 * len(true), 2))).tolist()
    false = [(u, v) for u, v in drawn if u != v and (u, v) not in known][: len(true)]
    return nodes.searchsorted(np.vstack([true, false])), np.arange(len(true) + len(false)) < len(true)


def link_aucs(vectors, pairs, y):
    """By the cosine of a pair's vectors, and by a regression on their product, as in the node2vec paper."""
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    folds = StratifiedKFold(shuffle=True, random_state=0)
    by_regression = cross_val_score(model, vectors[pairs].prod(axis=1), y, cv=folds, scoring="roc_auc").mean()
    return np.array([roc_auc_score(y, normalize(vectors)[pairs].prod(axis=1).sum(axis=1)), by_regression])


def untouched_cosines(before, after, changed):
    nodes, old, new = np.intersect1d(before.nodes, after.nodes, return_indices=True)
    cosines = (normalize(before.vectors[old]) * normalize(after.vectors[new])).sum(axis=1)
    return cosines[~np.isin(nodes, changed)]


def measure(path, grows, seed):
    """The seconds of the last step and of a fresh run, untouched nodes' cosines at all steps, and both runs' AUCs."""
    rng = np.random.default_rng(seed)
    edges = distinct_edges(path, rng)
    is_held = rng.random(len(edges)) < HELD_OUT
    kept, cosines = edges[~is_held], []
    ranges = spans(len(kept), grows)
    embedding = dg.node2vec(table(kept[slice(*ranges[0])]), seed=seed, threads=1)
    for old, new in itertools.pairwise(ranges):
        learn, before = partial(dg.node2vec, table(kept[slice(*new)]), seed=seed, threads=1), embedding
        embedding = learn(start=before)
        cosines.append(untouched_cosines(before, embedding, np.vstack([kept[old[0] : new[0]], kept[old[1] : new[1]]])))
    seconds = best_time(partial(learn, start=before), least_seconds=1), best_time(learn, 2)
    last = slice(*np.flatnonzero(~is_held)[[new[0], new[1] - 1]])
    asked = questions(np.array(embedding.nodes), edges[last][is_held[last]], edges, rng)
    fresh = np.mean([link_aucs(learn(seed=seed + run).vectors, *asked) for run in range(3)], axis=0)
    return seconds, np.concatenate(cosines), link_aucs(embedding.vectors, *asked), fresh


def main(names=GRAPHS, seed=1):
    """The constants of the method were chosen with seed 0, on the first five graphs."""
    print_header(
        *("Graph", "Edges", "Step, ms", "Fresh, ms", "Share", "Untouched: mean cosine", "Above 0.9"),
        *("AUC by cosine: fresh, difference", "By regression"),
    )
    for name, grows in itertools.product(names, (True, False)):
        (step, whole), cosines, followed, fresh = measure(GRAPHS[name], grows, seed)
        print_row(
            *(
                name,
                "added" if grows else "replaced",
                f"{step * 1000:.0f}",
                f"{whole * 1000:.0f}",
                f"{step / whole:.1%}",
            ),
            *(f"{cosines.mean():.3f}", f"{(cosines > 0.9).mean():.3%}"),
            *(f"{auc:.3f}, {ours - auc:+.3f}" for ours, auc in zip(followed, fresh, strict=True)),
        )
