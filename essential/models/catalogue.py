"""Models by the names that the command line knows, and the suites that make up each paper's comparison."""

import inspect
import re
from typing import Any, NamedTuple

import essential as es
from dyngraph import InputError
from essential.features.topology import CENTRALITIES
from essential.inputs.dataset import Dataset
from essential.inputs.kinds import KINDS
from essential.models.base import Model


class Entry(NamedTuple):
    """A model's class goes by its public name, so that torch is imported only for a model that uses it."""

    class_name: str
    settings: dict[str, Any]

    @property
    def model_class(self) -> Any:
        return getattr(es, self.class_name)

    def takes(self, parameter: str) -> bool:
        return parameter in inspect.signature(self.model_class).parameters


def _entry(class_name: str, **settings: Any) -> Entry:
    return Entry(class_name, settings)


_BESIDE_DEEPEP = {
    **{
        learner + "-raw" * raw: _entry("Shallow", learner=learner, undersample=not raw)
        for learner in ("svm", "tree", "forest", "adaboost", "bayes")
        for raw in (True, False)
    },
    **{f"deepep-{name}": _entry("DeepEP", topology=name) for name in ("dc", "cc", "ec", "bc", "nc", "lac")},
    **{f"deepep-ratio-{ratio}": _entry("DeepEP", ratio=ratio, resample=False) for ratio in (1, 1.5, 2, 2.5, 3)},
    "deepep-no-sampler": _entry("DeepEP", ratio=None),
}
_BESIDE_ECDEP = {
    "mbiep": _entry("MBIEP"),
    "gcn": _entry("GCN"),
    "ep-edl": _entry("EPEDL"),
    **{
        f"{learner.removeprefix('linear-')}-{suffix}": _entry("Shallow", learner=learner, inputs=inputs)
        for suffix, inputs in (("rfe", "ecdep"), ("hidden", "hidden"))
        for learner in ("logistic", "linear-svm", "forest", "adaboost")
    },
    "ecdep-communities-only": _entry("ECDEP", localization=None),
    "ecdep-localization-only": _entry("ECDEP", topology=None),
    "ecdep-no-rfe": _entry("ECDEP", n_communities=None),
    "ecdep-no-sampler": _entry("ECDEP", ratio=None),
    "ecdep-pca": _entry("ECDEP", localization="pca"),
    **{f"ecdep-{kind}": _entry("ECDEP", topology=kind) for kind in ("node2vec", "gru", "bigru", "lstm", "bilstm")},
}
MODELS = {
    "ensemble": _entry("Ensemble"),
    **{f"ensemble-without-{kind}": _entry("Ensemble", without=(kind,)) for kind in KINDS},
    "orthologs": _entry("FromOrthologs"),
    "ecdep": _entry("ECDEP"),
    "deepep": _entry("DeepEP"),
    **{name: _entry("Ranker", by=name) for name in CENTRALITIES},
    **_BESIDE_DEEPEP,
    **_BESIDE_ECDEP,
}
_NEED_LOCALIZATION = ("ecdep-communities-only", "ecdep-localization-only", "ecdep-pca")


def entry_named(name: str) -> Entry:
    if step := re.fullmatch(r"ecdep-without-step-(\d+)", name.lower()):
        return _entry("ECDEP", without_step=int(step[1]))
    if name.lower() not in MODELS:
        raise InputError(f"there is no model {name!r}; choose from {', '.join(MODELS)} or ecdep-without-step-N")
    return MODELS[name.lower()]


def make_model(name: str, data: Dataset, seed: int = 0, device: str = "auto") -> Model:
    """Make a model by the name that the command line has for it.

    Parameters
    ----------
    name
        Such as ``"ensemble"``, ``"ecdep"`` or ``"dc"``, in any letter case. docs/models.md lists them.
    data
        The dataset.
    seed, device
        The model's ``random_state`` and ``device``, if it has them.

    Returns
    -------
    Model
        Not yet fitted.

    Raises
    ------
    InputError
        If there is no model of that name.

    Examples
    --------
    >>> import essential as es
    >>> data = es.Dataset.read([("a", "b"), ("a", "c"), ("a", "d")])
    >>> make_model("dc", data).by
    'dc'
    """
    entry, shared = entry_named(name), {"random_state": seed, "device": device}
    return entry.model_class(data, **entry.settings, **{key: shared[key] for key in filter(entry.takes, shared)})


def suite(paper: str, data: Dataset) -> list[str]:
    """The models that a paper compares.

    Parameters
    ----------
    paper
        ``"deepep"`` or ``"ecdep"``.
    data
        A dataset with expression. Some of ECDEP's comparisons are left out if it has no localization or no sequences.

    Returns
    -------
    list of str
        Names for ``make_model``, the paper's own model first.

    Raises
    ------
    InputError
        If the paper is neither, or the dataset has no expression.

    Examples
    --------
    >>> data = Dataset.read([("a", "b")], expression={"a": [9, 1, 1, 1], "b": [9, 1, 9, 1]})
    >>> suite("deepep", data)[:4]
    ['deepep', 'dc', 'bc', 'cc']
    """
    if paper not in ("deepep", "ecdep"):
        raise InputError(f"there is no suite {paper!r}; choose deepep or ecdep")
    data.require_expression()
    n_steps = 0 if data.events is None else len(data.events.steps)
    if paper == "deepep":
        return ["deepep", "dc", "bc", "cc", "ec", "nc", "lac", "pec", "wdc", *_BESIDE_DEEPEP]
    others = [name for name in _BESIDE_ECDEP if data.localization or name not in _NEED_LOCALIZATION]
    others = [name for name in others if data.sequences or name != "ep-edl"]
    return ["ecdep", *CENTRALITIES[:10], "deepep", *others, *(f"ecdep-without-step-{step}" for step in range(n_steps))]
