"""What the benchmarks share: the data folder, timing, peers' environments and printing."""

import json
import os
import platform
import subprocess
import sys
import time
from functools import partial
from importlib.metadata import version
from pathlib import Path

HERE = Path(__file__).parent
DATA = Path(os.environ.get("DYNGRAPH_DATA", HERE.parent.parent / "shared" / "data"))


def best_time(job, repeats=3, least_seconds=0):
    """The shortest of some runs, in seconds."""
    times = []
    while len(times) < repeats or sum(times) < least_seconds:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def command_time(*words, repeats=3):
    """With Python's cache of bytecode, as an installed package has it."""
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    run = partial(subprocess.run, [str(word) for word in words], check=True, capture_output=True, env=variables)
    return best_time(run, repeats)


def peer_python(name, *requirements):
    """A peer gets an environment of its own, since its requirements may clash with ours. Some need an older Python."""
    folder = HERE / ".peers" / name
    if not (folder / "ready").exists():
        subprocess.run([os.environ.get("PEER_PYTHON", sys.executable), "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin" / "pip", "install", "--quiet", *requirements], check=True)
        (folder / "ready").touch()
    return folder / "bin" / "python"


def run_json(*command, **options):
    """Run a program whose last line of output is JSON."""
    done = subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE, text=True, **options)
    return json.loads(done.stdout.splitlines()[-1])


def print_header(*names):
    print("\n| " + " | ".join(names) + " |\n|---|" + "--:|" * (len(names) - 1))


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_machine():
    cpu_info = Path("/proc/cpuinfo")
    lines = cpu_info.read_text().splitlines() if cpu_info.exists() else []
    cpu = next((line.split(": ")[1] for line in lines if line.startswith("model name")), platform.processor())
    packages = ", ".join(f"{name} {version(name)}" for name in ("dyngraph", "numba", "numpy", "pyarrow"))
    print(f"{cpu}, {os.cpu_count()} cores; {platform.system()}; Python {platform.python_version()}; {packages}")
