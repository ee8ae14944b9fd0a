"""What ``essential predict`` and ``evaluate`` share: fitting over folds, and writing the results."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dyngraph as dg
import essential as es
from dyngraph.cli.console import progress, say
from dyngraph.io import OutputFolder, write_table
from essential.cli.inputs import Inputs
from essential.models.neural import choose_device
from essential.report.page import report_page
from essential.report.summary import summary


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

    def __post_init__(self) -> None:
        choose_device(self.device)  # so that a wrong one shows before the long read

    def _how(self) -> dict[str, Any]:
        jobs = min((self.folds if self.holdout is None else 1) * len(self.names), os.cpu_count() or 1)
        jobs = jobs if choose_device(self.device).type == "cpu" or self.names == ["ensemble"] else 1
        return {"jobs": self.jobs or max(jobs, 1), "scheduler": self.scheduler, "explain": self.command == "predict"}

    def _folder(self, *paths: Path | str | None, **more: Any) -> OutputFolder:
        settings = {name: value for name, value in vars(self).items() if name not in ("command", "inputs", "out")}
        inputs = [*self.inputs.paths, *filter(None, [self.groups, *paths])]
        return OutputFolder(self.out, f"essential {self.command}", inputs, settings | vars(self.inputs) | more)

    def on_network(self) -> None:
        data, labels = self.inputs.read_labelled()
        self.names = [name.lower() for name in self.names] + (es.suite(self.suite, data) if self.suite else [])
        models = {name: es.make_model(name, data, self.seed, self.device) for name in self.names}
        options: dict[str, Any] = self._how() | {"folds": self.folds, "holdout": self.holdout, "seed": self.seed}
        n_fits = (self.folds if self.holdout is None else 1) * len(models) * (1 + self.is_grouped)
        with self._folder() as folder:
            with progress("Training", n_fits) as advance:
                grouping: dict[str, Any] = (
                    {"split": "grouped", "groups": self.groups and dg.read_groups(self.groups)}
                    if self.is_grouped
                    else {}
                )
                results = es.evaluate(models, labels, **options, **grouping, progress=advance)
                options["explain"] = False
                beside = es.evaluate(models, labels, **options, progress=advance) if grouping else {}
            self._write(folder, results, labels, beside)
        say(f"Wrote {', '.join(folder.record['outputs'])} in {self.out}")

    def on_events(self, path: str, ttl: str | None, window: str | None, columns: str | None) -> None:
        events = dg.read_events(path, columns)
        if window is None and not events.is_steps:
            raise dg.InputError("--events needs --window, the length of time for which each ranking is made")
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
            self._write(folder, {self.names[0].lower(): timeline.last}, labels, {}, timeline)
        say(f"Wrote {', '.join(folder.record['outputs'])} in {self.out}")

    def _write(
        self,
        folder: OutputFolder,
        results: dict[str, "es.Evaluation"],
        labels: "es.Labels",
        beside: dict[str, "es.Evaluation"],
        timeline: "es.Timeline | None" = None,
    ) -> None:
        """``beside`` has the results of the random split, where the others are of the grouped one."""
        versus, first = es.compare(results, self.seed), next(iter(results.values()))
        metrics = {name: dict(result.metrics) for name, result in results.items()}
        for field, values in (("versus", versus), ("random_split", {name: r.metrics for name, r in beside.items()})):
            for name, value in values.items():
                metrics[name][field] = value
        (folder / "metrics.json").write_text(json.dumps(metrics, indent=2) + "\n", encoding="utf-8")
        if self.command == "predict":
            write_table(folder / "predictions.tsv", first.predictions())
        page = report_page(results, versus, labels, self.inputs.credits, beside, timeline)
        (folder / "report.html").write_text(page, encoding="utf-8")
        folds = f", as mean ± sd over {len(first.by_fold)} {'grouped ' * bool(beside)}folds:"
        say(f"Held-out results on {first.data.name}" + (folds if len(first.by_fold) > 1 else ":"))
        print(summary(metrics))
