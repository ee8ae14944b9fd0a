"""Self-contained HTML pages. Public, since ``essential`` builds its report from the same parts."""

import base64
import functools
from importlib import resources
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


def _modules(package: str) -> dict[str, str]:
    """The addresses of the JavaScript modules in a package's ``scripts`` folder and in ours, by their bare names."""
    files = (file for name in (__name__, package) for file in (resources.files(name) / "scripts").iterdir())
    return {
        file.name.removesuffix(".js"): f"data:text/javascript;base64,{base64.b64encode(file.read_bytes()).decode()}"
        for file in sorted(files, key=lambda file: file.name)
        if file.name.endswith(".js")
    }


def render(template: str, package: str = __name__, **values: Any) -> str:
    """Fill a template from a package's ``templates`` folder. All text is escaped.

    One that extends ``page.html`` names its JavaScript module in the block ``module``, and hands it ``data``. The page
    holds the modules and the installed Plotly, so it needs no network.
    """
    from plotly.offline import get_plotlyjs

    parts = {"version": dyngraph.__version__, "plotly": get_plotlyjs(), "modules": _modules(package)}
    return _environment(package).get_template(template).render(**parts, **values)


def evenly_spaced(count: int, most: int) -> list[int]:
    """Which of some points a chart shows: the first, the last, and up to ``most`` in all."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()
