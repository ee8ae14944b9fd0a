"""Models by the names that the command line knows, and the suites that make up each paper's comparison."""

import inspect
import re
from collections.abc import Callable
from functools import partial

from dyngraph import InputError
from essential.features.topology import CENTRALITIES
from essential.inputs.dataset import Dataset
from essential.inputs.kinds import KINDS
from essential.models.base import Model
from essential.models.baselines import Ranker, Shallow
from essential.models.deepep import DeepEP
from essential.models.ecdep import ECDEP, RECURRENT
from essential.models.ensemble import Ensemble
from essential.models.ep_edl import EPEDL
from essential.models.gcn import GCN
from essential.models.mbiep import MBIEP
from essential.models.orthologs import FromOrthologs

Makers = dict[str, Callable[..., Model]]

_RANKERS: Makers = {name: partial(Ranker, by=name) for name in CENTRALITIES}
_BESIDE_DEEPEP: Makers = {
    **{
        learner + "-raw" * raw: partial(Shallow, learner=learner, undersample=not raw)
        for learner in ("svm", "tree", "forest", "adaboost", "bayes")
        for raw in (True, False)
    },
    **{f"deepep-{name}": partial(DeepEP, topology=name) for name in ("dc", "cc", "ec", "bc", "nc", "lac")},
    **{f"deepep-ratio-{ratio}": partial(DeepEP, ratio=ratio, resample=False) for ratio in (1, 1.5, 2, 2.5, 3)},
    "deepep-no-sampler": partial(DeepEP, ratio=None),
}
_BESIDE_ECDEP: Makers = {
    "mbiep": MBIEP,
    "gcn": GCN,
    "ep-edl": EPEDL,
    **{
        f"{learner.removeprefix('linear-')}-{suffix}": partial(Shallow, learner=learner, inputs=inputs)
        for suffix, inputs in (("rfe", "ecdep"), ("hidden", "hidden"))
        for learner in ("logistic", "linear-svm", "forest", "adaboost")
    },
    "ecdep-communities-only": partial(ECDEP, localization=None),
    "ecdep-localization-only": partial(ECDEP, topology=None),
    "ecdep-no-rfe": partial(ECDEP, n_communities=None),
    "ecdep-no-sampler": partial(ECDEP, ratio=None),
    "ecdep-pca": partial(ECDEP, localization="pca"),
    **{f"ecdep-{kind}": partial(ECDEP, topology=kind) for kind in ("node2vec", *RECURRENT)},
}
_ABLATIONS: Makers = {f"ensemble-without-{kind}": partial(Ensemble, without=(kind,)) for kind in KINDS}
MODELS: Makers = {
    "ensemble": Ensemble,
    **_ABLATIONS,
    "orthologs": FromOrthologs,
    "ecdep": ECDEP,
    "deepep": DeepEP,
    **_RANKERS,
    **_BESIDE_DEEPEP,
    **_BESIDE_ECDEP,
}
_NEED_LOCALIZATION = ("ecdep-communities-only", "ecdep-localization-only", "ecdep-pca")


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
    maker = MODELS.get(name.lower())
    if step := re.fullmatch(r"ecdep-without-step-(\d+)", name.lower()):
        maker = partial(ECDEP, without_step=int(step[1]))
    if maker is None:
        raise InputError(f"there is no model {name!r}; choose from {', '.join(MODELS)} or ecdep-without-step-N")
    shared = {"random_state": seed, "device": device}
    return maker(data, **{key: value for key, value in shared.items() if key in inspect.signature(maker).parameters})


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
