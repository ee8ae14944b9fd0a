"""The ensemble's features from sequences: a protein's own, its paralogs, and its orthologs in the references."""

import numpy as np
from scipy import sparse

from essential.data.protein_data import ProteinData
from essential.data.proteome import Reference
from essential.features.blocks import Block, around
from essential.features.portable import Named, ranked
from essential.features.topology import adjacency
from essential.homology.composition import own_columns
from essential.homology.orthologs import PARALOG_SIMILARITY
from essential.homology.profiles import profiles
from essential.homology.query import Query

_FEW_REFERENCES = 8  # so few each get columns of their own


def query_of(data: ProteinData) -> Query:
    return Query(data.require_sequences().proteome, data.references)


def voting_references(data: ProteinData, with_own: bool = False) -> list[Reference]:
    """Those of other species; ``with_own`` adds any of the organism's own."""
    return data.computed(query_of).voting_references(with_own) if data.references else []


def paralog_graph(data: ProteinData) -> sparse.csr_array:
    """Similarities, by protein and protein."""
    sequences, hits = data.require_sequences(), data.computed(query_of).paralogs
    places = np.full(len(sequences.proteome), -1, np.int32)
    places[sequences.rows[data.has_sequence]] = np.flatnonzero(data.has_sequence)
    u, v = places[hits.gene], places[hits.target]
    kept = (u >= 0) & (v >= 0) & (hits.similarity >= PARALOG_SIMILARITY)
    graph = sparse.csr_array((hits.similarity[kept].astype(np.float64), (u[kept], v[kept])), shape=(len(data),) * 2)
    return sparse.csr_array(graph.maximum(graph.T))


def residue_profiles(data: ProteinData) -> np.ndarray:
    query = data.computed(query_of)
    return profiles(query.proteome, [reference.proteome for reference in voting_references(data)], query.sensitivity)


def ortholog_evidence(data: ProteinData, with_own: bool) -> list[str]:
    """For each protein, as in "essential in 31 of 40 species; nearest: E. coli murA, 71%"; or nothing."""
    if not voting_references(data, with_own):
        return [""] * len(data)
    return data.require_sequences().spread(np.array(data.computed(query_of).evidence(with_own), object), "").tolist()


def _sequence_columns(data: ProteinData) -> dict[str, np.ndarray]:
    sequences = data.require_sequences()
    columns = own_columns(sequences.proteome, data.computed(query_of).paralogs)
    return {name: sequences.spread(values) for name, values in columns.items()}


def of_sequences(data: ProteinData, seed: int) -> list[Block]:
    own = np.column_stack(list(data.computed(_sequence_columns).values()))
    columns, graph, covered = [own], data.computed(paralog_graph), data.has_sequence
    if len(data.edges):  # a paralog is likelier to stand in if it is as well connected, and has the same partners
        network = data.computed(adjacency)
        nearest, has_paralog = graph.argmax(axis=1), np.diff(graph.indptr) > 0
        shared = network.multiply(network[nearest]).sum(axis=1) / np.maximum(data.degrees, 1)
        lead = np.log1p(data.degrees[nearest]) - np.log1p(data.degrees)
        columns += [around(data, own[:, :4], covered), shared * has_paralog, lead * has_paralog]
    return [Block(covered, columns, [[graph], [graph.power(3)]])]


def of_references(data: ProteinData, seed: int) -> list[Block]:
    sequences, query = data.require_sequences(), data.computed(query_of)
    named = query.columns
    leading = [query.log_odds()] if query.can_learn else []
    leading += [named[name] for name in ("essential 0", "vote 3", "conserved 0", "kept")]
    orthologs, references = query.voters()
    columns: list[np.ndarray] = [*leading, *named.values()]
    if len(references) <= _FEW_REFERENCES:
        labels = orthologs.labels(references)
        signs = (labels == 1) * 1.0 - (labels == 0)
        columns += [orthologs.similarity, orthologs.is_reciprocal, signs, signs * orthologs.is_reciprocal]
    own = sequences.spread(np.column_stack(columns))
    return [Block(data.has_sequence, [own, around(data, own[:, : len(leading)], data.has_sequence)])]


def portable_of_sequences(data: ProteinData) -> Named:
    return ranked(data, dict(list(data.computed(_sequence_columns).items())[:4]), data.has_sequence)


def portable_of_references(data: ProteinData) -> Named:
    sequences, query = data.require_sequences(), data.computed(query_of)
    own = {"conservation": query.columns["conserved 3"]} | ({"log odds": query.log_odds()} if query.can_learn else {})
    blocks = ranked(data, {name: sequences.spread(values) for name, values in own.items()}, data.has_sequence)
    raw = Block(data.has_sequence, sequences.spread(np.column_stack(list(own.values()))))
    return [*blocks, ([f"{name}, as it is" for name in own], raw)]
