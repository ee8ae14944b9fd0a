"""Overlap: a partition at the graph's own scale, with each node also in the other communities that it is tied to."""

import lazy_loader  # type: ignore[import-untyped]

OPTIONS = {
    "resolution": (float, "by default the one that describes the graph best."),
    "seed": (int, "by default 0."),
    "significance": (float, "the chance under which a node's ties put it in a further community; by default 0.005."),
}
__getattr__, _, __all__ = lazy_loader.attach(__name__, submod_attrs={"rule": ["Overlap"]})
