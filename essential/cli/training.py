"""What ``essential predict`` and ``evaluate`` share: fitting over folds, or applying a saved model."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
import pyarrow as pa

import dyngraph as dg
import essential as es
from dyngraph.cli.console import progress, say
from dyngraph.io import OutputFolder, write_table
from essential.cli.inputs import Inputs
from essential.data.whole_windows import whole_windows
from essential.models.catalogue import entry_named
from essential.report.files import write_results
from essential.report.results import Results
from essential.report.summary import expectation, summary

SEEDS = "seeds.tsv"


def _is_gpu(device: str) -> bool:
    from essential.models.neural import choose_device  # torch takes seconds to import, and few models need it

    return choose_device(device).type != "cpu"


@dataclass
class Training:
    command: str
    inputs: Inputs
    out: Path
    names: list[str]
    folds: int
    seed: int
    device: str
    jobs: int | None
    suite: str | None = None
    holdout: float | None = None
    is_grouped: bool = False
    groups: Path | None = None
    scheduler: str | None = None
    seeds: int = 1

    def __post_init__(self) -> None:
        """A wrong model or device shows here, before the long read."""
        self.names = [name.lower() for name in self.names]
        for name in self.names:
            entry_named(name)
        if self.device not in ("auto", "cpu"):
            _is_gpu(self.device)

    @property
    def _n_fits(self) -> int:
        return (self.folds if self.holdout is None else 1) * len(self.names)

    def _default_jobs(self) -> int:
        entries, n_fits = list(map(entry_named, self.names)), max(self._n_fits, 1)
        if any(entry.takes("device") for entry in entries):
            return 1 if _is_gpu(self.device) else min(n_fits, joblib.cpu_count())
        # These fit in threads, which cost little. Five fits on two cores go three at a time, so that none runs alone.
        return math.ceil(n_fits / max(n_fits // joblib.cpu_count(), 1))

    def _how(self) -> dict[str, Any]:
        jobs = self.jobs or self._default_jobs()
        return {"jobs": jobs, "scheduler": self.scheduler, "explain": self.command == "predict"}

    def _folder(self, *paths: Path | str | None, **more: Any) -> OutputFolder:
        settings = {name: value for name, value in vars(self).items() if name not in ("command", "inputs", "out")}
        inputs = [*self.inputs.paths, *filter(None, [self.groups, *paths])]
        folder = OutputFolder(self.out, f"essential {self.command}", inputs, settings | vars(self.inputs) | more)
        folder.record["directory"] = Path.cwd()
        return folder

    def _evaluate(
        self, data: es.Dataset, labels: es.Labels, seed: int, is_grouped: bool, **options: Any
    ) -> dict[str, es.Evaluation]:
        models = {name: es.make_model(name, data, seed, self.device) for name in self.names}
        if is_grouped:
            options |= {"split": "grouped", "groups": self.groups and dg.read_groups(self.groups)}
        return es.evaluate(models, labels, folds=self.folds, holdout=self.holdout, seed=seed, **self._how() | options)

    def scores_by_seed(self, data: es.Dataset, labels: es.Labels, first: Any = None) -> pa.Table:
        """The table of seeds.tsv. ``first`` has the scores of the first seed, if they are at hand."""
        columns = {"protein": data.proteins.tolist()} | ({} if first is None else {f"seed_{self.seed}": first})
        seeds = [(self.seed + step) % 2**32 for step in range(len(columns) - 1, self.seeds)]
        with progress("Training with further seeds", self.folds * len(seeds)) as advance:
            for seed in seeds:
                results = self._evaluate(data, labels, seed, self.is_grouped, explain=False, progress=advance)
                columns[f"seed_{seed}"] = results[self.names[0]].scores
        return pa.table(columns)

    def on_network(self) -> None:
        data, labels = self.inputs.read_labelled()
        n_rarer = min(labels.y.sum(), len(labels) - labels.y.sum())
        if data.references and n_rarer < self.folds and self.command == "predict" and self.names == ["ensemble"]:
            self.without_labels(data, labels)
            return
        self.names += es.suite(self.suite, data) if self.suite else []
        with self._folder() as folder:
            with progress("Training", self._n_fits * (1 + self.is_grouped)) as advance:
                results, beside = self._evaluate(data, labels, self.seed, self.is_grouped, progress=advance), {}
                if self.is_grouped:
                    beside = self._evaluate(data, labels, self.seed, False, explain=False, progress=advance)
            if self.seeds > 1:
                write_table(folder / SEEDS, self.scores_by_seed(data, labels, results[self.names[0]].scores))
            self._write(folder, Results(results, beside=beside))

    def without_labels(self, data: es.Dataset, few: es.Labels | None = None) -> None:
        with self._folder() as folder:
            with progress("Scoring"):
                result, expected = es.predict_without_labels(data, few, seed=self.seed), es.expected_accuracy(data)
            origin = "The model learnt on the references, each described by the others"
            origin += ", and on all the labels, which are too few to hold any out" * bool(few)
            self._write(folder, Results({"ensemble" if few else "orthologs": result}, origin=origin, expected=expected))

    def from_saved(self, path: Path) -> None:
        fitted, data = es.load(path), self.inputs.read()
        labels = self.inputs.read_labels(data) if self.inputs.labels else None
        with self._folder(path, trained=path) as folder:
            with progress("Scoring"):
                result = es.apply(fitted, data, labels)
            self._write(folder, Results({fitted.name.lower(): result}, origin=fitted.on(data).note))

    def on_events(self, path: str, ttl: str | None, window: str | None, columns: str | None) -> None:
        events = dg.read_events(path, columns)
        if window is None and not events.is_steps:
            raise dg.InputError("--events needs --window, the length of time for which each ranking is made")
        if ttl is None and not events.is_steps and events.format.has_removals:
            snapshots: list[Any] = whole_windows(events, window)
        else:
            snapshots = list(dg.Tiles(ttl=ttl, window=window or 1).run(events))
        data, labels = self.inputs.read_labelled(snapshots, path)
        with self._folder(*events.paths, events=path, ttl=ttl, window=window) as folder:
            with progress("Training", self.folds * len(snapshots)) as advance:
                timeline = es.predict_windows(
                    lambda part: es.make_model(self.names[0], part, self.seed, self.device),
                    data,
                    labels,
                    snapshots,
                    folds=self.folds,
                    seed=self.seed,
                    progress=advance,
                    **self._how(),
                )
            write_table(folder / "predictions-by-window.tsv", timeline.scores)
            write_table(folder / "windows.tsv", timeline.windows)
            say(f"Ranked the proteins in {len(timeline.windows)} windows. What follows is of the last.")
            self._write(folder, Results({self.names[0]: timeline.last}, timeline=timeline))

    def _write(self, folder: OutputFolder, results: Results) -> None:
        results.seed, results.credits = self.seed, self.inputs.all_credits
        names = write_results(folder, results, with_predictions=self.command == "predict")
        if results.first.metrics:
            n_folds, grouped = len(results.first.by_fold), "grouped " * bool(results.beside)
            over = f", as mean ± sd over {n_folds} {grouped}folds" * (n_folds > 1)
            say(f"Held-out results on {results.first.data.name}{over}:")
            print(summary(results.metrics))
        if results.expected:
            n_called = int(results.first.calls.sum())
            print(
                f"{n_called:,} of {len(results.first.data):,} are predicted essential. {expectation(results.expected)}"
            )
        say(f"Wrote {', '.join(names)} in {self.out}")
