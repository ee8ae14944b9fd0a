"""Features that mean the same in every organism, each with a name."""

import numpy as np
from numpy.typing import NDArray

from essential.data.protein_data import Mask, ProteinData
from essential.features.blocks import Block, Columns, around
from essential.features.descriptors import LOCAL_CENTRALITIES
from essential.features.expression import correlations, profiles
from essential.features.tables import centred_ranks
from essential.features.topology import adjacency, centrality

type Named = list[tuple[list[str], Block]]


def ranked(data: ProteinData, own: dict[str, NDArray[np.floating]], covered: Mask) -> Named:
    """The ranks of some values, and those of their means over neighbours."""
    ranks = {name: centred_ranks(np.where(covered, values, np.nan)) for name, values in own.items()}
    means = {f"{name}, of neighbours": around(data, values) for name, values in ranks.items()}
    ranks |= {name: centred_ranks(np.where(data.degrees > 0, values, np.nan)) for name, values in means.items()}
    return [(list(ranks), Block(covered, np.column_stack(list(ranks.values()))))]


def of_network(data: ProteinData) -> Named:
    return ranked(data, {name: data.computed(centrality, name) for name in LOCAL_CENTRALITIES}, data.degrees > 0)


def of_expression(data: ProteinData) -> Named:
    shared = adjacency(data, data.computed(correlations)).sum(axis=1) / np.maximum(data.degrees, 1)
    return ranked(data, {"level": data.computed(profiles).mean(axis=(1, 2)), "shared": shared}, data.has_expression)


def of_localization(data: ProteinData) -> Named:
    assert data.localization is not None
    terms = [term.upper() for term in data.localization.terms]
    return [(terms, Block(data.has_localization, 0.5 * (data.localization.scores > 0)))]


def features_by_title(data: ProteinData) -> dict[str, Columns]:
    """A column goes by its title, whatever its file is called."""
    return {name.rpartition(": ")[2].lower(): values for name, values in data.features.items()}


def of_features(data: ProteinData) -> Named:
    columns = features_by_title(data).items()
    return [part for title, values in columns for part in ranked(data, {title: values}, np.isfinite(values))]
