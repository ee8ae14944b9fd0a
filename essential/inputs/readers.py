"""How each kind of input gets from ``Dataset.read``'s arguments into a dataset's fields."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import dyngraph as dg
from dyngraph.errors import option
from essential.data.fasta import Records, read_fasta
from essential.data.ids import key
from essential.data.localization import Annotations, Ontology, by_protein, read_annotations
from essential.data.measurements import (
    Measurements,
    mean_by_protein,
    mean_of_replicates,
    probes_to_genes,
    read_measurements,
)
from essential.data.protein_data import ProteinData
from essential.data.sources import each_source
from essential.homology.diamond import find_diamond
from essential.homology.references import read_references

type Places = list[NDArray[np.int64]]  # for each table, the protein of each row


def read_sequences(given: Any) -> list[Records]:
    return [] if given.sequences is None else [read_fasta(given.sequences)]


def attach_sequences(data: ProteinData, tables: list[Records], places: Places, given: Any) -> dict[str, Any]:
    find_diamond()  # so that its absence shows before any long work
    references = read_references(given.references)
    fields = {"sequences": tables[0].by_protein(places[0], len(data)), "references": references}
    labelled = sum(reference.is_labelled for reference in references)
    return fields | {
        "notes": [*data.notes, *[f"References: {len(references)}, {labelled} with labels"] * bool(references)]
    }


def read_expression(given: Any) -> list[Measurements]:
    if given.expression is None:
        return []
    series = read_measurements(given.expression, "the expression", given.expression_columns, are_samples=True)
    if given.probes:
        probes_to_genes(series, given.probes)
    if given.unordered and (given.cycles != 1 or given.static_first or given.observe_every != 1):
        raise dg.InputError(f"with {option('unordered', True)}, the samples have no cycles, steps or windows")
    series.values = mean_of_replicates(series, given.replicates)
    taken = "unrelated samples" if given.unordered else f"{given.cycles} cycle(s) in time order"
    series.notes.append(f"{series.name}: {series.values.shape[1]} columns, taken as {taken}")
    if not given.unordered and given.cycles == 1:
        series.notes[-1] += f"; if they are unrelated samples, give {option('unordered', True)}"
    return [series]


def attach_expression(data: ProteinData, tables: list[Measurements], places: Places, given: Any) -> dict[str, Any]:
    (series,), (found,), rule = tables, places, data.dynamics
    levels = mean_by_protein(found, series.values, len(data))
    if given.unordered:  # sorted by their values, so that no result depends on their order in the file
        return {"expression": levels[:, np.lexsort(np.nan_to_num(levels[:200]))]}
    if data.events is not None or not len(data.edges):
        return {"expression": levels}
    # Rows that match no protein stay, so that the scale is that of the whole experiment.
    genes = [
        str(data.proteins[at]) if at >= 0 else "\0" + key("".join(row.official[:1]))
        for at, row in zip(found, series.rows, strict=True)
    ]
    events = dg.expression_events(
        data.edge_table(), (genes, series.values), rule.cycles, rule.scale, k=rule.k, static_first=rule.static_first
    )
    return {"expression": levels, "events": events}


def read_localization(given: Any) -> list[Annotations]:
    return [] if given.localization is None else [read_annotations(given.localization)]


def attach_localization(data: ProteinData, tables: list[Annotations], places: Places, given: Any) -> dict[str, Any]:
    ontology = Ontology(given.ontology) if given.ontology else None
    return {"localization": by_protein(tables[0], places[0], len(data), ontology)}


def read_features(given: Any) -> list[Measurements]:
    sources = each_source(given.features)
    return [
        read_measurements(source, "the features" if len(sources) == 1 else f"features {number}")
        for number, source in enumerate(sources, 1)
    ]


def attach_features(data: ProteinData, tables: list[Measurements], places: Places, given: Any) -> dict[str, Any]:
    columns: dict[str, NDArray[np.float64]] = {}
    for table, found in zip(tables, places, strict=True):
        values = mean_by_protein(found, table.values, len(data))
        columns |= {f"{table.name}: {title}": values[:, at] for at, title in enumerate(table.columns)}
    return {"features": columns}
