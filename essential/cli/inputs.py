"""The options that name a command's input files, declared once for all commands."""

import dataclasses
import functools
import inspect
import re
from collections.abc import Callable, Collection
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import essential as es
from dyngraph import InputError


class Scale(StrEnum):
    auto = "auto"
    none = "none"


def _input(text: str) -> Any:
    return Option(help=text, rich_help_panel="Inputs")


def _reading(text: str) -> Any:
    return Option(help=text, rich_help_panel="Reading the inputs")


def _dynamic(text: str, *flags: str) -> Any:
    return Option(*flags, help=text, rich_help_panel="The dynamic network")


def _labelling(text: str, *flags: str) -> Any:
    return Option(*flags, help=text, rich_help_panel="Reading the labels")


@dataclasses.dataclass
class Inputs:
    dataset: Annotated[str | None, _input("Public data to download: yeast-krogan, yeast-dip or yeast-biogrid.")] = None
    ppi: Annotated[
        list[Path] | None, _input("An edge list, SIF, BioGRID, PSI-MITAB or STRING; repeatable. Or a dyngraph run.")
    ] = None
    labels: Annotated[list[Path] | None, _input("A list of essential proteins, a table, DEG or OGEE. Repeatable.")] = (
        None
    )
    non_essential: Annotated[list[Path] | None, _input("A list of non-essential proteins. Repeatable.")] = None
    expression: Annotated[Path | None, _input("A table of genes by time, or a GEO series matrix.")] = None
    localization: Annotated[Path | None, _input("COMPARTMENTS, GAF, or a table of proteins and terms.")] = None
    sequences: Annotated[Path | None, _input("The organism's proteins, as FASTA. It needs DIAMOND.")] = None
    references: Annotated[
        list[str] | None, _input("A folder of other species' proteomes and labels; or bacteria, or yeasts. Repeatable.")
    ] = None
    features: Annotated[list[Path] | None, _input("Any table of numbers by protein. Repeatable.")] = None
    aliases: Annotated[list[Path] | None, _input("A table with several ids for each protein. Repeatable.")] = None
    organism: Annotated[str | None, _reading("A name or taxonomy id, for files with several species.")] = None
    min_score: Annotated[float | None, _reading("The cut-off for a STRING network; by default 400.")] = None
    probes: Annotated[Path | None, _reading("A GEO platform table or probe map, for expression by probe.")] = None
    expression_columns: Annotated[str | None, _reading("Names or numbers in time order, such as 1-12,25-36.")] = None
    replicates: Annotated[int, _reading("Average each run of this many adjacent expression columns.")] = 1
    ontology: Annotated[Path | None, _reading("An OBO file, to add the broader localization terms.")] = None
    min_screens: Annotated[int, _labelling("How many screens must find a protein essential.")] = 1
    label_column: Annotated[str | None, _labelling("The title of the label's column; 'none' for a list.")] = None
    label_words: Annotated[str | None, _labelling("What unusual calls mean: sick=1,fine=0,slow=unknown.")] = None
    essential_below: Annotated[float | None, _labelling("A score below this means essential.")] = None
    essential_above: Annotated[float | None, _labelling("A score above this means essential.")] = None
    non_essential_above: Annotated[float | None, _labelling("With --essential-below: a grey zone ends here.")] = None
    non_essential_below: Annotated[float | None, _labelling("With --essential-above: a grey zone ends here.")] = None
    positive_unlabelled: Annotated[
        bool, _labelling("The labels are some hits; nothing is known of the rest.", "--positive-unlabelled")
    ] = False
    unordered: Annotated[
        bool, _dynamic("Expression is of unrelated samples, and makes no dynamic network.", "--unordered")
    ] = False
    cycles: Annotated[int | None, _dynamic("How many times the series repeats; by default 1.")] = None
    scale: Annotated[Scale, _dynamic("auto frees the rule of the unit; none takes values as given.")] = Scale.auto
    k: Annotated[float, _dynamic("The multiple of sigma in the activity threshold.")] = 3.0
    static_first: Annotated[bool, _dynamic("Begin with the whole network.", "--static-first")] = False
    observe_every: Annotated[int, _dynamic("Steps in an observation window.")] = 1

    def __post_init__(self) -> None:
        self.name: str | None = None
        self.credits: list[str] = []
        if self.dataset is not None:
            self.fill_from(es.fetch(self.dataset))

    @classmethod
    def recorded(cls, settings: dict[str, Any], directory: Path) -> Inputs:
        """From the settings in a run's record. Its paths are relative to the directory in which it ran."""
        values = {}
        for field in dataclasses.fields(cls):
            value = settings.get(field.name, field.default)
            if value is not None and "Path" in str(field.type).partition(",")[0]:
                value = [directory / path for path in value] if isinstance(value, list) else directory / value
            values[field.name] = value
        places = [(place, directory / place) for place in values["references"] or ()]
        values["references"] = [str(folder) if folder.is_dir() else place for place, folder in places]
        return cls(**values)

    def fill_from(self, files: es.Files) -> None:
        """Whatever was given by hand stays, and an option that belongs to a replaced file goes with it."""
        replaced = {"cycles": self.expression, "ontology": self.localization, "name": self.ppi}
        for name, value in (files.inputs | {"ppi": [files.inputs["ppi"]], "labels": [files.labels]}).items():
            if getattr(self, name) is None and replaced.get(name) is None:
                setattr(self, name, value)
        self.credits = files.credits

    @property
    def paths(self) -> list[Path]:
        from dyngraph.io import RUN_FILE

        values = (value if isinstance(value, list) else [value] for value in vars(self).values())
        paths = (path for listed in values for path in listed if isinstance(path, Path))
        of_references = (file for place in self.references or () for file in sorted(Path(place).glob("[!.]*")))
        return [
            *(path / RUN_FILE if (path / RUN_FILE).is_file() else path for path in paths),
            *filter(Path.is_file, of_references),
        ]

    @property
    def all_credits(self) -> list[str]:
        from essential.data.named import REFERENCE_SETS

        downloaded = (name for name in self.references or () if name in REFERENCE_SETS and not Path(name).is_dir())
        return [*self.credits, *(f"{name}: {REFERENCE_SETS[name]}" for name in downloaded)]

    def read(self, snapshots: Any = None, name: str | None = None) -> es.Dataset:
        if self.ppi is None and snapshots is None and self.sequences is None:
            raise InputError("a network is needed: give --ppi, or --dataset yeast-dip for public data, or --sequences")
        options = {name: value for name, value in vars(self).items() if value is not None}
        options |= {"label_aliases": self.labels or (), "scale": None if self.scale == Scale.none else "auto"}
        options |= {} if snapshots is None else {"ppi": snapshots, "name": name}
        return es.Dataset.read(**_taken_by(es.Dataset.read, options))

    def read_labels(self, data: es.Dataset) -> es.Labels:
        return es.read_labels(self.labels, data, **_taken_by(es.read_labels, vars(self)))

    def read_labelled(self, snapshots: Any = None, name: str | None = None) -> tuple[es.Dataset, es.Labels]:
        if (self.ppi or snapshots or self.sequences) and not self.labels:
            raise InputError(
                "labels are needed: give --labels with a list of essential proteins, or a table. "
                "'essential predict' can do without, if it has --sequences and --references"
            )
        data = self.read(snapshots, name)
        return data, self.read_labels(data)


def _taken_by(function: Callable[..., Any], options: dict[str, Any]) -> dict[str, Any]:
    return {name: options[name] for name in inspect.signature(function).parameters if name in options}


def with_inputs(command: Callable[..., None], without: Collection[str] = ()) -> Callable[..., None]:
    """Spread a command's first parameter into the options of ``Inputs``, for Typer to see."""
    options = [option for name, option in inspect.signature(Inputs).parameters.items() if name not in without]
    own = list(inspect.signature(command).parameters.values())[1:]

    @functools.wraps(command)
    def spread(**values: Any) -> None:
        command(Inputs(**{option.name: values.pop(option.name) for option in options}), **values)

    spread.__signature__ = inspect.Signature([*own, *options])  # type: ignore[attr-defined]
    spread.__annotations__ = {option.name: option.annotation for option in (*own, *options)}
    return spread


OF_LABELS = [name for name in inspect.signature(Inputs).parameters if re.search("label|essential|screens", name)]
