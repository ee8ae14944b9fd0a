"""The rules of docs/communities.md in plain Python. It shares no code with the engine."""

import itertools
from fractions import Fraction

import networkx as nx

KINDS = ["birth", "split", "growth", "contraction", "merge", "death"]


class NaiveTiles:
    def __init__(self, ttl=None, window=None, merge_overlap=1.0):
        self.ttl, self.window, self.merge_overlap = ttl, window, merge_overlap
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
            self.graph[u][v]["seen"] = t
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
                    closed.append((start, end, *self.close()))
                self.open_window += 1
        self.expire(lambda due: due <= t)
        return closed

    def expire(self, is_due):
        for u, v, seen in list(self.graph.edges(data="seen")) if self.ttl else []:
            if is_due(seen + self.ttl):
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
        self.cores = {c for c in self.cores if not any(c < other for other in self.cores)}

    def merge_overlapping(self):
        cores = list(self.cores)
        while True:
            cores.sort(key=lambda c: (len(c), sorted(c)))
            for i, small in enumerate(cores):
                others = cores[:i] + cores[i + 1 :]
                targets = [
                    c for c in others if len(c) >= len(small) and len(c & small) / len(small) >= self.merge_overlap
                ]
                if targets:
                    target = min(targets, key=lambda c: (-len(c), sorted(c)))
                    others.remove(target)
                    cores = [*others, target | small]
                    break
            else:
                self.cores = set(cores)
                return

    def close(self):
        """The communities as {id: (core, periphery)}, the changes and the weighted edges."""
        self.merge_overlapping()
        old, ids, changes = self.published, {}, []
        pairs = [(i, c) for i in old for c in self.cores if 2 * len(old[i] & c) >= min(len(old[i]), len(c))]
        pairs.sort(key=lambda p: (-Fraction(len(old[p[0]] & p[1]), len(old[p[0]] | p[1])), p[0], sorted(p[1])))
        for i, core in pairs:
            if i not in ids.values() and core not in ids:
                ids[core] = i
                changes += [("growth", i, None)] * bool(core - old[i]) + [("contraction", i, None)] * bool(
                    old[i] - core
                )
        for core in sorted(self.cores - set(ids), key=sorted):
            self.last_id += 1
            ids[core] = self.last_id
            source = holder_of_most(core, old)
            changes.append(("split" if source else "birth", self.last_id, source))
        self.published = {i: core for core, i in ids.items()}
        for i in set(old) - set(self.published):
            target = holder_of_most(old[i], self.published)
            changes.append(("merge" if target else "death", i, target))
        self.eventful = False
        communities = {i: (core, self.periphery(core)) for i, core in self.published.items()}
        return communities, sorted(changes, key=lambda c: (c[1], KINDS.index(c[0]))), self.edges()

    def periphery(self, core):
        return frozenset(nx.node_boundary(self.graph, core))

    def edges(self):
        return sorted((min(u, v), max(u, v), weight) for u, v, weight in self.graph.edges(data="weight"))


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
