"""Which column of a table holds the label, and what its cells mean."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dyngraph.errors import InputError, option
from dyngraph.io import MISSING, Block, plain_name, to_numbers
from essential.data.id_columns import holds_numbers

UNKNOWN = -1
_FLAGS = dict.fromkeys(("1", "1.0", "1,0", "true", "t", "yes", "y"), 1)
_FLAGS |= dict.fromkeys(("0", "0.0", "0,0", "false", "f", "no", "n"), 0)
# Without case, spaces or punctuation. TRANSIT's EB is essential by its binomial test, GA a growth advantage, GD a
# growth defect, S too short to call, and ESD a gene with an essential domain.
_WORDS = {
    **dict.fromkeys(("e", "es", "eb", "ess", "essential", "inviable", "lethal", "commonessential"), 1),
    **dict.fromkeys(("ne", "ga", "noness", "nonessential", "notessential", "viable", "nonlethal", "dispensable"), 0),
    "growthadvantage": 0,
    **dict.fromkeys(("u", "c", "s", "nd", "gd", "esd", "unknown", "uncertain", "unclear", "ambiguous"), UNKNOWN),
    **dict.fromkeys(("conditional", "conditiondependent", "conditionallyessential", "growthdefect"), UNKNOWN),
    **dict.fromkeys(("undetermined", "inconclusive", "nottested", "nodata", "tooshort"), UNKNOWN),
}
_ESSENTIAL_TITLES = ("essential", "isessential", "essentiality", "essentialityconsensus", "label", "y", "inviable")
_NON_ESSENTIAL_TITLES = ("nonessential", "isnonessential", "notessential", "viable", "isviable", "dispensable")
_CALL_TITLES = ("finalcall", "call", "statecall", "viability", "essentialitycall")
_UNCLEAR_TITLES = ("unclear", "uncertain", "ambiguous")
LABEL_TITLES = (*_ESSENTIAL_TITLES, *_CALL_TITLES, *_NON_ESSENTIAL_TITLES)
NO_COLUMN = "none"


def call_of(cell: str) -> int | None:
    """1, 0 or UNKNOWN; None for a cell that is no usual call."""
    call = _FLAGS.get(cell.lower(), _WORDS.get(plain_name(cell)))
    return UNKNOWN if cell.lower() in MISSING or (call is not None and cell.endswith("?")) else call


def holds_calls(cells: Sequence[str]) -> bool:
    counts = Counter(map(call_of, cells))
    return counts[0] + counts[1] > 4 * counts[None]


@dataclass(frozen=True)
class LabelRule:
    """What the user said of the label column; see ``read_labels``."""

    label_column: str | None = None
    label_words: str | Mapping[str, int | None] | None = None
    essential_below: float | None = None
    essential_above: float | None = None
    non_essential_below: float | None = None
    non_essential_above: float | None = None

    def __post_init__(self) -> None:
        low = self.essential_below, self.non_essential_above
        high = self.non_essential_below, self.essential_above
        has_one_direction = (low[0] is not None and high == (None, None)) or (
            high[1] is not None and low == (None, None)
        )
        if self.has_cut_off and not has_one_direction:
            raise InputError(
                f"a cut-off is {option('essential_below')}, with {option('non_essential_above')} for a grey zone; or "
                f"{option('essential_above')}, with {option('non_essential_below')}"
            )
        for below, above in (low, high):
            if below is not None and above is not None and below > above:
                raise InputError(f"the cut-offs overlap: a score below {below:g} can also be above {above:g}")

    @property
    def has_cut_off(self) -> bool:
        cuts = self.essential_below, self.essential_above, self.non_essential_below, self.non_essential_above
        return any(cut is not None for cut in cuts)

    def words(self) -> dict[str, int]:
        given = self.label_words or {}
        pairs = (pair.rpartition("=")[::2] for pair in given.split(",")) if isinstance(given, str) else given.items()
        words = {}
        for word, meaning in pairs:
            if not word or (call := call_of(str(meaning).strip())) is None:
                raise InputError(f"{option('label_words', given)} must be like 'sick=1,fine=0,slow=unknown'")
            words[str(word).strip().lower()] = call
        return words

    def cut(self, scores: NDArray[np.float64]) -> NDArray[np.int64]:
        """A missing score, and one in the grey zone, is unknown."""
        if self.essential_below is not None:
            signed, essential, other = scores, self.essential_below, self.non_essential_above
        else:
            assert self.essential_above is not None
            signed, essential = -scores, -self.essential_above
            other = None if self.non_essential_below is None else -self.non_essential_below
        return np.select(
            [signed < essential, signed >= essential if other is None else signed > other], [1, 0], UNKNOWN
        )


@dataclass
class LabelColumns:
    """The columns of a table that could be its label: all but ids, free text and row numbers."""

    file: str
    block: Block
    titles: dict[int, str]

    def _cells(self, column: int) -> list[str]:
        return self.block.text(column).to_pylist()

    def _titled(self, *names: str) -> int | None:
        plain = {plain_name(title): at for at, title in reversed(self.titles.items())}
        return next((plain[name] for name in names if name in plain), None)

    def _holds_scores(self, column: int) -> bool:
        cells = [cell for cell in self._cells(column) if cell.lower() not in MISSING]
        return holds_numbers(cells) and not all(cell in _FLAGS for cell in cells)

    def choose(self, rule: LabelRule) -> int | None:
        """None for a list."""
        if not self.titles or rule.label_column == NO_COLUMN:
            return None
        if rule.label_column and (named := self._titled(plain_name(rule.label_column))) is not None:
            return named
        scores = [at for at in self.titles if rule.has_cut_off and self._holds_scores(at)]
        if not scores and (named := self._titled(*LABEL_TITLES)) is not None:
            return named
        candidates = scores or [at for at in self.titles if holds_calls(self._cells(at))] or list(self.titles)
        if len(candidates) > 1:
            raise InputError(
                f"{self.file} has several columns that could be the label: "
                f"{[self.titles[at] for at in candidates[:20]]}",
                f"choose one with {option('label_column')}, or give {option('label_column', NO_COLUMN)} if it lists "
                "essential genes only",
            )
        return candidates[0]

    def uses_cut_off(self, column: int, rule: LabelRule) -> bool:
        return rule.has_cut_off and self._holds_scores(column)

    def calls(self, column: int, rule: LabelRule) -> NDArray[np.int64]:
        if self.uses_cut_off(column, rule):
            return rule.cut(to_numbers(self.block, [column], "the score", missing_ok=True)[:, 0])
        cells, words = self._cells(column), rule.words()
        meanings = {cell: words.get(cell.lower(), call_of(cell)) for cell in dict.fromkeys(cells)}
        if odd := [cell for cell, call in meanings.items() if call is None]:
            raise self._refusal(column, cells.index(odd[0]), odd)
        calls = np.array([meanings[cell] for cell in cells], np.int64)
        if words or not all(cell.lower() in _FLAGS or call == UNKNOWN for cell, call in meanings.items()):
            return calls
        if plain_name(self.titles[column]) in _NON_ESSENTIAL_TITLES:
            calls = np.where(calls == UNKNOWN, UNKNOWN, 1 - calls)
        elif (opposite := self._titled(*_NON_ESSENTIAL_TITLES)) is not None:  # a flag for each class, as Goodall has
            calls = np.where((calls == 1) != self._is_set(opposite), calls == 1, UNKNOWN)
        unclear = self._titled(*_UNCLEAR_TITLES)
        return calls if unclear is None else np.where(self._is_set(unclear), UNKNOWN, calls)

    def _is_set(self, column: int) -> NDArray[np.bool_]:
        return np.array([call_of(cell) == 1 for cell in self._cells(column)])

    def _refusal(self, column: int, row: int, odd: list[str]) -> InputError:
        as_list = f"If the file lists essential genes only, give {option('label_column', NO_COLUMN)}"
        if len(odd) > 2 and self._holds_scores(column):
            scores = to_numbers(self.block, [column], "the score", missing_ok=True)
            return InputError(
                f"{self.file} has scores from {np.nanmin(scores):g} to {np.nanmax(scores):g} in the column "
                f"{self.titles[column]!r}, and they need a cut-off",
                f"give {option('essential_below')} or {option('essential_above')} (for DepMap's gene effect, "
                f"{option('essential_below', -0.5)}), and for a grey zone also {option('non_essential_above')} or "
                f"{option('non_essential_below')}. {as_list}",
            )
        example = ",".join(f"{word}={meaning}" for word, meaning in zip(odd, ("1", "0", "unknown"), strict=False))
        return self.block.error(
            row,
            f"the label is {odd[0]!r}, and we do not know what {odd[:8]} mean in the column {self.titles[column]!r}; "
            f"say which are essential (1), which not (0) and which unknown, as in {option('label_words', example)}. "
            f"{as_list}",
        )
