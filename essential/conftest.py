"""What the docstrings' examples need when pytest runs them. The wheel leaves this file out."""

import shutil
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def _diamond_with_own_cache(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    """The examples that align sequences must not read or fill the cache of whoever runs them."""
    monkeypatch.setenv("DYNGRAPH_CACHE", str(tmp_path))
    if "files.homology" in request.node.dtest.docstring and not shutil.which("diamond"):
        pytest.skip("diamond is not on the PATH")
