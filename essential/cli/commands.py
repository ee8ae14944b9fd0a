"""``essential demo``, ``predict``, ``evaluate`` and ``events``."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

import essential as es
from dyngraph import InputError
from dyngraph.cli.console import progress, say
from essential.cli.inputs import Inputs

DEFAULT_MODEL = "ecdep"

Folder = Annotated[Path, Option(help="The folder for the results.")]
Folds = Annotated[int, Option(help="The number of stratified folds.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, help="Sets the folds and the training.")]
Device = Annotated[str, Option(help="Where networks train: cpu, cuda, or auto for a GPU if there is one.")]


def demo(out: Folder = Path("out/demo"), seed: Seed = 0) -> None:
    """Run the whole pipeline, offline, on a synthetic organism."""
    folder = out / "synthetic-inputs"
    say(f"Making a synthetic organism in {folder}. Its results say nothing about real ones.")
    inputs = Inputs()
    inputs.fill_from(es.write_synthetic(folder, seed=seed))
    predict(inputs, out, seed=seed)


def predict(
    inputs: Inputs,
    out: Folder,
    model: Annotated[str, Option(help="The model's name.")] = DEFAULT_MODEL,
    folds: Folds = 5,
    seed: Seed = 0,
    device: Device = "auto",
) -> None:
    """Rank every protein. A labelled one is scored by a model that did not see its label."""
    _cross_validate("predict", inputs, out, [model], folds, seed, device)


def evaluate(
    inputs: Inputs,
    out: Folder,
    model: Annotated[list[str] | None, Option(help="A model's name. Repeat it to compare several.")] = None,
    folds: Folds = 5,
    seed: Seed = 0,
    device: Device = "auto",
) -> None:
    """Measure models by cross-validation."""
    _cross_validate("evaluate", inputs, out, model or [DEFAULT_MODEL], folds, seed, device)


def _cross_validate(
    command: str, inputs: Inputs, out: Path, names: list[str], folds: int, seed: int, device: str
) -> None:
    from dyngraph.io import OutputFolder, write_table
    from essential.evaluation.metrics import summary
    from essential.evaluation.report import report_page
    from essential.models.catalogue import maker_of

    makers = {name.lower(): maker_of(name) for name in names}
    data, labels = inputs.read_labelled()
    settings = {"models": list(makers), "folds": folds, "seed": seed, "device": device, **vars(inputs)}
    with OutputFolder(out, f"essential {command}", inputs.paths, settings) as folder:
        with progress("Training", folds * len(makers)) as advance:
            results = {
                name: es.cross_validate(make(data, seed, device), labels, folds=folds, seed=seed, progress=advance)
                for name, make in makers.items()
            }
        metrics = {name: result.metrics for name, result in results.items()}
        (folder / "metrics.json").write_text(json.dumps(metrics, indent=2) + "\n", encoding="utf-8")
        if command == "predict":
            write_table(folder / "predictions.tsv", next(iter(results.values())).predictions())
        (folder / "report.html").write_text(report_page(results, labels, inputs.credits), encoding="utf-8")
    say(f"Held-out results on {data.name}, as mean ± sd over {folds} folds:")
    print(summary(metrics))
    say(f"Wrote {', '.join(folder.record['outputs'])} in {out}")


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
