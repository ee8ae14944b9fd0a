"""All that a command found, as its files and its page need it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from essential.evaluation.communities import Communities, describe_communities
from essential.evaluation.comparison import against_first, compare_pairs
from essential.evaluation.result import Evaluation
from essential.evaluation.windows import Timeline


@dataclass
class Results:
    by_model: dict[str, Evaluation]
    beside: dict[str, Evaluation] = field(default_factory=dict)  # of the random split, if the others are grouped
    timeline: Timeline | None = None
    origin: str = ""  # where the scores come from, if not from cross-validation
    expected: dict[str, Any] | None = None  # the accuracy, if there are no labels to measure it by
    credits: Sequence[str] = ()
    seed: int = 0

    @property
    def first(self) -> Evaluation:
        return next(iter(self.by_model.values()))

    @property
    def best_first(self) -> list[str]:
        """The models' names, by falling AUC."""
        return sorted(self.by_model, key=lambda name: -self.by_model[name].metrics.get("auc", 0))

    @property
    def best(self) -> Evaluation:
        return self.by_model[self.best_first[0]]

    @cached_property
    def communities(self) -> Communities | None:
        """None if there is no network."""
        return describe_communities(self.first.data, self.first.y) if len(self.first.data.edges) else None

    @cached_property
    def _pairs(self) -> dict[str, dict[str, dict[str, Any]]]:
        return compare_pairs(self.by_model, self.seed)

    @property
    def versus(self) -> dict[str, dict[str, Any]]:
        return against_first(self._pairs)

    @property
    def metrics(self) -> dict[str, dict[str, Any]]:
        """The contents of metrics.json, which has an entry for each model and no other."""
        entries: dict[str, dict[str, Any]] = {
            name: result.metrics | ({"expected": self.expected} if self.expected else {})
            for name, result in self.by_model.items()
        }
        if len(entries) > 1:
            for name, entry in entries.items():
                entry |= {"best": self.best_first[0], "pairs": self._pairs[name]}
        for name, difference in self.versus.items():
            entries[name]["versus"] = difference
        for name, result in self.beside.items():
            entries[name]["random_split"] = result.metrics
        return entries
