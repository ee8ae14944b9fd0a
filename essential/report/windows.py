"""The windows of a stream, as the page needs them."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from dyngraph.report import evenly_spaced, time_labels
from essential.evaluation.windows import Timeline

N_RANKED_WINDOWS = 60


def windows(timeline: Timeline, listed: pa.Table) -> dict[str, list[Any]]:
    """The columns of windows.tsv. Evenly spaced windows also have their ``ranking``, as rows of the listed proteins."""
    columns = timeline.windows.drop_columns(["start", "end"]).to_pydict()
    ranked, proteins = evenly_spaced(len(timeline.windows), N_RANKED_WINDOWS), listed["protein"].combine_chunks()
    rankings = [
        pc.index_in(timeline.scores.filter(pc.field("window") == number)["protein"], proteins).to_pylist()
        if at in ranked
        else None
        for at, number in enumerate(columns["window"])
    ]
    return columns | {"start": time_labels(timeline.windows["start"].to_pylist(), None), "ranking": rankings}
