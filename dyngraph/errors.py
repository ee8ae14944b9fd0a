"""The one exception for mistakes in what a user passed in, and how its messages name an option."""

import contextlib
import shlex
from collections.abc import Iterator


class InputError(ValueError):
    """Input that breaks a rule. The message names the value, the rule and a way out.

    Parameters
    ----------
    problem
        What is wrong. It is kept as an attribute.
    advice
        The part of the message that names options to try, if any. It is also kept.

    Examples
    --------
    >>> import dyngraph
    >>> try:
    ...     dyngraph.Leiden(resolution=0)
    ... except InputError as error:
    ...     print(error)
    resolution=0 must be a number above 0
    """

    def __init__(self, problem: str, advice: str = "") -> None:
        super().__init__(f"{problem}; {advice}" if advice else problem)
        self.problem, self.advice = problem, advice


class NotFound(InputError):
    """A node, a community or a window that a run does not have. The service answers it with 404."""


class TooManyMemberships(InputError):
    """TILES has passed its ``max_memberships``. The tracker is whole, and ``counts.events`` says how far it has got.

    Parameters
    ----------
    problem, advice
        As for ``InputError``.

    Examples
    --------
    >>> from dyngraph import Tiles
    >>> tiles = Tiles(max_memberships=100)
    >>> try:
    ...     tiles.update([(u, u + step) for u in range(50_000) for step in (1, 2)])
    ... except TooManyMemberships:
    ...     0 < tiles.counts.events < 100_000
    True
    """


_spells_flags = False


@contextlib.contextmanager
def spelling_flags() -> Iterator[None]:
    """While a command runs, messages from any thread name its flags rather than the library's arguments."""
    global _spells_flags
    before, _spells_flags = _spells_flags, True
    try:
        yield
    finally:
        _spells_flags = before


def option(name: str, value: object = ...) -> str:
    """An option as the user would type it, with a value if one is given.

    Examples
    --------
    >>> option("time_unit", "ms"), option("bipartite", True)
    ("time_unit='ms'", 'bipartite=True')
    >>> with spelling_flags():
    ...     option("time_format", "%d %b"), option("bipartite", False), option("lateness")
    ("--time-format '%d %b'", '--no-bipartite', '--lateness')
    """
    if not _spells_flags:
        return f"{name}={'' if value is ... else repr(value)}"
    flag = f"--{'no-' * (value is False)}{name.replace('_', '-')}"
    return flag if value is ... or isinstance(value, bool) else f"{flag} {shlex.quote(str(value))}"
