"""A snapshot made again from a window's rows."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dyngraph.arrow_arrays import in_one_piece
from dyngraph.communities._journal_kernels import CORE_ROW, EDGE_ROW
from dyngraph.communities._lifecycle_kernels import CHANGE, KINDS
from dyngraph.communities.logs import Logs, Traits
from dyngraph.communities.snapshot import Snapshot
from dyngraph.graph.ids import Names


class StoredWindow(Snapshot):
    """A window of a run: a ``Snapshot`` that equals the one which the tracker gave, and that knows its ``number``.

    Examples
    --------
    >>> import dyngraph as dg
    >>> dg.track(dg.Tiles(window=10), [(1, 2, 5), (2, 3, 15)]).at(15).number
    1
    """

    def __init__(self, window: dict[str, Any], edges: pa.Table, cores: pa.Table, changes: pa.Table) -> None:
        """From its row of the table of windows, and its rows of the others."""
        self.number: int = window["window"]
        ends = pa.concat_arrays([in_one_piece(edges["u"]), in_one_piece(edges["v"])]).dictionary_encode()
        nodes, is_weighted = ends.dictionary, pa.types.is_floating(edges["weight"].type)
        edge_rows = np.empty(len(edges), EDGE_ROW)
        edge_rows["slot"], edge_rows["length"] = np.arange(len(edges)), edges["weight"].to_numpy().view(np.int64)
        edge_rows["u"], edge_rows["v"] = ends.indices.to_numpy().reshape(2, -1)

        members = pc.index_in(cores["node"], nodes.cast(cores["node"].type))
        owners = cores["community"].filter(members.is_valid()).to_numpy()  # an erased node takes its edges along
        starts = np.flatnonzero(np.diff(owners, prepend=owners[:1] - 1))
        core_rows = np.empty(len(starts), CORE_ROW)
        core_rows["slot"], core_rows["id"], core_rows["start"] = np.arange(len(starts)), owners[starts], starts
        core_rows["length"] = np.diff(starts, append=len(owners))

        change_rows = np.empty(len(changes), CHANGE)
        change_rows["community"], change_rows["other"] = changes["community"], changes["other"].fill_null(0)
        change_rows["kind"] = pc.index_in(changes["kind"], pa.array(KINDS))

        logs = Logs(edge_rows, core_rows, np.array(members.drop_null(), np.int32))
        taken = len(nodes), len(edges), window["churn"], len(edge_rows), len(core_rows), change_rows
        traits = Traits(1.0 if is_weighted else None, "strength" in cores.column_names)
        super().__init__((window["start"], window["end"], window["partial"]), Names.of(nodes), logs, taken, traits)
