"""One organism's inputs, matched to its network. A dataset holds no labels."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any, Literal

import numpy as np

import dyngraph as dg
from dyngraph.errors import option
from dyngraph.io import PathLike
from essential.data.aliases import read_aliases
from essential.data.fasta import Records
from essential.data.graphs import as_pairs, network_of
from essential.data.label_files import read_label_file
from essential.data.matcher import Matcher
from essential.data.network import Network
from essential.data.protein_data import Dynamics, ProteinData
from essential.data.sources import each_source
from essential.data.synthetic import SYNTHETIC_ID
from essential.inputs.kinds import KINDS

_NEEDS = {"probes": "expression", "unordered": "expression", "ontology": "localization", "references": "sequences"}


@dataclass(frozen=True, eq=False, repr=False)
class Dataset(ProteinData):
    """A network, and what else is known of its proteins. Make one with ``Dataset.read``.

    It cannot be changed, since models share the features that are worked out from it. ``dataclasses.replace`` makes a
    changed copy.

    Attributes
    ----------
    proteins
        Sorted ids, of the network's proteins and of the genes that only other inputs have. Every matrix here has a row
        for each.
    names, descriptions
        Each protein's usual name and its description, or empty ones.
    modelled
        Which proteins models learn from and are measured on. The others are only scored.
    edges
        Pairs of places in ``proteins``.
    expression
        Cycles end to end, with NaN where a value is missing; or None.
    events
        The dynamic network, from a series of snapshots or else from expression; or None.
    features
        Further columns by name, with NaN where a value is missing.
    sequences, references
        The proteome, or None; and those of other species.
    layers
        If several networks were given, which of the edges each has.
    coverage, notes
        How each input fits the network, and what was left out.
    name, organism
        What reports call the dataset, and the organism given to ``read``.
    localization
        Terms by protein, or None.
    dynamics
        The options by which expression became the dynamic network.
    matcher
        What finds proteins by their ids and aliases, for ``places``.

    Examples
    --------
    >>> data = Dataset.read([("b", "a"), ("b", "c")])
    >>> data.proteins.tolist(), data.degrees.tolist()
    (['a', 'b', 'c'], [1, 2, 1])
    """

    @classmethod
    def read(
        cls,
        ppi: Any = None,
        expression: Any = None,
        localization: Any = None,
        cycles: int = 1,
        *,
        sequences: Any = None,
        references: Any = (),
        features: Any = (),
        aliases: Any = (),
        label_aliases: Any = (),
        organism: str | None = None,
        min_score: float | None = None,
        probes: PathLike | None = None,
        expression_columns: str | Sequence[str | int] | None = None,
        replicates: int = 1,
        unordered: bool = False,
        ontology: PathLike | None = None,
        scale: Literal["auto"] | None = "auto",
        k: float = 3.0,
        static_first: bool = False,
        observe_every: int = 1,
        name: str | None = None,
    ) -> Dataset:
        """Read the inputs, and match their ids to the network's. docs/biology-files.md describes the formats.

        In place of a file, each input can be a pandas or polars table, a pandas series, or a dict by id.

        Parameters
        ----------
        ppi
            A network's file, a networkx graph, an edge table or pairs; or a list of several networks. Or a ``dyngraph``
            snapshot; or a series of them, which is then the dynamic network: a list, a tracker's ``run``, or the folder
            of ``dyngraph run`` or ``serve``. The network is their union.
        expression
            Levels by gene and time point. It can be an AnnData, whose observations are the time points.
        localization
            Terms by protein.
        sequences
            A FASTA file of the organism's proteins, or a dict of sequences by id. With it, there need be no network.
        references
            Folders of other species' proteomes and labels; or ``"bacteria"`` or ``"yeasts"``, which are downloaded.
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
        unordered
            The columns of expression are unrelated samples, so they make no dynamic network.
        ontology
            An OBO file. Each localization term then implies the broader ones.
        cycles, scale, k, static_first
            As for ``dg.expression_events``.
        observe_every
            The number of steps in an observation window.
        name
            What reports call the dataset.

        Returns
        -------
        Dataset
            Its ``notes`` and ``coverage`` say how the inputs were matched.

        Raises
        ------
        InputError
            If there is neither a network nor a proteome, if an option lacks the input that it applies to, or if a file
            cannot be understood.

        Examples
        --------
        >>> Dataset.read([("a", "b"), ("b", "c")], features={"a": 0.5, "c": 2, "d": 1})
        <Dataset the network: 4 proteins, 2 interactions, 1 features>
        """
        given = SimpleNamespace(**locals())
        for dependent, needed in _NEEDS.items():
            if getattr(given, dependent) and getattr(given, needed) is None:
                raise dg.InputError(f"{option(dependent)} was given, but no {option(needed)} for it to apply to")
        if observe_every < 1:
            raise dg.InputError(
                f"{option('observe_every', observe_every)} is not possible: a window has at least 1 step"
            )
        if ppi is None and sequences is None:
            raise dg.InputError(f"a network or a proteome is needed: give {option('ppi')} or {option('sequences')}")
        network, source = Network([], np.zeros((0, 2), np.int64)), ""
        if ppi is not None:
            network, source = network_of(ppi, organism, min_score)
        by_kind = [(kind, tables) for kind in KINDS.values() if kind.read and (tables := kind.read(given))]
        every = [table for _, tables in by_kind for table in tables]
        alias_files = [read_aliases(table, organism) for table in each_source(aliases)] + [network.aliases]
        alias_files += [read_label_file(table, organism).aliases for table in each_source(label_aliases)]
        alias_files += [table.rows for table in every if isinstance(table, Records)]
        if ppi is None:
            matcher, source = Matcher.of_proteome(every[0].rows, alias_files), every[0].name
        else:
            matcher = Matcher(network.proteins, alias_files)
        n_proteins = len(matcher.proteins)
        coverage = [matcher.match(table.rows, table.name, getattr(table, "hint", ""))[1] for table in every]
        matcher = matcher.with_genes_of(table.rows for table in every)

        proteins = np.array(matcher.proteins)
        edges = proteins.searchsorted(np.array(network.proteins, str))[network.edges]
        notes = [
            f"{source}: {n_proteins:,} proteins" + f", {len(edges):,} interactions" * bool(len(edges)),
            *network.notes,
        ]
        notes += [note for table in every for note in table.notes]
        if n_others := len(proteins) - n_proteins:
            lack = "interaction" if len(edges) else "sequence"
            notes.append(f"{n_others:,} more genes have no {lack}; they are scored from their other inputs")
        dynamics = Dynamics(cycles, scale, k, static_first, observe_every)
        data = cls(name or source, proteins, edges, matcher, organism, dynamics, coverage=coverage, notes=notes)
        if network.is_series:
            data = replace(data, events=dg.graph_events([data.edge_table().filter(layer) for layer in network.layers]))
        else:
            data = replace(data, layers=network.layers)
        for kind, tables in by_kind:
            data = replace(data, **kind.attach(data, tables, [matcher.find_all(table.rows) for table in tables], given))
        for line in (*data.notes, *data.coverage):
            logging.getLogger("dyngraph").info(line)
        return data

    @property
    def is_synthetic(self) -> bool:
        """Whether these are the made-up proteins of ``write_synthetic``."""
        return all(re.fullmatch(SYNTHETIC_ID, protein) for protein in self.proteins)

    def on(self, snapshot: Any) -> Dataset:
        """A dataset of one snapshot's graph, with what this dataset knows of its proteins.

        Parameters
        ----------
        snapshot
            A ``dyngraph`` snapshot.

        Returns
        -------
        Dataset
            Of the snapshot's proteins and edges only. It has no dynamic network.

        Raises
        ------
        InputError
            If the snapshot has a protein that this dataset lacks.

        Examples
        --------
        >>> import dyngraph as dg
        >>> data = Dataset.read([("a", "b"), ("b", "c")])
        >>> data.on(dg.Tiles(graph=[("a", "b")]).observe()).proteins.tolist()
        ['a', 'b']
        """
        pairs = np.sort([self.places(end) for end in as_pairs(snapshot)], axis=0).T
        kept, edges = np.unique(np.unique(pairs[pairs[:, 0] != pairs[:, 1]], axis=0), return_inverse=True)
        return replace(
            self,
            proteins=self.proteins[kept],
            edges=edges.reshape(-1, 2),
            matcher=self.matcher.among(kept),
            expression=self.require_expression()[kept] if self.has_expression[kept].any() else None,
            localization=self.localization and self.localization.of(kept),
            features={name: row[kept] for name, row in self.features.items()},
            sequences=self.sequences and replace(self.sequences, rows=self.sequences.rows[kept]),
            events=None,
            layers=(),
        )

    def __repr__(self) -> str:
        parts = [f"{len(self):,} proteins", f"{len(self.edges):,} interactions"]
        parts += [f"{self.expression.shape[1]} expression columns"] if self.expression is not None else []
        parts += [f"{len(self.localization.terms):,} localization terms"] if self.localization else []
        parts += [f"{len(self.features)} features"] if self.features else []
        parts += [f"{self.has_sequence.sum():,} sequences"] if self.sequences else []
        parts += [f"{len(self.references)} references"] if self.references else []
        return f"<Dataset {self.name}: {', '.join(parts)}>"
