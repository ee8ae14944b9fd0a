"""The rules of docs/communities.md in plain Python. It shares no code with the engine."""

import itertools
import math
from fractions import Fraction

import networkx as nx
from scipy.stats import poisson

KINDS = ["birth", "split", "growth", "contraction", "merge", "death", "resurgence"]


class NaiveTiles:
    def __init__(self, ttl=None, window=None, merge_overlap=1.0, remember=None):
        self.ttl, self.window, self.merge_overlap = ttl, window, merge_overlap
        self.memory, self.n_sightings = remember and NaiveMemory(remember), 0
        self.graph, self.cores = nx.Graph(), set()
        self.published, self.last_id = {}, 0
        self.open_window, self.eventful, self.removed = None, False, {}

    def event(self, u, v, t, op=1):
        closed = self.advance(t)
        self.eventful = True
        if u != v and op == 1:
            if not self.graph.has_edge(u, v):
                self.birth(u, v)
            self.graph[u][v]["weight"] += 1
            self.n_sightings += 1
            self.graph[u][v]["seen"], self.graph[u][v]["turn"] = t, self.n_sightings
        elif self.graph.has_edge(u, v):
            self.death(u, v)
        return closed

    def late_event(self, u, v, t, op, now):
        """One from the time t that arrives now. It undoes nothing newer, and one that something newer undid is none."""
        pair = frozenset((u, v))
        if op == 1 and t < now and t < self.removed.get(pair, t):
            return []
        closed = self.advance(now)
        seen = self.graph[u][v]["seen"] if self.graph.has_edge(u, v) else t
        if op == -1:
            self.removed[pair] = max(t, self.removed.get(pair, t))
        self.event(u, u if op == -1 and t < seen else v, now, op)
        if self.graph.has_edge(u, v):
            self.graph[u][v]["seen"] = max(seen, t) if op == 1 else seen
        return closed

    def advance(self, t):
        closed = []
        if self.window is not None:
            if self.open_window is None:
                self.open_window = t // self.window
            while self.open_window < t // self.window:
                start, end = self.open_window * self.window, (self.open_window + 1) * self.window
                self.expire(lambda due, end=end: due < end)
                if self.eventful:
                    closed.append((start, end, *self.close(end)))
                self.open_window += 1
        self.expire(lambda due: due <= t)
        return closed

    def expire(self, is_due):
        """The edges die in the order in which they were last seen."""
        due = [edge for edge in self.graph.edges(data=True) if self.ttl and is_due(edge[2]["seen"] + self.ttl)]
        for u, v, _ in sorted(due, key=lambda edge: (edge[2]["seen"], edge[2]["turn"])):
            self.death(u, v)
            self.eventful = True

    def birth(self, u, v):
        self.graph.add_edge(u, v, weight=0)
        common = set(nx.common_neighbors(self.graph, u, v))
        if common:
            reached = {c for c in self.cores if {u, v} <= c or ({u, v} & c and common & c)}
            self.cores = (self.cores - reached) | {c | common | {u, v} for c in reached or [frozenset()]}
            self.absorb()

    def death(self, u, v):
        self.graph.remove_edge(u, v)
        self.graph.remove_nodes_from([node for node in (u, v) if not self.graph[node]])
        for core in [c for c in self.cores if {u, v} <= c]:
            self.cores.remove(core)
            self.cores |= set(map(frozenset, self.parts(core)))
        self.absorb()

    def parts(self, core):
        inside = nx.Graph(self.graph.subgraph(core))
        return nx.connected_components(inside.subgraph(node for node, n in nx.triangles(inside).items() if n))

    def absorb(self):
        """All cores that have enough of their nodes in a larger one merge into the largest such, until none has."""
        if self.merge_overlap == 1:
            self.cores = {c for c in self.cores if not any(c < other for other in self.cores)}
        while self.merge_overlap < 1:
            ranked, roots = sorted(self.cores, key=lambda c: (-len(c), sorted(c))), {}
            for i, core in enumerate(ranked):
                targets = (roots[c] for c in ranked[:i] if len(c & core) / len(core) >= self.merge_overlap)
                roots[core] = next(targets, core)
            if len(set(roots.values())) == len(ranked):
                return
            self.cores = {frozenset().union(*(c for c in ranked if roots[c] == root)) for root in roots.values()}

    def close(self, now=None):
        """The communities as {id: (core, periphery)}, the changes and the weighted edges."""
        old, changes = self.published, []
        ids = self.memory.recall(old, self.cores, now) if self.memory else {}
        pairs = [(i, c) for i in old for c in self.cores if 2 * len(old[i] & c) >= min(len(old[i]), len(c))]
        pairs.sort(key=lambda p: (-Fraction(len(old[p[0]] & p[1]), len(old[p[0]] | p[1])), p[0], sorted(p[1])))
        for i, core in pairs:
            if i not in ids.values() and core not in ids:
                ids[core] = i
        for core, i in ids.items():
            if i in old:
                changes += [("growth", i, None)] * bool(core - old[i]) + [("contraction", i, None)] * bool(
                    old[i] - core
                )
            else:
                changes.append(("resurgence", i, holder_of_most(core, old)))
        for core in sorted(self.cores - set(ids), key=sorted):
            self.last_id += 1
            ids[core] = self.last_id
            source = holder_of_most(core, old)
            changes.append(("split" if source else "birth", self.last_id, source))
        self.published = {i: core for core, i in ids.items()}
        for i in set(old) - set(self.published):
            target = holder_of_most(old[i], self.published)
            changes.append(("merge" if target else "death", i, target))
        if self.memory:
            self.memory.note(old, self.published, now)
        self.eventful = False
        communities = {i: (core, self.periphery(core)) for i, core in self.published.items()}
        return communities, sorted(changes, key=lambda c: (c[1], KINDS.index(c[0]))), self.edges()

    def periphery(self, core):
        return frozenset(nx.node_boundary(self.graph, core))

    def edges(self):
        return sorted((min(u, v), max(u, v), weight) for u, v, weight in self.graph.edges(data="weight"))


class NaiveMemory:
    def __init__(self, span):
        self.span, self.n_closes, self.presence, self.changed = span, 0, {}, {}

    def usual(self, i):
        return {node for node, presence in self.presence[i].items() if presence >= max(self.presence[i].values()) / 3}

    def recall(self, old, cores, now):
        free = [
            i for i in self.presence if (old[i] not in cores if i in old else now - self.changed[i][0] <= self.span)
        ]
        pairs = [(i, c, self.usual(i)) for i in free for c in cores if c not in old.values()]
        pairs = [(-Fraction(len(c & usual), len(c | usual)), i, sorted(c), c) for i, c, usual in pairs]
        ids = {}
        for minus_jaccard, i, _, core in sorted(pairs):
            if -3 * minus_jaccard >= 1 and core not in ids and i not in ids.values():
                ids[core] = i
        return ids

    def note(self, old, new, now):
        self.n_closes += 1
        for i in (i for i in {*old, *new} if old.get(i) != new.get(i)):
            then, n_closes = self.changed.get(i, (now, 0))
            before, members = self.presence.get(i, {}), new.get(i, ())
            presence = {
                node: before.get(node, 0) * 2 ** ((then - now) / self.span)
                + (self.n_closes - n_closes - 1) * (node in old.get(i, ()))
                + (node in members)
                for node in {*before, *members}
            }
            least = max(presence.values()) / 16
            self.presence[i] = {node: value for node, value in presence.items() if value >= least or node in members}
            self.changed[i] = now, self.n_closes


def naive_weights(events, now, ttl=None, half_life=None, min_weight=0):
    """Each edge's weight at a time, from the events (u, v, t, op, weight) before it."""
    lives = {}
    for u, v, t, op, weight in (event for event in events if event[0] != event[1]):
        life = lives.setdefault((min(u, v), max(u, v)), [])
        if op == -1 or (life and ttl and life[-1][0] + ttl <= t):
            life.clear()
        life += [(t, weight)] * (op == 1)
    weights = {
        pair: math.fsum(
            weight * 2 ** ((t - now) / half_life) if half_life else weight * (not ttl or now < t + ttl)
            for t, weight in life
        )
        for pair, life in lives.items()
        if life and (not ttl or now < life[-1][0] + ttl)
    }
    return {pair: weight for pair, weight in weights.items() if weight >= max(min_weight, 1e-100)}


def naive_cover(graph, homes, significance, total_level):
    """The rules of docs/overlap.md, from a networkx graph and each node's home."""
    groups = {home: {node for node in graph if homes[node] == home} for home in homes.values()}

    def belongs(node, label):
        degree, ties = graph.degree[node], len(groups[label] & set(graph[node]))
        level = int(4 * math.log2(max(sum(graph.degree[member] for member in groups[label]), 1)) + 0.5)
        chance = poisson.sf(ties - 1, degree * 2 ** ((level - total_level) / 4))
        if homes[node] == label:
            return 4 * ties >= degree or chance < max(0.01, significance)
        return ties >= 3 and chance < significance

    for _ in range(4):
        groups = {
            label: {n for n in nx.node_boundary(graph, g) | g if belongs(n, label)} for label, g in groups.items()
        }
    cores = set(map(frozenset, groups.values()))
    return {core for core in cores if len(core) > 1 and not any(core < other for other in cores)}


def holder_of_most(core, others):
    best = min(others, key=lambda i: (-len(others[i] & core), i), default=None)
    return best if best and 2 * len(others[best] & core) >= len(core) else None


def broken_invariants(graph, cores):
    broken = set()
    for core in cores:
        inside = nx.Graph(graph.subgraph(core))
        if len(inside) < len(core) or not all(nx.triangles(inside).values()):
            broken.add("a core node is in no triangle of its core")
        if not nx.is_connected(inside):
            broken.add("a core is disconnected")
    for u, v in graph.edges:
        holding = [core for core in cores if u in core and v in core]
        if any(all(z not in core for core in holding) for z in nx.common_neighbors(graph, u, v)):
            broken.add("a triangle is in no core")
    if any(a <= b for a, b in itertools.permutations(cores, 2)):
        broken.add("a core lies inside another")
    return broken


class NaiveHistory:
    """Adamic-Adar and the times since sightings, as docs/features.md defines them."""

    def __init__(self, ttl=None):
        self.ttl, self.first, self.seen = ttl or math.inf, None, {}

    def event(self, u, v, t, op=1):
        self.first = t if self.first is None else self.first
        if op == 1 and u != v:
            self.seen[frozenset((u, v))] = t
        else:
            self.seen.pop(frozenset((u, v)), None)

    def features(self, u, v, t):
        live = {pair: seen for pair, seen in self.seen.items() if t < seen + self.ttl}
        graph, unseen = nx.Graph(map(tuple, live)), 0 if self.first is None else min(t - self.first, self.ttl)
        common = set(graph[u]) & set(graph[v]) if u in graph and v in graph else ()
        return {
            "adamic_adar": sum(1 / math.log(max(graph.degree[node], 2)) for node in common),
            "time_since_pair": min((t - seen for pair, seen in live.items() if pair == {u, v}), default=unseen),
            "time_since_u": min((t - seen for pair, seen in live.items() if u in pair), default=unseen),
            "time_since_v": min((t - seen for pair, seen in live.items() if v in pair), default=unseen),
        }
