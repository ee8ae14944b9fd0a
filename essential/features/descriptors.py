"""The ensemble's features from the network, expression, localization and users' tables. No label is used here."""

import numpy as np
from scipy import sparse
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize

from essential.data.protein_data import ProteinData
from essential.features.blocks import Block, Columns, around, components, extremes, over_edges, sharing
from essential.features.communities import can_be_active, cores, partitions, strengths
from essential.features.expression import correlations, profiles
from essential.features.tables import own_features
from essential.features.topology import adjacency, centrality, edge_clustering, node_vectors

LOCAL_CENTRALITIES = ("dc", "nc", "lac", "lid", "mnc", "clustering")


def of_network(data: ProteinData, seed: int) -> list[Block]:
    graph, degrees, ecc = data.computed(adjacency), np.maximum(data.degrees, 1.0), data.computed(edge_clustering)
    local = np.column_stack([data.computed(centrality, name) for name in LOCAL_CENTRALITIES[1:]])
    local = np.column_stack([np.log(degrees), np.log1p(local), _log(graph @ degrees)])
    given = graph @ (1 / degrees)
    columns = [local, around(data, local), _log(given), _log(graph @ (given / degrees))]
    columns += [*extremes(sparse.csr_array(graph.multiply(np.log1p(degrees)))), *over_edges(data, ecc)]

    tight = adjacency(data, ecc**2)
    damped, step = (sparse.csr_array(graph.multiply(degrees**-power)) for power in (0.5, 1))
    walks = [[step, damped], [step, step, step], [tight, sparse.csr_array(normalize(tight, "l1"))]]
    neighbours = 1.5 * sparse.csr_array(normalize(damped))
    blocks = [Block(data.degrees > 0, columns, [[graph], [step], [tight], *walks], neighbours)]
    for layer in data.layers:
        counts = np.log1p(np.bincount(data.edges[layer].ravel(), minlength=len(data)))[:, None]
        columns = [counts, around(data, counts, covered := counts[:, 0] > 0), *over_edges(data, layer * ecc)[:2]]
        blocks.append(Block(covered, columns, [[adjacency(data, layer * 1.0)]]))
    return blocks


def _log(values: Columns) -> Columns:
    return np.log(np.where(values > 0, values, 1))


def of_node2vec(data: ProteinData, seed: int) -> list[Block]:
    vectors, connected = data.computed(node_vectors, seed), data.degrees > 0
    nearest = kneighbors_graph(normalize(vectors[connected]), min(20, connected.sum() - 1), mode="distance")
    nearest.data = np.exp(-4 * nearest.data**2)
    spread = sparse.eye_array(len(data), format="csc")[:, connected]
    return [Block(connected, [vectors], [[sparse.csr_array(spread @ nearest @ spread.T)]])]


def of_communities(data: ProteinData, seed: int) -> list[Block]:
    graph, held, leiden = data.computed(adjacency), data.computed(cores, None).matrix, data.computed(partitions)
    in_cores = [np.log1p(held.sum(axis=1)), *extremes(sparse.csr_array(held.multiply(np.log1p(held.sum(axis=0)))))]
    columns = []
    for members in leiden:
        sizes, inside = np.maximum(members @ members.sum(axis=0), 1), (graph @ members).multiply(members).sum(axis=1)
        columns += [np.log(sizes), inside / np.maximum(data.degrees, 1), members @ (members.T @ inside) / sizes**2]
    shares = data.computed(strengths)
    overlapping = sparse.csr_array(shares > 0) * 1.0
    columns += [np.log1p(overlapping.sum(axis=1)), shares.sum(axis=1), extremes(shares)[0]]
    return [
        Block(can_be_active(data), in_cores, [sharing(held, 2)]),
        Block(data.degrees > 0, columns, [sharing(members, 0.5) for members in [*leiden, overlapping]]),
    ]


def of_expression(data: ProteinData, seed: int) -> list[Block]:
    series, covered = data.computed(profiles).astype(np.float64), data.has_expression
    flat, levels = series.reshape(len(data), -1), series.mean(axis=(1, 2))
    summary = [levels, flat.max(axis=1), flat.min(axis=1), np.log(flat.std(axis=1) + 0.01)]
    summary += [series.mean(axis=1).std(axis=1) / (flat.std(axis=1) + 0.01)] * (data.dynamics.cycles > 1)
    own = np.column_stack([*summary, components(normalize(flat - levels[:, None]), 10, data.modelled)])
    together = data.computed(correlations)
    columns = [own, around(data, own, covered), *over_edges(data, together)]
    return [Block(covered, columns, [[adjacency(data, np.maximum(together, 0) ** 2)]])]


def of_localization(data: ProteinData, seed: int) -> list[Block]:
    assert data.localization is not None
    scores, covered = data.localization.scores, data.has_localization
    held = sparse.csr_array(scores > 0) * 1.0
    counts = held.sum(axis=0)
    rarity = np.log1p(covered.sum() / (1 + counts))
    weights = sparse.csr_array(normalize(scores.multiply(rarity)))
    rarest = extremes(sparse.csr_array(held.multiply(np.log1p(counts))))[1]
    own = np.column_stack([np.log1p(held.sum(axis=1)), rarest, components(weights, 32, data.modelled)])
    together = weights[data.edges[:, 0]].multiply(weights[data.edges[:, 1]]).sum(axis=1)
    columns = [own, around(data, own[:, :18], covered), *over_edges(data, together)]
    relations = [[adjacency(data, together**4)], sharing(held, 1), sharing(held, 2), [weights, weights.T.tocsr()]]
    return [Block(covered, columns, relations, sparse.hstack([0.5 * held, 1.5 * weights], "csr"))]


def of_features(data: ProteinData, seed: int) -> list[Block]:
    return [Block(covered, [ranks, around(data, ranks)]) for ranks, covered in data.computed(own_features)]
