"""Features in bulk against the river loop, and link prediction with them against EdgeBank."""

import time

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import average_precision_score, roc_auc_score

import dyngraph as dg
from benchmarks.common import DATA, best_time, print_header, print_row
from benchmarks.engine import STREAMS

FILES = [
    "CollegeMsg.txt.gz",
    "sx-mathoverflow.txt.gz",
    "out.munmun_digg_reply",
    "soc-sign-bitcoinotc.csv.gz",
    "primaryschool.csv.gz",
    "HighSchool2013_proximity_net.csv.gz",
]
TIMED_EVENTS = {dg.Tiles: None, dg.Leiden: 20_000, dg.Overlap: 20_000}  # from the start of each stream, or all
TRAINING_SHARE = 0.85
NEW = ["adamic_adar", "time_since_pair", "time_since_u", "time_since_v"]
OF_COMMUNITIES = ["min_cores", "max_cores", "both_core", "one_core", "both_periphery"]
KINDS = ["random", "historical"]


def streams():
    for file, ttl, window in STREAMS:
        if file in FILES:
            yield file, dg.read_events(DATA / "streams" / file).to_arrow().select(["u", "v", "t"]), ttl, window


def river_loop(tracker, samples):
    features, rows = dg.CommunityFeatures(tracker), []
    for sample in samples:
        rows.append(features.transform_one(sample))
        features.learn_one(sample)
    return rows


def speeds(method, events, options):
    """Events a second in the loop and in bulk, which must give the same rows."""
    table, samples = method(**options).features(events), events.to_pylist()
    river_loop(method(**options), samples[:500])  # loads its kernels
    start = time.perf_counter()
    rows = river_loop(method(**options), samples)
    loop = time.perf_counter() - start
    assert rows == table.select(list(rows[0])).to_pylist()
    return len(events) / loop, len(events) / best_time(lambda: method(**options).features(events), least_seconds=1)


def print_speeds(methods=TIMED_EVENTS):
    print_header("Stream", "Method", "Events", "River loop, events/s", "Bulk, events/s", "Ratio")
    for method in methods:
        for file, events, ttl, window in streams():
            events = events[: TIMED_EVENTS[method]]
            loop, bulk = speeds(method, events, {"ttl": ttl, "window": window})
            print_row(file, method.__name__, f"{len(events):,}", f"{loop:,.0f}", f"{bulk:,.0f}", f"{bulk / loop:.1f}")


def candidates(events, rng):
    """Rows of nodes ``u`` and ``v``, for each event: itself, a random negative and a historical one. Also the times.

    The random one keeps the source, and takes any node that has been a destination. The historical one is any pair
    that has interacted. Both draw only on events up to their own.
    """
    nodes = pc.unique(pa.chunked_array(events["u"].chunks + events["v"].chunks))
    u, v = (pc.index_in(events[end], nodes).to_numpy().astype(np.int64) for end in "uv")
    t, u, v = (column[u != v] for column in (events["t"].to_numpy(), u, v))

    def earlier(keys):
        firsts = np.sort(np.unique(keys, return_index=True)[1])
        return firsts[rng.integers(firsts.searchsorted(np.arange(len(keys)), side="right"))]

    other, old = earlier(v), earlier(pair_keys(u, v))
    return np.column_stack([u, u, u[old]]), np.column_stack([v, v[other], v[old]]), t


def pair_keys(u, v):
    return np.minimum(u, v) << 32 | np.maximum(u, v)


def ages_in_memory(keys, t):
    """All that EdgeBank needs: how long ago each pair last interacted, as of just before the row's event."""
    seen, ages = {}, []
    for row, now in zip(keys.tolist(), t.tolist(), strict=True):
        ages.append([now - seen.get(key, -np.inf) for key in row])
        seen[row[0]] = now
    return np.array(ages)


def link_scores(events, ttl):
    """By predictor, the AUC and AP for each kind of negative. Nothing is tuned."""
    u, v, t = candidates(events, np.random.default_rng(0))
    keys = pair_keys(u, v)
    happened = set(zip(keys[:, 0].tolist(), t.tolist(), strict=True))
    is_false = np.array(
        [[(key, now) not in happened for key in row] for row, now in zip(keys.tolist(), t.tolist(), strict=True)]
    )
    is_usable = is_false & (u != v) | [True, False, False]
    labels = np.broadcast_to([1, 0, 0], u.shape)

    table = dg.Tiles(ttl=ttl).features(
        {"u": u[:, 0], "v": v[:, 0], "t": t}, {"u": u[:, 1:].ravel(), "v": v[:, 1:].ravel()}
    )
    names = table.column_names[4:]
    values = np.column_stack([table[name].to_numpy() for name in names]).astype(np.float32)
    values = np.concatenate([values[: len(t), None], values[len(t) :].reshape(len(t), 2, -1)], axis=1)

    split = t.searchsorted(t[int(TRAINING_SHARE * len(t))])  # events of one time stay on one side
    ages = ages_in_memory(keys, t)[split:]
    # EdgeBank's window is as long as the last stretch of training that has as many events as the test.
    window = t[split] - t[2 * split - len(t)]
    scores = {"EdgeBank, unlimited": ages < np.inf, "EdgeBank, window": ages <= window}
    scores["`time_since_pair` alone"] = -values[split:, :, names.index("time_since_pair")]
    for label, left_out in {
        "No times or Adamic-Adar": NEW,
        "No communities": OF_COMMUNITIES,
        "All features": [],
    }.items():
        chosen = values[:, :, [name not in left_out for name in names]]
        model = HistGradientBoostingClassifier(early_stopping=False, random_state=0)
        model.fit(chosen[:split][is_usable[:split]], labels[:split][is_usable[:split]])
        scores[label] = model.predict_proba(chosen[split:].reshape(-1, chosen.shape[2]))[:, 1].reshape(-1, 3)

    def measured(score, kind):
        pairs = score[is_usable[split:, kind]][:, [0, kind]].astype(float)
        truth = np.tile([1, 0], len(pairs))
        return f"{roc_auc_score(truth, pairs.ravel()):.3f} / {average_precision_score(truth, pairs.ravel()):.3f}"

    return {label: [measured(score, kind) for kind in (1, 2)] for label, score in scores.items()}


def print_accuracy():
    found = {file: link_scores(events, ttl) for file, events, ttl, _ in streams()}
    for at, kind in enumerate(KINDS):
        print_header(f"AUC / AP, {kind} negatives", *found[FILES[0]])
        for file, scores in found.items():
            print_row(file, *(both[at] for both in scores.values()))


def main():
    print_speeds()
    print_accuracy()
