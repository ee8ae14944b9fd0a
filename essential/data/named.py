"""Public data by name. Files come unmodified from pinned addresses, and are checked and cached."""

import csv
import hashlib
import logging
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from dyngraph import InputError
from dyngraph.io import whole_file

_HOST = "https://raw.githubusercontent.com/"


class Download(NamedTuple):
    name: str
    address: str
    sha256: str | None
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

_POMBASE = "DIT-HAP/DIT_HAP_streamlit/aa7f2f063caf6f1bdfc41fa3f33e3c6b74082840/data/resource/pombase_data/2025-09-01/"
_YEAST_PROTEOMES = (
    Download(
        "orf_trans.fasta.gz",
        "rafaellazo/Bioinformatics/b372a09d1686e2225dd696fba8ab78d852b7d53d/orf_trans.fasta.gz",
        "7e5e0883c6c8688c9cb6151459aaaba8550723fa16965a6c83e1419f8fa28747",
        "SGD, release R64-3-1",
    ),
    Download(
        "peptide.fa",
        _POMBASE + "genome_sequence_and_features/peptide.fa",
        "7d8ae90fd9c86b1343622624475b172ba8bff52eab99c3783d9928bc9185df62",
        "PomBase, release 2025-09-01",
    ),
    Download(
        "gene_viability.tsv",
        _POMBASE + "Gene_metadata/gene_viability.tsv",
        "84924d65b2410a7cb4c052ab41c381a884adacce2ccf088d7902b4b692c1db56",
        "PomBase, release 2025-09-01",
    ),
)
_GEPTOP = "name-lulangya/Geptop3/24006de8d43f7e6375a7d69a171e681822368017/"
REFERENCE_SETS = {
    "bacteria": "NCBI RefSeq and the Database of Essential Genes, as collected for Geptop 3",
    "yeasts": "SGD; Ye et al. 2024, from DEG and OGEE; PomBase",
}
NETWORKS = {"yeast-krogan": "krogan.txt", "yeast-dip": "dip.txt", "yeast-biogrid": "biogrid.txt"}
_YEAST_LABELS = "Saccharomyces cerevisiae(BioGRID)-Proteins.tsv"


@dataclass(frozen=True)
class Files:
    """A data set on disk. ``fetch`` and ``write_synthetic`` return it.

    Attributes
    ----------
    inputs
        Arguments for ``Dataset.read``.
    labels
        The file for ``read_labels``.
    credits
        Whom each file is from.
    homology
        Further arguments for ``Dataset.read``, if there are any, whose features need DIAMOND.

    Examples
    --------
    >>> import tempfile, essential as es
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     files = es.write_synthetic(folder, n_proteins=100)
    ...     data = es.Dataset.read(**files.inputs)
    ...     labels = es.read_labels(files.labels, data)
    >>> len(data)
    100
    """

    inputs: dict[str, Any]
    labels: Path
    credits: list[str]
    homology: dict[str, Any] = field(default_factory=dict)


class ReferenceFiles(NamedTuple):
    name: str
    fasta: Path
    labels: Path | None = None
    aliases: Path | None = None


def cache_folder() -> Path:
    import pooch

    return Path(os.environ.get("DYNGRAPH_CACHE") or pooch.os_cache("dyngraph"))


def _download(file: Download) -> Path:
    import pooch

    mirror, cache = os.environ.get("DYNGRAPH_MIRROR"), cache_folder()
    address = f"{mirror.rstrip('/')}/{file.name}" if mirror else _HOST + file.address
    try:
        return Path(pooch.retrieve(address, file.sha256 and f"sha256:{file.sha256}", file.name, cache))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot get {address} ({error}); to work offline, save it as {cache / file.name}") from None


def fetch(name: str) -> Files:
    """Download a public data set (about 10 MB), unless it is cached.

    ``DYNGRAPH_CACHE`` moves the cache. ``DYNGRAPH_MIRROR`` is an address under which the same files stand by name.

    Parameters
    ----------
    name
        ``"yeast-krogan"``, ``"yeast-dip"`` or ``"yeast-biogrid"``.

    Returns
    -------
    Files
        That network, with expression, localization and labels.

    Raises
    ------
    InputError
        If the name is unknown, or a file cannot be downloaded or has the wrong checksum.

    Examples
    --------
    >>> import essential as es
    >>> data = es.Dataset.read(**fetch("yeast-krogan").inputs)  # doctest: +SKIP
    """
    if name not in NETWORKS:
        raise InputError(f"there is no data set {name!r}; choose from {', '.join(NETWORKS)}")
    paths, credits = [], []
    for file in (_FILES[NETWORKS[name]], *(file for file in _FILES.values() if file.name not in NETWORKS.values())):
        paths.append(_download(file))
        credits.append(f"{file.name}: {file.credit}")
        logging.getLogger("dyngraph").info(f"Data from {credits[-1]}")
    ppi, expression, localization, ontology, archive = paths
    inputs = {"ppi": ppi, "expression": expression, "cycles": 3, "localization": localization, "ontology": ontology}
    return Files(inputs | {"name": name}, archive / _YEAST_LABELS, credits)


def fetch_references(name: str) -> list[ReferenceFiles]:
    """One of ``REFERENCE_SETS``. The bacteria are about 80 MB."""
    if name == "yeasts":
        budding, fission, viability = map(_download, _YEAST_PROTEOMES)
        return [
            ReferenceFiles(
                "Saccharomyces_cerevisiae", budding, _download(_FILES["ecdep_proteins.zip"]) / _YEAST_LABELS
            ),
            ReferenceFiles("Schizosaccharomyces_pombe", fission, viability),
        ]
    species = csv.DictReader(Path(__file__).with_name("bacteria.tsv").read_text().splitlines(), delimiter="\t")
    return [_bacterium(**row) for row in species]


def _bacterium(name: str, number: str, proteome_sha256: str, labels_sha256: str) -> ReferenceFiles:
    """One list has the essential proteins of all species. It is checked through each table that is made from it."""
    fasta = _download(Download(f"{name}.faa", f"{_GEPTOP}datasets3/genomeDataset{number}", proteome_sha256, ""))
    if not (labels := fasta.with_suffix(".labels.tsv")).exists():
        listed = _download(Download("DEG3", _GEPTOP + "DEG3", None, ""))
        essential = set(listed.read_text(errors="replace").split())
        ids = (line[1:].split()[0] for line in fasta.read_text().splitlines() if line.startswith(">"))
        table = ("protein\tessential\n" + "".join(f"{id}\t{int(id in essential)}\n" for id in ids)).encode()
        if hashlib.sha256(table).hexdigest() != labels_sha256:
            listed.unlink()
            raise InputError(f"the list DEG3 that was downloaded does not give the expected labels for {name} (SHA256)")
        with whole_file(labels) as staged:
            staged.write_bytes(table)
    return ReferenceFiles(name, fasta, labels)
