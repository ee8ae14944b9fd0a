"""The second process is silent, so only a test would notice that it fails."""

import subprocess
import sys

import pytest

from dyngraph.communities import precompiling


@pytest.fixture
def started(monkeypatch):
    processes, popen = [], subprocess.Popen
    monkeypatch.setattr(precompiling, "n_cores", lambda: 2)
    monkeypatch.setattr(
        subprocess, "Popen", lambda *args, **options: processes.append(popen(*args, **options)) or processes[-1]
    )
    return processes


def test_it_fills_the_cache_and_then_is_not_started_again(started, monkeypatch, tmp_path):
    (tmp_path / "pyarrow.py").write_text("raise SystemExit('a file in the working folder was imported')")
    with monkeypatch.context() as first_run:
        first_run.chdir(tmp_path)
        first_run.setattr(sys, "path", list(filter(None, sys.path)))
        first_run.setattr(precompiling, "awaits_caching", lambda kernel: True)
        precompiling.compile_shared_kernels_elsewhere.__wrapped__()
    assert [process.wait() for process in started] == [0]
    precompiling.compile_shared_kernels_elsewhere.__wrapped__()
    assert len(started) == 1


def test_a_program_that_embeds_python_is_not_started_again(started, monkeypatch):
    monkeypatch.setattr(precompiling, "awaits_caching", lambda kernel: True)
    monkeypatch.setattr(sys, "executable", "/bin/true")
    precompiling.compile_shared_kernels_elsewhere.__wrapped__()
    assert started == []
