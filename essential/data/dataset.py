"""One organism's inputs, matched to its network. A dataset holds no labels."""

import logging
import os
import warnings
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

import dyngraph as dg
from dyngraph.errors import option
from dyngraph.io import PathLike
from essential.data.aliases import read_aliases
from essential.data.graphs import as_pairs, network_of
from essential.data.ids import Coverage, Matcher, Names, key
from essential.data.label_files import read_label_file
from essential.data.localization import Localization, Ontology, by_protein, read_annotations
from essential.data.measurements import Measurements, probes_to_genes, read_measurements

Value = TypeVar("Value")
Paths = PathLike | Sequence[PathLike]


@dataclass(frozen=True)
class Dynamics:
    """How expression becomes a dynamic network, and how often that is observed. See ``dg.expression_events``."""

    cycles: int = 1
    scale: Literal["auto"] | None = "auto"
    k: float = 3.0
    static_first: bool = False
    observe_every: int = 1


@dataclass(eq=False, repr=False)
class Dataset:
    """A network, and what else is known of its proteins. Make one with ``Dataset.read``.

    Attributes
    ----------
    proteins
        Sorted ids. Every matrix here has a row for each.
    edges
        Pairs of places in ``proteins``.
    expression
        Cycles end to end, with NaN where a value is missing; or None.
    events
        The dynamic network, from a series of snapshots or else from expression; or None.
    features
        Further columns by name, with NaN where a value is missing.
    layers
        If several networks were given, which of the edges each has.
    coverage, notes
        How each input fits the network, and what was left out.
    """

    name: str
    proteins: NDArray[np.str_]
    edges: NDArray[np.int64]
    matcher: Matcher
    organism: str | None = None
    dynamics: Dynamics = field(default_factory=Dynamics)
    expression: NDArray[np.float64] | None = None
    events: dg.StepEvents | None = None
    localization: Localization | None = None
    features: dict[str, NDArray[np.float64]] = field(default_factory=dict)
    layers: list[NDArray[np.bool_]] = field(default_factory=list)
    coverage: list[Coverage] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    _computed: dict[Hashable, Any] = field(default_factory=dict, init=False)

    @classmethod
    def read(
        cls,
        ppi: Any,
        expression: PathLike | None = None,
        localization: PathLike | None = None,
        cycles: int = 1,
        *,
        features: Paths = (),
        aliases: Paths = (),
        label_aliases: Paths = (),
        organism: str | None = None,
        min_score: float | None = None,
        probes: PathLike | None = None,
        expression_columns: str | Sequence[str | int] | None = None,
        replicates: int = 1,
        ontology: PathLike | None = None,
        scale: Literal["auto"] | None = "auto",
        k: float = 3.0,
        static_first: bool = False,
        observe_every: int = 1,
        name: str | None = None,
    ) -> "Dataset":
        """Read the files, and match their ids to the network's. docs/biology-files.md describes the formats.

        Parameters
        ----------
        ppi
            A network's file, or several. Or a ``dyngraph`` snapshot; or a series of them, which is then the dynamic
            network: a list, a tracker's ``run``, or the folder of ``dyngraph run`` or ``serve``.
            The network is their union.
        features
            Tables of numbers by protein.
        aliases
            Tables in which a row has several names for one protein.
        label_aliases
            Label files whose id columns are to serve as aliases. Only those that have both classes do.
        organism
            A name or NCBI taxonomy id, for files with several species.
        min_score
            The cut-off for a STRING network; by default 400.
        probes
            A GEO platform table or a probe map, for expression by probe.
        expression_columns
            The columns to take, in time order: names, or numbers and ranges such as ``"1-12,25-36"``.
        replicates
            Average each run of this many adjacent columns.
        ontology
            An OBO file. Each localization term then implies the broader ones.
        cycles, scale, k, static_first
            As for ``dg.expression_events``.
        observe_every
            The number of steps in an observation window.
        """
        for dependent, value, needed, given in (
            ("probes", probes, "expression", expression),
            ("ontology", ontology, "localization", localization),
        ):
            if value is not None and given is None:
                raise dg.InputError(f"{option(dependent)} was given, but no {option(needed)} for it to apply to")
        if observe_every < 1:
            raise dg.InputError(
                f"{option('observe_every', observe_every)} is not possible: a window has at least 1 step"
            )
        network, source = network_of(ppi, organism, min_score)
        annotations = None if localization is None else read_annotations(localization)
        series = None if expression is None else read_measurements(expression, expression_columns)
        if series and probes:
            probes_to_genes(series, probes)
        tables = [read_measurements(path) for path in _listed(features)]

        alias_files = [network.aliases, *map(read_aliases, _listed(aliases))]
        alias_files += [read_label_file(path, organism).aliases for path in _listed(label_aliases)]
        matcher = Matcher(network.proteins, alias_files)

        dynamics = Dynamics(cycles, scale, k, static_first, observe_every)
        data = cls(name or source, np.array(network.proteins), network.edges, matcher, organism, dynamics)
        data.notes = [f"{source}: {len(data):,} proteins, {len(data.edges):,} interactions", *network.notes]
        if network.is_series:
            data.events = dg.graph_events([data.edge_table().filter(layer) for layer in network.layers])
        else:
            data.layers = network.layers
        if series:
            data._add_expression(replace(series, values=_mean_of_replicates(series, replicates)))
        if annotations:
            places = data._match(annotations.rows, annotations.name, annotations.notes)
            data.localization = by_protein(annotations, places, len(data), Ontology(ontology) if ontology else None)
        for table in tables:
            values = _mean_by_protein(data._match(table.rows, table.name, table.notes), table.values, len(data))
            data.features |= {f"{table.name}: {column}": values[:, at] for at, column in enumerate(table.columns)}
        for line in (*data.notes, *data.coverage):
            logging.getLogger("dyngraph").info(line)
        return data

    def _match(self, rows: list[Names], name: str, notes: list[str], hint: str = "") -> NDArray[np.int64]:
        places, coverage = self.matcher.match(rows, name, hint)
        self.coverage.append(coverage)
        self.notes += notes
        return places

    def _add_expression(self, series: Measurements) -> None:
        hint = f"Its rows are probes; add {option('probes')} with the platform's table" * series.is_by_probe
        places = self._match(series.rows, series.name, series.notes, hint)
        self.expression = _mean_by_protein(places, series.values, len(self))
        if self.events is not None:
            return
        # Genes outside the network stay, so that the scale is that of the whole experiment.
        genes = [
            str(self.proteins[at]) if at >= 0 else "\0" + key("".join(row.official[:1]))
            for at, row in zip(places, series.rows, strict=True)
        ]
        rule = self.dynamics
        self.notes.append(f"{series.name}: {series.values.shape[1]} columns, taken as {rule.cycles} cycle(s)")
        self.events = dg.expression_events(
            self.edge_table(), (genes, series.values), rule.cycles, rule.scale, k=rule.k, static_first=rule.static_first
        )

    def on(self, snapshot: Any) -> "Dataset":
        """A snapshot's graph, with what this dataset knows of its proteins, all of which must be here."""
        pairs = np.sort([self.places(end) for end in as_pairs(snapshot)], axis=0).T
        kept, edges = np.unique(np.unique(pairs[pairs[:, 0] != pairs[:, 1]], axis=0), return_inverse=True)
        part = replace(self, proteins=self.proteins[kept], edges=edges.reshape(-1, 2), events=None, layers=[])
        part.matcher, part.features = self.matcher.among(kept), {name: row[kept] for name, row in self.features.items()}
        if self.expression is not None:
            part.expression = self.expression[kept] if np.isfinite(self.expression[kept]).any() else None
        if self.localization is not None:
            scores = self.localization.scores[kept]
            used = np.unique(scores.indices)
            terms = [self.localization.terms[at] for at in used]
            part.localization = replace(self.localization, terms=terms, scores=scores[:, used]) if terms else None
        return part

    def require_expression(self) -> NDArray[np.float64]:
        if self.expression is None:
            raise dg.InputError(f"this model needs expression itself; read the data with {option('expression')}")
        return self.expression

    def edge_table(self) -> pa.Table:
        """The network, as columns ``u`` and ``v`` of protein ids."""
        ids = pa.array(self.proteins.tolist(), pa.large_string())
        return pa.table({"u": ids.take(self.edges[:, 0]), "v": ids.take(self.edges[:, 1])})

    def places(self, proteins: ArrayLike) -> NDArray[np.int64]:
        """The rows of some proteins, given by id or alias."""
        return self.matcher.places(proteins)

    def computed(self, function: Callable[..., Value], *arguments: Hashable) -> Value:
        """``function(self, *arguments)``, worked out once and then shared by every model on this dataset."""
        if (function, arguments) not in self._computed:
            self._computed[function, arguments] = function(self, *arguments)
        return self._computed[function, arguments]

    def __deepcopy__(self, memo: object) -> "Dataset":
        return self  # scikit-learn's clone copies a model's parameters, but clones are to share the features

    def __len__(self) -> int:
        return len(self.proteins)

    def __repr__(self) -> str:
        parts = [f"{len(self):,} proteins", f"{len(self.edges):,} interactions"]
        parts += [f"{self.expression.shape[1]} expression columns"] if self.expression is not None else []
        parts += [f"{len(self.localization.terms):,} localization terms"] if self.localization else []
        parts += [f"{len(self.features)} features"] if self.features else []
        return f"<Dataset {self.name}: {', '.join(parts)}>"


def _listed(paths: Paths) -> Sequence[PathLike]:
    return [paths] if isinstance(paths, str | os.PathLike) else paths


def _mean_of_replicates(series: Measurements, replicates: int) -> NDArray[np.float64]:
    if replicates < 1 or len(series.columns) % replicates:
        raise dg.InputError(
            f"the {len(series.columns)} columns of {series.name} do not make groups of {replicates} replicates"
        )
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of a group that is all missing
        return np.nanmean(series.values.reshape(len(series.values), -1, replicates), axis=2)


def _mean_by_protein(places: NDArray[np.int64], values: NDArray[np.float64], n_proteins: int) -> NDArray[np.float64]:
    means = np.full((n_proteins, values.shape[1]), np.nan)
    found, rows = dg.mean_by_id(places[places >= 0], values[places >= 0])
    means[found.to_numpy()] = rows
    return means
