"""Leiden: communities of high modularity, brought up to date from the nodes that changed."""

import lazy_loader  # type: ignore[import-untyped]

OPTIONS = {
    "resolution": (float, "above 1, the default, for smaller communities."),
    "seed": (int, "by default 0."),
}
__getattr__, _, __all__ = lazy_loader.attach(__name__, submod_attrs={"rule": ["Leiden"]})
