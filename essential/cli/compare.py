"""``essential compare``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import essential as es
from dyngraph import InputError
from dyngraph.cli.console import say
from essential.cli.inputs import Inputs

Result = Annotated[Path, Argument(help="What 'essential predict' wrote for one condition.")]


def compare(
    a: Result,
    b: Result,
    out: Annotated[Path | None, Option(help="The file to write. By default it goes to standard output.")] = None,
) -> None:
    """List the proteins whose rank differs between two conditions by more than it does between seeds."""
    import pyarrow as pa

    from dyngraph.io import output_file, print_table, write_table

    moved, names = es.moved_proteins(_scores_by_seed(a), _scores_by_seed(b)), _names(b) | _names(a)
    moved = moved.add_column(
        1, "name", pa.array([names.get(id, "") for id in moved["protein"].to_pylist()], pa.string())
    )
    if out is None:
        print_table(moved)
    else:
        with output_file(out, "protein,name,rank_a") as file:
            write_table(file, moved)
    n_risen = int((moved["rise"].to_numpy() > 0).sum())
    say(f"From {a} to {b}, {n_risen:,} proteins rose and {len(moved) - n_risen:,} fell by more than seeds explain")


def _open(path: Path) -> Any:
    """One of our own tables, in which a row that begins with # is a protein's."""
    from dyngraph.io import open_table

    table = open_table(path, comments="")
    table.take_header(lambda row: row[0] == "protein")
    return table


def _names(folder: Path) -> dict[str, str]:
    table = _open(folder / "predictions.tsv")
    if (name := table.find("name")) is None:
        return {}
    rows = zip(*(column.to_pylist() for column in table.read([0, name], ragged=True).columns), strict=True)
    return {protein: name for protein, name in rows if name}


def _scores_by_seed(folder: Path) -> Any:
    """From the folder's own table if it has enough seeds, and otherwise by running its command again."""
    import pyarrow as pa

    from dyngraph.io import changed_inputs, read_record, to_numbers
    from essential.cli.training import SEEDS, Training
    from essential.evaluation.conditions import LEAST_SEEDS

    record = read_record(folder)
    if record.get("command") != "essential predict":
        raise InputError(f"{folder} is not a folder that 'essential predict' wrote")
    settings, directory = record["settings"], Path(record.get("directory", ""))
    if settings.get("seeds", 1) >= LEAST_SEEDS:
        table = _open(folder / SEEDS)
        block = table.read()
        scores = to_numbers(block, list(range(1, table.width)), "a score")
        return pa.table([block.text(0), *scores.T], names=table.header)
    if settings.get("trained") or settings.get("events") or not settings["labels"]:
        raise InputError(f"{folder} is not from cross-validation on one network, so it has no other seeds")
    if changed := changed_inputs(record, directory):
        raise InputError(
            f"{folder} has the scores of one seed, and cannot be run with others, since {changed[0]} has changed or "
            f"is gone; run 'essential predict' with --seeds {LEAST_SEEDS}"
        )
    say(f"Running {folder} again with {LEAST_SEEDS} seeds; 'essential predict --seeds {LEAST_SEEDS}' would keep them")
    inputs, groups = Inputs.recorded(settings, directory), settings["groups"] and directory / settings["groups"]
    how = {name: settings[name] for name in ("names", "folds", "seed", "is_grouped")}
    training = Training("predict", inputs, folder, **how, device="auto", jobs=None, groups=groups, seeds=LEAST_SEEDS)
    return training.scores_by_seed(*inputs.read_labelled())
