"""The columns of a table of memberships, sorted by community, role and node."""

import functools
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dyngraph.arrow_arrays import int64_array
from dyngraph.communities._listing_kernels import list_members
from dyngraph.communities.community import ROLES, Peripheries
from dyngraph.graph.ids import Names
from dyngraph.jit import entry

NO_PERIPHERIES: Peripheries = np.zeros(0, np.int64), np.zeros(0, np.int32)
_ROLE_NAMES, _ROLE_RUNS = pa.array(ROLES), pa.run_end_encoded(pa.int64(), pa.string())
_MOST_SHARED_ROWS = 1 << 20
_MOST_ROWS_BY_NUMPY = 1 << 10


def _column(n_rows: int) -> NDArray[np.int64]:
    """Not filled. Arrow's pool keeps its pages, where ``malloc`` would have the system clear new ones for each."""
    if n_rows <= _MOST_ROWS_BY_NUMPY:
        return np.empty(n_rows, np.int64)
    return np.frombuffer(pa.allocate_buffer(8 * n_rows), np.int64)


def member_columns(
    names: Names, cores: NDArray[Any], members: NDArray[np.int32], peripheries: Peripheries, n_rows: int
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Each row's community, and its node's key in ``names``. ``n_rows`` must be the sum of the groups' sizes."""
    communities, nodes = _column(n_rows), _column(n_rows)
    entry(list_members)(cores, members, *peripheries, names.keys, names.bytes, communities, nodes)
    return communities, nodes


def _group_sizes(cores: NDArray[Any], offsets: NDArray[np.int64]) -> NDArray[np.int64]:
    """Of each core and then its periphery."""
    sizes = np.zeros(2 * len(cores), np.int64)
    sizes[::2], sizes[1::2] = cores["length"], offsets[1:] - offsets[:-1] if len(offsets) else 0
    return sizes


def role_codes(cores: NDArray[Any], offsets: NDArray[np.int64]) -> NDArray[np.int64]:
    """Each row's place in ``ROLES``."""
    return (np.arange(2 * len(cores)) & 1).repeat(_group_sizes(cores, offsets))


@functools.cache
def _repeated_core(n_rows: int) -> pa.Array:
    return pa.repeat(_ROLE_NAMES[0], n_rows)


def role_column(cores: NDArray[Any], offsets: NDArray[np.int64], n_rows: int) -> pa.Array:
    """Tables of cores alone share their column of roles, which would otherwise be a third of their memory."""
    if len(offsets):
        sizes = _group_sizes(cores, offsets)
        [groups] = sizes.nonzero()
        runs = [int64_array(sizes[groups].cumsum()), _ROLE_NAMES.take(int64_array(groups & 1))]
        return pc.run_end_decode(pa.Array.from_buffers(_ROLE_RUNS, n_rows, [None], children=runs))
    if n_rows >= _MOST_SHARED_ROWS:
        return pa.repeat(_ROLE_NAMES[0], n_rows)
    return _repeated_core(1 << n_rows.bit_length()).slice(0, n_rows)
