"""The kinds of input. One entry says how a kind is read, whom it covers, its features, and what its evidence is called.

The entry alone gives a kind its id matching, its guard against leaks through coverage, its ablation and its place in
a saved model.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from essential.data.protein_data import Mask, ProteinData
from essential.features import descriptors, homology, portable
from essential.features.blocks import Block, standardized
from essential.features.portable import Named
from essential.inputs import readers


class Kind(NamedTuple):
    """A kind that is worked out from the network has no option and no reader.

    Attributes
    ----------
    covered
        The proteins that each of a dataset's inputs of this kind covers, by name; empty if it has none.
    describe
        Gives the ensemble's features, from a dataset and a seed.
    option
        The argument that gives it.
    read
        Gives the tables that ``Dataset.read``'s arguments name. Each has a ``name``, ``rows`` of names, and ``notes``.
    attach
        Gives the dataset's fields, from those tables and the protein of each row.
    portable
        Gives the features that carry over to other organisms.
    evidence
        What its columns count as, and what its relations and indicators do. By default, its name.
    """

    covered: Callable[[ProteinData], list[tuple[str, Mask]]]
    describe: Callable[[ProteinData, int], list[Block]]
    option: str | None = None
    read: Callable[[Any], list[Any]] | None = None
    attach: Callable[[ProteinData, list[Any], readers.Places, Any], dict[str, Any]] = lambda *_: {}
    portable: Callable[[ProteinData], Named] = lambda data: []
    evidence: tuple[str, str] | None = None


def _if_any(name: str, covered: Mask) -> list[tuple[str, Mask]]:
    return [(name, covered)] if covered.any() else []


def _connected(data: ProteinData) -> list[tuple[str, Mask]]:
    layers = [np.isin(np.arange(len(data)), data.edges[layer]) for layer in data.layers]
    return _if_any("network", data.degrees > 0) + [(f"network {at}", held) for at, held in enumerate(layers, 1)]


def _with_values(data: ProteinData) -> list[tuple[str, Mask]]:
    return [(name.rpartition(": ")[0] or name, np.isfinite(values)) for name, values in data.features.items()]


_GRAPH = "network position", "essential neighbours"
KINDS = {
    # Sequences come first: with no network, theirs are the proteins to which all else is matched.
    "sequences": Kind(
        lambda data: _if_any("sequences", data.has_sequence),
        homology.of_sequences,
        "sequences",
        readers.read_sequences,
        readers.attach_sequences,
        homology.portable_of_sequences,
        evidence=("sequence", "paralogs"),
    ),
    "references": Kind(
        lambda data: _if_any("sequences", data.has_sequence & bool(homology.voting_references(data))),
        homology.of_references,
        "references",
        portable=homology.portable_of_references,
        evidence=("orthologs", "orthologs"),
    ),
    "network": Kind(_connected, descriptors.of_network, "ppi", portable=portable.of_network, evidence=_GRAPH),
    "node2vec": Kind(_connected, descriptors.of_node2vec, evidence=_GRAPH),
    "communities": Kind(_connected, descriptors.of_communities),
    "expression": Kind(
        lambda data: _if_any("expression", data.has_expression),
        descriptors.of_expression,
        "expression",
        readers.read_expression,
        readers.attach_expression,
        portable.of_expression,
        evidence=("expression", _GRAPH[1]),
    ),
    "localization": Kind(
        lambda data: _if_any("localization", data.has_localization),
        descriptors.of_localization,
        "localization",
        readers.read_localization,
        readers.attach_localization,
        portable.of_localization,
    ),
    "features": Kind(
        _with_values,
        descriptors.of_features,
        "features",
        readers.read_features,
        readers.attach_features,
        portable.of_features,
    ),
}


def kinds_in(data: ProteinData) -> list[str]:
    return [name for name, kind in KINDS.items() if kind.covered(data)]


def inputs_of(data: ProteinData) -> list[str]:
    """The kinds that were read, with a name for each of the user's own columns."""
    read = [name for name in kinds_in(data) if KINDS[name].option and name != "features"]
    return read + [f"features: {title}" for title in portable.features_by_title(data)]


def blocks_of(data: ProteinData, name: str, seed: int) -> list[Block]:
    """The features of a kind that the dataset has, with each block's columns as one standardized matrix."""
    blocks = (block for block in KINDS[name].describe(data, seed) if (block.covered & data.modelled).any())
    return [block._replace(columns=standardized(block.columns, block.covered & data.modelled)) for block in blocks]
