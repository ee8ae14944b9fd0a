"""What a notebook shows for a tracker or a snapshot."""

from collections import Counter
from html import escape

import numpy as np
from numpy.typing import NDArray

from dyngraph.communities.community import Change, Community

_N_COMMUNITIES, _N_NODES = 10, 8
_LEFT = 'style="text-align:left"'


def summary_html(title: str, communities: list[Community], core_sizes: NDArray[np.int64], changes: list[Change]) -> str:
    """The largest communities, under a title that is a ``repr``."""
    kinds = ", ".join(f"{kind} {count:,}" for kind, count in Counter(change.kind for change in changes).items())
    parts = [f"<p><strong>{escape(title[1:-1])}</strong>{kinds and f'<br>Since the last window: {kinds}'}</p>"]
    if communities:
        header = f"<tr><th>Community</th><th>Core</th><th>Periphery</th><th {_LEFT}>Core nodes</th></tr>"
        rows = (_row(communities[at]) for at in (-core_sizes).argsort(kind="stable")[:_N_COMMUNITIES])
        parts.append(f"<table>{header}{''.join(rows)}</table>")
    if len(communities) > _N_COMMUNITIES:
        parts.append(f"<p>and {len(communities) - _N_COMMUNITIES:,} smaller</p>")
    return f"<div>{''.join(parts)}</div>"


def _row(community: Community) -> str:
    core = community.to_arrow()
    nodes = escape(", ".join(map(str, core[:_N_NODES].to_pylist()))) + ", …" * (len(core) > _N_NODES)
    sizes = f"<td>{len(core):,}</td><td>{len(community.periphery):,}</td>"
    return f"<tr><td>{community.id}</td>{sizes}<td {_LEFT}>{nodes}</td></tr>"
