"""The proteins that the page lists. Its other data refer to a protein by its row in this list."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from essential.data.protein_data import ProteinData
from essential.report.results import Results

_ALWAYS_KNOWN = ["protein", "name", "description", "label"]


def _gone_before_last_window(scores: pa.Table, present: pa.ChunkedArray) -> pa.Table:
    """The last row of each protein that only earlier windows have."""
    gone = scores.filter(~pc.field("protein").isin(present.combine_chunks()))
    last_rows = {protein: row for row, protein in enumerate(gone["protein"].to_pylist())}
    return gone.take(pa.array(last_rows.values(), pa.int64())).select([*_ALWAYS_KNOWN, "window"])


def listed_proteins(results: Results) -> pa.Table:
    """The rows of predictions.tsv for the best model, with thresholds; and after them the proteins with no fair score.

    Those are the ones that a holdout's model trained on, and the ones that left a stream before its last window.
    """
    best = results.best
    table = best.predictions()
    places = places_in(best.data, table)
    table = table.append_column("threshold", pa.array(best.thresholds[places]))
    was_trained_on = ((best.fold < 0) & (best.y >= 0) & best.data.modelled & (not results.origin))[places]
    parts = [table.filter(~was_trained_on), table.filter(was_trained_on).select(_ALWAYS_KNOWN)]
    if results.timeline:
        parts.append(_gone_before_last_window(results.timeline.scores, table["protein"]))
    return pa.concat_tables(parts, promote_options="default").drop_columns(["rank", "in_network"])


def places_in(data: ProteinData, listed: pa.Table) -> NDArray[np.int64]:
    """The places in a dataset of the listed proteins that it has, which come first in the list."""
    places = pc.index_in(listed["protein"], pa.array(data.proteins.tolist()))
    return places.drop_null().to_numpy().astype(np.int64)


def evidence_by_kind(results: Results, listed: pa.Table) -> dict[str, Any]:
    """How far each kind of input moved each protein's log odds. It is only drawn as bars, so it can be rounded."""
    places = places_in(results.best.data, listed)
    return {kind: effects[places].round(2).tolist() for kind, effects in results.best.evidence.items()}
