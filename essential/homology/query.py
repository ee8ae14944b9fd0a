"""A user's proteome beside the references."""

import itertools
import logging
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dyngraph.errors import InputError, option
from essential.data.proteome import Proteome, Reference
from essential.homology.hits import Hits, hits_between, paralogs_of, sensitivity_for
from essential.homology.orthologs import Orthologs
from essential.homology.panel import Panel
from essential.homology.transfer import Transfer
from essential.homology.votes import ortholog_columns

_N_NEAREST_TRIALS = 7


class Query:
    """Each result is worked out when first asked for, and has a row for each of the proteome's genes.

    A reference of the proteome's own species holds the very labels that a test would hide. So it is never learnt on,
    and it votes only where ``with_own`` says so.
    """

    def __init__(self, proteome: Proteome, references: Sequence[Reference]) -> None:
        self.proteome, self.references = proteome, references
        self.sensitivity = sensitivity_for(len(references))
        self._panel = Panel(references, self.sensitivity)
        self._log_odds: dict[bool, NDArray[np.float64]] = {}

    @cached_property
    def paralogs(self) -> Hits:
        return paralogs_of(self.proteome, self.sensitivity)

    @cached_property
    def _orthologs(self) -> Orthologs:
        (hits,) = hits_between([self.proteome], [reference.proteome for reference in self.references], self.sensitivity)
        return Orthologs.of(len(self.proteome), hits)

    @cached_property
    def is_own(self) -> NDArray[np.bool_]:
        is_own = self._orthologs.is_same_species(self.references) if self.references else np.zeros(0, bool)
        if own := [reference.name for reference in itertools.compress(self.references, is_own)]:
            logging.getLogger("dyngraph").info(
                f"By its sequences, this proteome is of the same species as the reference {' and '.join(own)}, "
                "which is left out of all that is trained or measured. It votes only in a prediction without labels"
            )
        return is_own

    def voting_references(self, with_own: bool = False) -> list[Reference]:
        return list(itertools.compress(self.references, ~self.is_own | with_own))

    def voters(self, with_own: bool = False) -> tuple[Orthologs, list[Reference]]:
        """The best hits in the references that vote, and those references."""
        return self._orthologs.among(np.flatnonzero(~self.is_own | with_own)), self.voting_references(with_own)

    @property
    def can_learn(self) -> bool:
        return any(reference.is_labelled for reference in self.voting_references())

    @cached_property
    def _model(self) -> Transfer:
        if not self.can_learn:
            own = " but of the organism's own species" * any(reference.is_labelled for reference in self.references)
            raise InputError(
                f"there is no reference with labels{own}", f"give {option('references')} with other species'"
            )
        return self._panel.model(np.flatnonzero(~self.is_own).tolist())

    def log_odds(self, with_own: bool = False) -> NDArray[np.float64]:
        if with_own not in self._log_odds:
            self._log_odds[with_own] = self._model.log_odds(self.proteome, self.paralogs, *self.voters(with_own))
        return self._log_odds[with_own]

    @cached_property
    def columns(self) -> dict[str, NDArray[np.float64]]:
        orthologs, references = self.voters()
        trust = self._model.trust_in(references) if self.can_learn else np.ones(len(references))
        return ortholog_columns(orthologs, references, trust, self.paralogs)

    def expectation(self) -> dict[str, Any]:
        """The accuracy on the references that were about as far from the rest, when left out, as this proteome is."""
        orthologs, references = self.voters()
        closeness = orthologs.closeness * [reference.is_labelled for reference in references]
        names = {reference.proteome.checksum: reference.name for reference in references}
        trials: list[Any] = [{"name": names[t["checksum"]]} | t for t in self._panel.trials() if t["checksum"] in names]
        trials = sorted(trials, key=lambda trial: abs(trial["closeness"] - closeness.max()))[:_N_NEAREST_TRIALS]
        found: dict[str, Any] = {"nearest": references[closeness.argmax()].name, "closeness": float(closeness.max())}
        for metric in ("auc", "ap") if trials else ():
            values = [trial[metric] for trial in trials]
            found |= {metric: float(np.mean(values)), f"{metric}_range": [min(values), max(values)]}
        return found | {"left_out": [{k: v for k, v in trial.items() if k != "checksum"} for trial in trials]}

    def evidence(self, with_own: bool = False) -> list[str]:
        """For each gene, as in "essential in 31 of 40 species; nearest: E. coli murA, 71%"."""
        orthologs, references = self.voters(with_own)
        labels = np.where(orthologs.is_reciprocal, orthologs.labels(references), -1)
        species, symbols = [_short(r.name) for r in references], [r.proteome.symbols for r in references]
        nearest = (orthologs.similarity + orthologs.is_reciprocal).argmax(axis=1).tolist()
        texts = []
        for gene, (at, n_essential, n_labelled) in enumerate(
            zip(nearest, (labels == 1).sum(axis=1), (labels >= 0).sum(axis=1), strict=True)
        ):
            if (target := orthologs.target[gene, at]) < 0:
                texts.append("no homolog in the references")
                continue
            vote = f"essential in {n_essential} of {n_labelled} species" if n_labelled else "no labelled ortholog"
            texts.append(f"{vote}; nearest: {species[at]} {symbols[at][target]}, {orthologs.identity[gene, at]:.0f}%")
        return texts


def _short(name: str) -> str:
    """Escherichia_coli becomes E. coli."""
    genus, *rest = name.replace("_", " ").split() or [name]
    is_binomial = len(rest) == 1 and genus.istitle() and rest[0].islower() and rest[0] != "sp"
    return f"{genus[0]}. {rest[0]}" if is_binomial else " ".join([genus, *rest])
