"""Labels for a dataset's proteins, joined from one or more files. What is not known stays unlabelled."""

import logging
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dyngraph.errors import InputError, option
from dyngraph.io import plain_name
from essential.data.ids import Names, key
from essential.data.label_columns import NO_COLUMN, UNKNOWN, LabelRule
from essential.data.label_files import LabelFile, read_label_file
from essential.data.matcher import AMBIGUOUS, OUTSIDE, Coverage
from essential.data.protein_data import ProteinData
from essential.data.sources import each_source

_MOST_THAT_A_LIST_MAY_NAME = 0.9
POSITIVE_UNLABELLED = (
    "Only hits are known, so every metric compares the hits with all other proteins, some of which are essential too. "
    "If the hits are typical essential proteins, AUC, AP and precision understate the truth, and recall estimates it; "
    "if they are the well-studied ones, all may overstate it. A score is the chance of being a known hit, not of being "
    "essential: use it to rank."
)


@dataclass(frozen=True)
class Labels:
    """Which proteins are essential. ``read_labels`` returns it.

    Attributes
    ----------
    outside
        The labels of genes that have no interaction. They are shown and tested, but not trained on.
    positive_unlabelled
        Whether a 0 means only that a protein is not a known hit.
    names
        What the label files call each protein, and how they describe it.
    proteins
        The ids of the labelled proteins, in the dataset's order.
    y
        For each of them, 1 for essential and 0 for not.
    coverage, notes
        How each file fits the dataset, and what was left out.

    Examples
    --------
    >>> import essential as es
    >>> data = es.Dataset.read([("a", "b"), ("a", "c"), ("a", "d")])
    >>> labels = read_labels({"a": 1, "c": 0}, data)
    >>> labels.proteins.tolist(), labels.y.tolist()
    (['a', 'c'], [1, 0])
    """

    proteins: NDArray[np.str_]
    y: NDArray[np.int64]
    coverage: list[Coverage] = field(default_factory=list, repr=False)
    notes: list[str] = field(default_factory=list, repr=False)
    outside: dict[str, int] = field(default_factory=dict, repr=False)
    positive_unlabelled: bool = False
    names: dict[str, Names] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return len(self.y)

    def by_place(self, data: ProteinData) -> NDArray[np.int64]:
        """The labels in the order of a dataset's proteins, including those in ``outside``.

        Parameters
        ----------
        data
            A dataset that has every labelled protein.

        Returns
        -------
        numpy.ndarray
            For each of ``data.proteins``: 1, 0, or -1 if it has no label.

        Examples
        --------
        >>> import essential as es
        >>> data = es.Dataset.read([("a", "b"), ("a", "c"), ("a", "d")])
        >>> read_labels({"a": 1, "c": 0}, data).by_place(data).tolist()
        [1, -1, 0, -1]
        """
        y = np.full(len(data), UNKNOWN)
        y[data.places([*self.proteins, *self.outside])] = [*self.y, *self.outside.values()]
        return y


def read_labels(
    path: Any,
    data: ProteinData,
    *,
    organism: str | None = None,
    min_screens: int = 1,
    non_essential: Any = None,
    positive_unlabelled: bool = False,
    label_column: str | None = None,
    label_words: str | Mapping[str, int | None] | None = None,
    essential_below: float | None = None,
    essential_above: float | None = None,
    non_essential_below: float | None = None,
    non_essential_above: float | None = None,
) -> Labels:
    """Read labels, and match them to the proteins of ``data``.

    A list names the essential proteins, and the others count as non-essential, unless the list may have meant them.
    In a table with a label column, a protein that is absent or whose call is unclear has no label.

    Parameters
    ----------
    path
        A file, a pandas or polars table or series, a dict, or a collection of ids; or a list of several, to join.
    data
        The dataset.
    organism
        A name or NCBI taxonomy id, for files with several species. By default the dataset's.
    min_screens
        A protein is essential if at least this many screens say so. A file is one screen, unless it names its own.
    non_essential
        A list of non-essential proteins, or several. Those on neither list then have no label.
    positive_unlabelled
        Take the essential proteins as some hits among many, and all others as not known.
    label_column
        The title of the column with the label, or its number from 1 if there are no titles; ``"none"`` for a list.
    label_words
        What unusual calls mean, as in ``{"sick": 1, "fine": 0, "slow": None}``.
    essential_below, essential_above
        The cut-off for a column of scores.
    non_essential_above, non_essential_below
        A second cut-off. Scores between the two give no label.

    Returns
    -------
    Labels
        The labelled ``proteins`` and their ``y``, as ``Model.fit`` takes them.

    Raises
    ------
    InputError
        If a column could be a label but its meaning is not known, or if the labels have one class only.

    Examples
    --------
    >>> import essential as es
    >>> data = es.Dataset.read([("a", "b"), ("b", "c")])
    >>> labels = read_labels({"a": -1.2, "b": -0.3, "c": 0.1}, data, essential_below=-0.5, non_essential_above=-0.2)
    >>> labels.proteins.tolist(), labels.y.tolist()
    (['a', 'c'], [1, 0])
    """
    rule = LabelRule(
        label_column, label_words, essential_below, essential_above, non_essential_below, non_essential_above
    )
    files, negatives = (
        [read_label_file(source, organism or data.organism, label_column) for source in each_source(given)]
        for given in (path, non_essential)
    )
    if not files:
        raise InputError("no labels were given")
    _check_options(files + negatives, rule, min_screens)
    tally = _Tally(data)
    for file in files:
        tally.add(file, file.calls(rule), 1)
    for file in negatives:
        tally.add(file, file.calls(rule), 0)
    y = tally.labels(min_screens, unlisted_are_negative=not negatives)
    if positive_unlabelled:
        y = np.where(y == 1, 1, np.where(data.modelled, 0, UNKNOWN))
    return _summed_up(y, tally, positive_unlabelled)


def _check_options(files: list[LabelFile], rule: LabelRule, min_screens: int) -> None:
    n_screens = sum(len(set(file.screens)) for file in files)
    if not 1 <= min_screens <= max(n_screens, 1):
        raise InputError(
            f"{option('min_screens', min_screens)} must be from 1 to the {n_screens} screens that the labels have"
        )
    titles = [title for file in files for title in file.columns.titles.values()]
    if rule.label_column not in (None, NO_COLUMN) and plain_name(str(rule.label_column)) not in map(plain_name, titles):
        raise InputError(f"the labels have no column {rule.label_column!r}; those that could be a label are {titles}")
    chosen = ((file.columns, file.columns.choose(rule)) for file in files)
    if rule.has_cut_off and not any(at is not None and columns.uses_cut_off(at, rule) for columns, at in chosen):
        raise InputError("a cut-off was given, but the labels have no column of scores")


class _Tally:
    """What the files say of each protein."""

    def __init__(self, data: ProteinData) -> None:
        self.data, self.has_list = data, False
        self.n_screens = {call: np.zeros(len(data), np.int64) for call in (0, 1, UNKNOWN)}
        self.listed_as_not = np.zeros(len(data), bool)
        self.doubts: dict[str, NDArray[np.bool_]] = defaultdict(lambda: np.zeros(len(data), bool))
        self.coverage: list[Coverage] = []
        self.notes: list[str] = []
        self.names: dict[str, Names] = {}

    def add(self, file: LabelFile, calls: NDArray[np.int64] | None, listed: int) -> None:
        """``listed`` is the label that a list gives."""
        data, rows = self.data, _identified(file, self.data, self.notes)
        places, fit = data.matcher.match(rows, file.name, counted=data.modelled)
        self.coverage.append(fit)
        self.notes += file.notes
        if calls is None and listed == 0:
            self.listed_as_not[places[places >= 0]] = True
        elif calls is None:
            if fit.n_covered > _MOST_THAT_A_LIST_MAY_NAME * fit.n_proteins:
                raise InputError(
                    f"{file.name} has no label column, so it would make {fit.n_covered:,} of {fit.n_proteins:,} "
                    "proteins essential, which leaves all but one class only"
                )
            self.has_list = True
            self._doubt_what_a_list_may_mean(file, rows, places)
        said: dict[tuple[int, str], set[int]] = defaultdict(set)
        every = [listed] * len(rows) if calls is None else calls.tolist()
        for row, place, call, screen in zip(rows, places.tolist(), every, file.screens, strict=True):
            if place >= 0:
                said[place, screen].add(call)
                self.names.setdefault(str(data.proteins[place]), row)
        for (place, _), found in said.items():  # a screen that contradicts itself says nothing
            sure = found - {UNKNOWN}
            self.n_screens[sure.pop() if len(sure) == 1 else UNKNOWN][place] += 1

    def _doubt_what_a_list_may_mean(self, file: LabelFile, rows: list[Names], places: NDArray[np.int64]) -> None:
        matcher = self.data.matcher
        for row in np.flatnonzero(places == AMBIGUOUS):
            self.doubts["an ambiguous id in a list may mean them"][matcher.candidates(rows[row])] = True
        lost, found = np.flatnonzero(places == OUTSIDE), np.flatnonzero(places >= 0)
        n_direct = sum(key(matcher.proteins[places[row]]) in map(key, rows[row].official) for row in found)
        if len(lost) and n_direct < 0.1 * len(found):
            self.doubts["the aliases lack the ids by which a list would name them"] |= ~matcher.has_aliases()
        is_unnamed = np.array([not symbol for symbol in matcher.symbols()])
        if (products := [rows[row].description for row in lost if _is_nameless(rows[row])]) and not is_unnamed.all():
            self.doubts["a list's rows with no gene name may mean them"] |= is_unnamed | _resemble(self.data, products)

    def labels(self, min_screens: int, unlisted_are_negative: bool) -> NDArray[np.int64]:
        data, against, in_favour = self.data, self.n_screens[0] > 0, self.n_screens[1]
        y = np.select([in_favour >= min_screens, against | (in_favour > 0)], [1, 0], UNKNOWN)
        is_unclear = (y == UNKNOWN) & (self.n_screens[UNKNOWN] > 0)
        self._note(is_unclear, "are unlabelled, since their calls are unclear")
        self._note(on_both := self.listed_as_not & (in_favour > 0), "are unlabelled, since both lists have them")
        y[on_both] = UNKNOWN
        self._note(
            against & (in_favour > 0) & ~on_both,
            f"have conflicting labels; they are essential if at least {min_screens} screen(s) say so",
        )
        if self.has_list and unlisted_are_negative:
            unlisted = (y == UNKNOWN) & ~is_unclear & (data.modelled | data.has_sequence)
            for reason, doubted in self.doubts.items():
                self._note(unlisted & doubted, f"are unlabelled, since {reason}")
                unlisted &= ~doubted
            self.notes.append(
                f"Labels: the {(unlisted & data.modelled).sum():,} proteins that are not listed count as non-essential"
            )
            y[unlisted] = 0
        return y

    def _note(self, proteins: NDArray[np.bool_], text: str) -> None:
        if len(names := self.data.proteins[proteins & self.data.modelled]):
            self.notes.append(f"Labels: {len(names):,} proteins, such as {', '.join(names[:3])}, {text}")


def _is_nameless(row: Names) -> bool:
    return bool(row.description) and not row.symbol


def _resemble(data: ProteinData, products: list[str]) -> NDArray[np.bool_]:
    """The proteins whose description is among the three nearest to one of these, by the rarer words that they share."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    words = TfidfVectorizer(token_pattern=r"\w+", stop_words=["predicted"]).fit_transform(products + data.descriptions)
    likeness = (words[: len(products)] @ words[len(products) :].T).toarray()
    nearest = np.argsort(-likeness, axis=1)[:, :3]
    return np.isin(np.arange(len(data)), nearest[np.take_along_axis(likeness, nearest, axis=1) > 0.3])


def _identified(file: LabelFile, data: ProteinData, notes: list[str]) -> list[Names]:
    """A row with no gene name and no known id may still be found by its product, or by the name that ends that."""

    def plain(description: str) -> str:
        return re.sub(r" \(predicted\)$", "", description.lower())

    nameless = [row for row in file.rows if _is_nameless(row) and data.matcher.find(row) == OUTSIDE]
    if not nameless or not any(row.symbol for row in file.rows):
        return file.rows
    by_product, by_symbol = defaultdict(list), defaultdict(list)
    for protein, symbol, text in zip(data.matcher.proteins, data.names, data.descriptions, strict=True):
        by_product[plain(text)].append(protein)
        by_symbol[symbol.lower()].append(protein)
    found = {}
    for row in nameless:
        last = plain(row.description).split()[-1]
        if proteins := by_product.get(plain(row.description)) or by_symbol.get(last):
            found[row] = row._replace(official=tuple(proteins))
    n_lost = sum(row not in found for row in nameless)
    notes.append(
        f"{file.name}: {len(nameless):,} of its {len(file.rows):,} rows have no gene name and no known id. "
        f"{len(nameless) - n_lost:,} were found by their product. The genes of the other {n_lost:,} are not known, "
        f"and may count as non-essential; {option('aliases')} with names and products, or GI numbers, finds more"
    )
    return [found.get(row, row) for row in file.rows]


def _summed_up(y: NDArray[np.int64], tally: _Tally, positive_unlabelled: bool) -> Labels:
    data, notes = tally.data, tally.notes
    n_essential, n_other, n_unknown = ((y[data.modelled] == call).sum() for call in (1, 0, UNKNOWN))
    summary = f"{n_essential:,} essential, {n_other:,} non-essential, {n_unknown:,} unlabelled"
    if not (n_essential and n_other):
        raise InputError(
            f"the labels have one class only among the network's proteins ({summary})",
            f"add {option('non_essential')}, or {option('positive_unlabelled', True)} if only hits are known",
        )
    if positive_unlabelled:
        notes = [note for note in notes if not note.startswith("Labels:")]
        notes += [f"Labels: {n_essential:,} hits, {n_other:,} unlabelled", POSITIVE_UNLABELLED]
    else:
        notes.append(f"Labels: {summary}")
    for line in (*tally.coverage, *notes):
        logging.getLogger("dyngraph").info(line)
    inside, outside = (y >= 0) & data.modelled, (y >= 0) & ~data.modelled
    others = dict(zip(data.proteins[outside].tolist(), y[outside].tolist(), strict=True))
    return Labels(data.proteins[inside], y[inside], tally.coverage, notes, others, positive_unlabelled, tally.names)
