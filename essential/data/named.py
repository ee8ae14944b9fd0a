"""Public yeast data by name. Files come unmodified from pinned addresses, and are checked and cached."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from dyngraph import InputError

_HOST = "https://raw.githubusercontent.com/"


class Download(NamedTuple):
    name: str
    address: str
    sha256: str
    credit: str


_FILES = {
    file.name: file
    for file in (
        Download(
            "krogan.txt",
            "bipy/Essential-Proteins/7e23d4ba3aff8a37bb671df796a65ec0679697be/Data/original%20krogan.txt",
            "781777a7ee2a3954ecc2cbe93a3be0eeddc91bfba35a6ac284974764db00e395",
            "Krogan et al. 2006",
        ),
        Download(
            "dip.txt",
            "bipy/Essential-Proteins/7e23d4ba3aff8a37bb671df796a65ec0679697be/Data/original%20dip.txt",
            "5d92bad39ccb14ebe36be916ca0a0e60f82863472f8c691e2662f246830a8054",
            "the Database of Interacting Proteins, 2010",
        ),
        Download(
            "biogrid.txt",
            "sha443/EssentialProtienPrediction/674b757a60132df6c050997aeb49883f03bcefc5/data/ppi/biogrid.txt",
            "42c285c33cd3831e464cdc9493f11c551a38d2ead4a3160e61d707cd858d1a0e",
            "BioGRID",
        ),
        Download(
            "expression.txt",
            "Saydemr/EPPuGNN/d04e60788b2a5af534b098ee8d52a9293ef619ed/data/GSE3431_series_matrix_gene.txt",
            "5c5a91091319c2360c28dec4bb31e0f395e33cc35d2fe25aee22206840afc2c2",
            "GEO series GSE3431; Tu et al. 2005",
        ),
        Download(
            "gene_association.sgd.gz",
            "sba1/ontologizer/82cee39d5ebccd8abd16858f07b2b8495b2dbd88/ontologizer.tests/data/gene_association.sgd.gz",
            "26f28dbf7cd75f3921dde58ce9be299132c28bd632f2d5e6ada633cb9648e59a",
            "SGD and the GO Consortium",
        ),
        Download(
            "gene_ontology.obo.gz",
            "sba1/ontologizer/82cee39d5ebccd8abd16858f07b2b8495b2dbd88/ontologizer.tests/data/gene_ontology.1_2.obo.gz",
            "6f38dc71e8b70d2ea5d57a038a7d79a3f5659edda41a4f5e71d68fc335086308",
            "the GO Consortium",
        ),
        Download(
            "ecdep_proteins.zip",
            "LionKingAHAU/ECDEP/963e95b3910479d58ef230c89cbc40fb72ffed8b/Proteins.zip",
            "cdcfde95eff25e062b8c28540abaa64603c0b4d20c3aadb7642f1767ff7eda6e",
            "Ye et al. 2024, from DEG and OGEE",
        ),
    )
}

NETWORKS = {"yeast-krogan": "krogan.txt", "yeast-dip": "dip.txt", "yeast-biogrid": "biogrid.txt"}
_YEAST_LABELS = "Saccharomyces cerevisiae(BioGRID)-Proteins.tsv"


@dataclass(frozen=True)
class Files:
    """A data set on disk: ``Dataset.read(**files.inputs)``, then ``read_labels(files.labels, data)``."""

    inputs: dict[str, Any]
    labels: Path
    credits: list[str]


def fetch(name: str) -> Files:
    """Download ``"yeast-krogan"``, ``"yeast-dip"`` or ``"yeast-biogrid"`` (about 10 MB), unless it is cached.

    ``DYNGRAPH_CACHE`` moves the cache. ``DYNGRAPH_MIRROR`` is an address under which the same files stand by name.
    """
    import pooch

    if name not in NETWORKS:
        raise InputError(f"there is no data set {name!r}; choose from {', '.join(NETWORKS)}")
    cache = Path(os.environ.get("DYNGRAPH_CACHE") or pooch.os_cache("dyngraph"))
    mirror = os.environ.get("DYNGRAPH_MIRROR")
    paths, credits = [], []
    for file in (_FILES[NETWORKS[name]], *(file for file in _FILES.values() if file.name not in NETWORKS.values())):
        address = f"{mirror.rstrip('/')}/{file.name}" if mirror else _HOST + file.address
        try:
            paths.append(Path(pooch.retrieve(address, f"sha256:{file.sha256}", file.name, cache)))
        except (OSError, ValueError) as error:
            raise InputError(
                f"cannot get {address} ({error}); to work offline, save it as {cache / file.name}"
            ) from None
        credits.append(f"{file.name}: {file.credit}")
        logging.getLogger("dyngraph").info(f"Data from {credits[-1]}")
    ppi, expression, localization, ontology, archive = paths
    inputs = {"ppi": ppi, "expression": expression, "cycles": 3, "localization": localization, "ontology": ontology}
    return Files(inputs | {"name": name}, archive / _YEAST_LABELS, credits)
