"""Self-contained HTML pages. Public, since ``essential`` builds its report from the same parts."""

import functools
from typing import Any

import jinja2
import numpy as np

import dyngraph
from dyngraph.report.labels import time_labels

__all__ = ["evenly_spaced", "render", "time_labels"]


@functools.cache
def _environment(package: str) -> jinja2.Environment:
    loader = jinja2.ChoiceLoader([jinja2.PackageLoader(package), jinja2.PackageLoader(__name__)])
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters["thousands"] = "{:,}".format
    return environment


def render(template: str, package: str = __name__, **values: Any) -> str:
    """Fill a template from a package's ``templates`` folder. It may extend ``page.html``. All text is escaped."""
    return _environment(package).get_template(template).render(version=dyngraph.__version__, **values)


def evenly_spaced(count: int, most: int) -> list[int]:
    """Which of some points a chart shows: the first, the last, and up to ``most`` in all."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()
