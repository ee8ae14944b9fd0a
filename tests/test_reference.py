"""Every public callable describes its parameters and has an example, and every public name is in the reference."""

import doctest
import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import pytest

import dyngraph
import essential

PACKAGES = (dyngraph, essential)
REFERENCE = Path(__file__).parents[1] / "docs" / "reference"
# Only the library makes these, so the parameters of their constructors are not public.
RESULTS = {
    *("Community", "Snapshot", "Run", "StoredWindow", "Evaluation", "Fitted"),
    *("EventStream", "ExpressionEvents", "FileEvents", "PlantedStream", "StepEvents"),
}
NEED_NETWORK = {"fetch"}  # so their examples may be skipped


def is_ours(thing: object) -> bool:
    return (getattr(thing, "__module__", None) or "").partition(".")[0] in {package.__name__ for package in PACKAGES}


def public_callables() -> dict[str, object]:
    """Public functions and classes, and the methods and properties of those. An inherited one is listed once."""
    found = {}
    for package in PACKAGES:
        for name in package.__all__:
            thing = getattr(package, name)
            found[f"{package.__name__}.{name}"] = thing
            for owner in filter(is_ours, getattr(thing, "__mro__", ())):
                found |= dict(members(owner))
    return found


def members(owner: type) -> Iterator[tuple[str, object]]:
    for name, member in vars(owner).items():
        if isinstance(member, classmethod | staticmethod):
            member = member.__func__
        if not name.startswith("_") and (inspect.isfunction(member) or isinstance(member, property | cached_property)):
            yield f"{owner.__module__.partition('.')[0]}.{owner.__name__}.{name}", member


def parameters(thing: object) -> list[str]:
    if inspect.isclass(thing) and not (is_ours(thing.__init__) or hasattr(thing, "_fields")):
        return []
    if not callable(thing) or thing.__name__ in RESULTS:
        return []
    return [name for name in inspect.signature(thing).parameters if name not in ("self", "cls") and name[0] != "_"]


def described(text: str) -> set[str]:
    """The names that have an indented description under Parameters, or under Attributes as a record's fields do."""
    sections = re.findall(r"^(?:Parameters|Attributes)\n-+\n(.*?)(?=^[\w ]+\n-+\n|\Z)", text, re.M | re.S)
    entries = re.findall(r"^([*\w][*\w, ]*)(?::.*)?\n +\S", "\n".join(sections), re.M)
    return {name.strip("* ") for entry in entries for name in entry.split(",")}


def gaps(thing: object) -> list[str]:
    """What a docstring lacks. A property needs only a description."""
    text = inspect.getdoc(thing) or ""
    missing = [f"parameter {name}" for name in parameters(thing) if name not in described(text)]
    if not text:
        missing.append("description")
    examples = doctest.DocTestParser().get_examples(text)
    is_skipped = any(example.options.get(doctest.SKIP) for example in examples)
    if callable(thing) and (not examples or (is_skipped and thing.__name__ not in NEED_NETWORK)):
        missing.append("example")
    return missing


CALLABLES = public_callables()


@pytest.mark.parametrize("name", CALLABLES)
def test_a_public_callable_describes_its_parameters_and_has_an_example(name):
    assert gaps(CALLABLES[name]) == []


def test_gaps_are_found():
    def scale(values, factor, *, offset=0, **options):
        """Multiply `values` by `factor`.

        Parameters
        ----------
        values, **options
            Described.
        offset

        Returns
        -------
        factor
            Not a parameter here.

        Examples
        --------
        >>> scale([1], 2)  # doctest: +SKIP
        """

    assert gaps(scale) == ["parameter factor", "parameter offset", "example"]
    assert gaps(lambda: 0) == ["description", "example"]
    assert gaps(property(lambda self: 0)) == ["description"]


def test_every_public_name_is_in_the_reference_once():
    listed = [name for page in REFERENCE.glob("*.md") for name in re.findall(r"^::: (\S+)", page.read_text(), re.M)]
    assert sorted(listed) == sorted(f"{package.__name__}.{name}" for package in PACKAGES for name in package.__all__)
