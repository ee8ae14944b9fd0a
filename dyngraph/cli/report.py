"""``dyngraph report``."""

import contextlib
import signal
import threading
from pathlib import Path
from typing import Annotated

from typer import Option

import dyngraph as dg
from dyngraph.cli.console import progress, say
from dyngraph.cli.options import AllowHost, Host, Nodes, Port, RunFolder, Token


def report(
    folder: RunFolder,
    out: Annotated[Path | None, Option(help="The page to write. By default report.html in the folder.")] = None,
    nodes: Nodes = None,
    serve: Annotated[
        bool, Option("--serve", help="Serve the page instead. It then leaves out nothing, however large the run.")
    ] = False,
    host: Host = "127.0.0.1",
    port: Port = 8000,
    token: Token = None,
    allow_host: AllowHost = None,
) -> None:
    """Write a page on which to explore a run: its communities at any time, their members, flows and changes."""
    from dyngraph.io import check_output

    run = dg.read_run(folder, nodes)
    if not serve:
        check_output(out := out or folder / "report.html", "<!doctype html>")
        with progress("Writing"):
            run.write_html(out)
        say(f"Wrote {out}")
        return
    from dyngraph.live.service.server import Listener, run_app

    stopping = threading.Event()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    app, listener = run_app(run), Listener(host, port, token, allow_host or [])
    with listener.serving(app, stopping), contextlib.suppress(KeyboardInterrupt):
        say(f"Serving {listener.url}, with the run in {folder}. Ctrl-C stops.")
        stopping.wait()
