"""``essential demo``, ``predict``, ``evaluate``, ``rank`` and ``events``."""

import json
import os
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import essential as es
from dyngraph import InputError
from dyngraph.cli.console import progress, say
from dyngraph.cli.options import Scheduler
from essential.cli.inputs import Inputs

DEFAULT_MODEL = "ecdep"

Folder = Annotated[Path, Option(help="The folder for the results.")]
Folds = Annotated[int, Option(help="The number of stratified folds.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, help="Sets the folds and the training.")]
Device = Annotated[str, Option(help="Where networks train: cpu, cuda, or auto for a GPU if there is one.")]
Jobs = Annotated[
    int | None, Option(min=1, help="Processes that train at once. By default one a core, or one on a GPU.")
]


class Suite(StrEnum):
    deepep = "deepep"
    ecdep = "ecdep"


def demo(out: Folder = Path("out/demo"), seed: Seed = 0) -> None:
    """Run the whole pipeline, offline, on a synthetic organism."""
    folder = out / "synthetic-inputs"
    say(f"Making a synthetic organism in {folder}. Its results say nothing about real ones.")
    inputs = Inputs()
    inputs.fill_from(es.write_synthetic(folder, seed=seed))
    predict(inputs, out, seed=seed, jobs=1)


def predict(
    inputs: Inputs,
    out: Folder,
    model: Annotated[str, Option(help="ecdep, deepep, or any other in docs/models.md.")] = DEFAULT_MODEL,
    folds: Folds = 5,
    seed: Seed = 0,
    device: Device = "auto",
    jobs: Jobs = None,
) -> None:
    """Rank every protein. A labelled one is scored by a model that did not see its label."""
    _run("predict", inputs, out, [model], None, device, jobs, folds=folds, seed=seed)


def evaluate(
    inputs: Inputs,
    out: Folder,
    model: Annotated[
        list[str] | None, Option(help="A model's name. Repeat it to compare others with the first.")
    ] = None,
    suite: Annotated[Suite | None, Option(help="Every model that a paper compares.")] = None,
    folds: Folds = 5,
    holdout: Annotated[
        float | None, Option(help="Instead of folds, hold out this share once. The papers take 0.2.")
    ] = None,
    seed: Seed = 0,
    device: Device = "auto",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Measure and compare models, on the same folds."""
    names = model or ([] if suite else [DEFAULT_MODEL])
    _run(
        "evaluate",
        inputs,
        out,
        names,
        suite,
        device,
        jobs,
        folds=folds,
        holdout=holdout,
        seed=seed,
        scheduler=scheduler,
    )


def _run(
    command: str,
    inputs: Inputs,
    out: Path,
    names: list[str],
    suite: str | None,
    device: str,
    jobs: int | None,
    **split: Any,
) -> None:
    from dyngraph.io import OutputFolder, write_table
    from essential.evaluation.metrics import summary
    from essential.evaluation.report import report_page
    from essential.models.neural import choose_device

    on_gpu = choose_device(device).type != "cpu"
    data, labels = inputs.read_labelled()
    names = [name.lower() for name in names] + (es.suite(suite, data) if suite else [])
    models = {name: es.make_model(name, data, split["seed"], device) for name in names}
    n_folds = split["folds"] if split.get("holdout") is None else 1
    jobs = jobs or (1 if on_gpu else min(n_folds * len(models), os.cpu_count() or 1))
    settings = {"models": list(models), **split, "device": device, **vars(inputs)}
    with OutputFolder(out, f"essential {command}", inputs.paths, settings) as folder:
        with progress("Training", n_folds * len(models)) as advance:
            results = es.evaluate(models, labels, **split, jobs=jobs, progress=advance)
        versus = es.compare(results, split["seed"])
        metrics = {
            name: result.metrics | ({"versus": versus[name]} if name in versus else {})
            for name, result in results.items()
        }
        (folder / "metrics.json").write_text(json.dumps(metrics, indent=2) + "\n", encoding="utf-8")
        if command == "predict":
            write_table(folder / "predictions.tsv", results[names[0]].predictions())
        (folder / "report.html").write_text(report_page(results, versus, labels, inputs.credits), encoding="utf-8")
    say(f"Held-out results on {data.name}" + (f", as mean ± sd over {n_folds} folds:" if n_folds > 1 else ":"))
    print(summary(metrics))
    say(f"Wrote {', '.join(folder.record['outputs'])} in {out}")


def rank(
    inputs: Inputs,
    by: Annotated[
        str, Option(help="DC, BC, CC, EC, SC, clustering, NC, LAC, LID, MNC; with expression, PeC or WDC.")
    ] = "NC",
    out: Annotated[
        Path | None, Option(help="The folder for ranking.tsv. By default it goes to standard output.")
    ] = None,
) -> None:
    """Rank proteins by a centrality. It needs no labels."""
    import pyarrow as pa

    from dyngraph.io import OutputFolder, print_table, write_table

    data = inputs.read()
    scores = es.centrality(data, by)
    order = (-scores).argsort(kind="stable")
    table = pa.table(
        {"protein": data.proteins[order].tolist(), "score": scores[order], "rank": range(1, len(data) + 1)}
    )
    if out is None:
        print_table(table)
        return
    with OutputFolder(out, "essential rank", inputs.paths, {"by": by, **vars(inputs)}) as folder:
        write_table(folder / "ranking.tsv", table)
    say(f"Wrote ranking.tsv in {out}")


def events(inputs: Inputs, out: Annotated[Path, Option(help="The file to write: .tsv, .csv or .parquet.")]) -> None:
    """Write the births and deaths of the dynamic network, for 'dyngraph run --window 1'."""
    from dyngraph.io import whole_file, write_table

    with whole_file(out, inputs.paths) as file, progress("Reading"):
        data = inputs.read()
        if data.events is None:
            raise InputError("the dynamic network comes from expression: give --expression")
        write_table(file, data.events.to_arrow())
    steps = data.events.steps.to_pydict()
    in_cores = {
        protein for snapshot in es.snapshots(data) for c in snapshot.communities for protein in c.core | c.periphery
    }
    say(f"{sum(steps['births']):,} births and {sum(steps['deaths']):,} deaths; live edges by step: {steps['edges']}")
    say(f"Skipped {len(data.events.unmeasured):,} proteins with no expression, which are never active")
    say(f"{len(data) - len(in_cores):,} of {len(data):,} proteins are in no community at any step")
    say(f"Wrote {out}")
