"""``essential demo``, ``predict``, ``fit``, ``evaluate``, ``rank`` and ``events``."""

import shutil
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import dyngraph as dg
import essential as es
from dyngraph import InputError
from dyngraph.cli.console import progress, say
from dyngraph.cli.options import Scheduler
from essential.cli.inputs import Inputs

DEFAULT_MODEL = "ensemble"

Folder = Annotated[Path, Option(help="The folder for the results.")]
ModelName = Annotated[str, Option(help="ensemble, ecdep, deepep, or any other in docs/models.md.")]
Folds = Annotated[int, Option(help="The number of stratified folds.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, help="Sets the folds and the training.")]
Device = Annotated[str, Option(help="Where networks train: cpu, cuda, or auto for a GPU if there is one.")]
Jobs = Annotated[
    int | None, Option(min=1, help="How many fits run at once. By default enough for all cores, or one on a GPU.")
]


class Split(StrEnum):
    random = "random"
    grouped = "grouped"


HowToSplit = Annotated[
    Split | None, Option(help="grouped keeps each Leiden community in one fold, and reports the random split beside.")
]
Groups = Annotated[Path | None, Option(help="Groups to keep in one fold, in place of the communities.")]


def _stream(text: str) -> Any:
    return Option(help=text, rich_help_panel="Along a stream")


class Suite(StrEnum):
    deepep = "deepep"
    ecdep = "ecdep"


def demo(out: Folder = Path("out/demo"), seed: Seed = 0) -> None:
    """Run the whole pipeline, offline, on a synthetic organism."""
    folder = out / "synthetic-inputs"
    say(f"Making a synthetic organism in {folder}. Its results say nothing about real ones.")
    inputs = Inputs()
    inputs.fill_from(files := es.write_synthetic(folder, seed=seed))
    if shutil.which("diamond"):
        inputs.sequences, inputs.references = files.homology["sequences"], [str(files.homology["references"])]
    else:
        say("Leaving out its sequences, since the aligner DIAMOND is not installed.")
    predict(inputs, out, seed=seed, jobs=1)


def predict(
    inputs: Inputs,
    out: Folder,
    model: ModelName = DEFAULT_MODEL,
    trained: Annotated[
        Path | None, Option(help="What 'essential fit' saved, for a new release or another organism.")
    ] = None,
    folds: Folds = 5,
    split: HowToSplit = None,
    groups: Groups = None,
    seed: Seed = 0,
    device: Device = "auto",
    jobs: Jobs = None,
    seeds: Annotated[int, Option(min=1, help="Also write the scores of this many seeds, for 'essential compare'.")] = 1,
    events: Annotated[str | None, _stream("Interactions in time, in place of --ppi. Each window is ranked.")] = None,
    ttl: Annotated[str | None, _stream("How long an interaction counts after it was last seen.")] = None,
    window: Annotated[str | None, _stream("The length of a window.")] = None,
    columns: Annotated[str | None, _stream("The events' columns, as for 'dyngraph run'.")] = None,
) -> None:
    """Rank every protein. A labelled one is scored by a model that did not see its label."""
    from essential.cli.training import Training

    grouping = _grouping(split, groups)
    if events is None and (ttl or window or columns):
        raise InputError("--ttl, --window and --columns are about --events, which is not given")
    if sum(map(bool, (events, trained, grouping["is_grouped"]))) > 1:
        raise InputError("only one of --events, --trained and --split grouped can be used at a time")
    if events and inputs.ppi and inputs.dataset is None:
        raise InputError("--events takes the place of --ppi; give only one")
    if seeds > 1 and (events or trained):
        raise InputError("--seeds cannot be used with --events or --trained")
    if trained and model != DEFAULT_MODEL:
        raise InputError("--trained holds its own model, so --model cannot be used with it")
    training = Training("predict", inputs, out, [model], folds, seed, device, jobs, seeds=seeds, **grouping)
    if trained is not None:
        training.from_saved(trained)
    elif events is not None:
        training.on_events(events, ttl, window, columns)
    elif inputs.references and not inputs.labels:
        if model not in (DEFAULT_MODEL, "orthologs") or grouping["is_grouped"] or seeds > 1:
            raise InputError("--model, --split and --seeds are about training on labels, and --labels is not given")
        training.without_labels(inputs.read())
    else:
        training.on_network()


def _grouping(split: Split | None, groups: Path | None) -> dict[str, Any]:
    if groups is not None and split == Split.random:
        raise InputError("--groups is for --split grouped")
    return {"is_grouped": split == Split.grouped or groups is not None, "groups": groups}


def fit(
    inputs: Inputs,
    out: Annotated[Path, Option(help="The file to write.")],
    model: ModelName = DEFAULT_MODEL,
    seed: Seed = 0,
    device: Device = "auto",
) -> None:
    """Fit a model on all labels and save it, for 'essential predict --trained'."""
    from dyngraph.io import output_file

    with output_file(out, "DYNGRAPH", inputs.paths) as file:
        data, labels = inputs.read_labelled()
        with progress("Training"):
            es.make_model(model, data, seed, device).fit(labels.proteins, labels.y).save(file)
    say(f"Wrote {out}")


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
    split: HowToSplit = None,
    groups: Groups = None,
    seed: Seed = 0,
    device: Device = "auto",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Measure and compare models, on the same folds."""
    from essential.cli.training import Training

    names, more = model or ([] if suite else [DEFAULT_MODEL]), _grouping(split, groups)
    Training(
        "evaluate", inputs, out, names, folds, seed, device, jobs, suite, holdout, scheduler=scheduler, **more
    ).on_network()


def _ranking(data: es.Dataset, scores: Any) -> Any:
    import pyarrow as pa

    order = [at for at in (-scores).argsort(kind="stable") if data.degrees[at]]
    columns = {"protein": data.proteins[order].tolist(), "score": scores[order], "rank": range(1, len(order) + 1)}
    return pa.table(columns | ({"name": pa.array(data.names).take(order)} if any(data.names) else {}))


def rank(
    inputs: Inputs,
    by: Annotated[
        str, Option(help="consensus, DC, BC, CC, EC, SC, clustering, NC, LAC, LID, MNC; with expression, PeC or WDC.")
    ] = "consensus",
    out: Annotated[
        Path | None, Option(help="The folder for ranking.tsv. By default it goes to standard output.")
    ] = None,
) -> None:
    """Rank proteins by a centrality. It needs no labels."""
    from dyngraph.io import OutputFolder, print_table, write_table

    data = inputs.read()
    table = _ranking(data, es.centrality(data, by))
    if out is None:
        print_table(table)
        return
    with OutputFolder(out, "essential rank", inputs.paths, {"by": by, **vars(inputs)}) as folder:
        write_table(folder / "ranking.tsv", table)
    say(f"Wrote ranking.tsv in {out}")


def events(
    inputs: Inputs,
    out: Annotated[Path, Option(help="The file to write: .tsv, .csv or .parquet.")],
    window: Annotated[int, Option(min=1, help="Join this many steps into one, with all that is alive at any.")] = 1,
) -> None:
    """Write the births and deaths of the dynamic network, for 'dyngraph run --window 1'."""
    from dyngraph.io import output_file, write_table
    from essential.data.whole_windows import whole_windows

    with output_file(out, "u,v,t,op", inputs.paths) as file, progress("Reading"):
        data = inputs.read()
        if not isinstance(data.events, dg.ExpressionEvents):
            raise InputError("the dynamic network comes from expression in time order: give --expression")
        unmeasured = data.events.unmeasured
        if window > 1:
            data = replace(data, events=dg.graph_events(whole_windows(data.events, window)))
        assert data.events is not None
        write_table(file, data.events.to_arrow())
    steps, n_proteins = data.events.steps.to_pydict(), (data.degrees > 0).sum()
    in_cores = {
        protein for snapshot in es.snapshots(data) for c in snapshot.communities for protein in c.core | c.periphery
    }
    say(f"{sum(steps['births']):,} births and {sum(steps['deaths']):,} deaths; live edges by step: {steps['edges']}")
    say(f"Skipped {len(unmeasured):,} proteins with no expression, which are never active")
    say(f"{n_proteins - len(in_cores):,} of {n_proteins:,} proteins are in no community at any step")
    say(f"Wrote {out}")
