"""What both commands share: notes and progress on standard error, and mistakes as one message."""

import atexit
import contextlib
import gc
import logging
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Annotated

import typer
from rich.console import Console

import dyngraph
from dyngraph.errors import InputError, spelling_flags
from dyngraph.extras import require_extra

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(text: object) -> None:
    """Text from users' files may hold control characters, which a terminal would obey."""
    console.print(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], str(text)))


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


@contextlib.contextmanager
def progress(label: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """A bar that shows on a terminal only, and goes when done. Yields the function that advances it."""
    from rich import progress as bars

    count = bars.TextColumn("{task.completed:,.0f}" + (f" of {total:,}" if total else ""))
    columns = bars.TextColumn("{task.description}", markup=False), bars.BarColumn(), count, bars.TimeElapsedColumn()
    with bars.Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False
    ) as bar:
        task = bar.add_task(label, total=total)
        yield lambda amount: bar.advance(task, amount)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"dyngraph {dyngraph.__version__}")
        raise typer.Exit


def new_app(purpose: str) -> typer.Typer:
    app = typer.Typer(help=purpose, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

    @app.callback()
    def options(
        version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
    ) -> None:
        pass

    return app


def run_command(app: typer.Typer, name: str, arguments: Sequence[str] | None) -> None:
    """With no ``arguments`` the process is ours, and they are those of its command line."""
    if arguments is None:
        gc.set_threshold(100_000)  # Imports and reading make millions of objects that stay, so collecting frees little.
        atexit.register(gc.freeze)  # A last collection would only free what the system is about to.
    logger, handler = logging.getLogger("dyngraph"), _Notes()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        with require_extra(), spelling_flags():
            app(arguments, prog_name=name)
    except (InputError, OSError, ModuleNotFoundError, MemoryError) as error:
        say(f"Error: {str(error) or 'out of memory'}")
        sys.exit(1)
    finally:
        logger.removeHandler(handler)
