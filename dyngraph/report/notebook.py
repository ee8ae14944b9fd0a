"""What a notebook shows for a tracker or a snapshot."""

from collections import Counter

from dyngraph.communities.snapshot import Snapshot
from dyngraph.report import render

N_SHOWN = 10


def snapshot_html(title: str, snapshot: Snapshot) -> str:
    sizes, communities = snapshot.sizes()["core"].to_numpy(), snapshot.communities
    largest = [communities[at] for at in (-sizes).argsort(kind="stable")[:N_SHOWN]]
    changes = Counter(change.kind for change in snapshot.changes)
    return render("notebook.html", title=title, largest=largest, n_more=len(sizes) - len(largest), changes=changes)
