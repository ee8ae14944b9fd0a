"""TILES: overlapping communities, kept up to date edge by edge."""

import lazy_loader  # type: ignore[import-untyped]

OPTIONS = {
    "merge_overlap": (float, "merge a core into a larger one that holds this share of it."),
    "max_memberships": (int, "stop once the cores' sizes add up to more; by default 20 million."),
}
__getattr__, _, __all__ = lazy_loader.attach(__name__, submod_attrs={"rule": ["Tiles"]})
