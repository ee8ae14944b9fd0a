"""A made-up organism, for trying the pipeline offline. Results on it say nothing about real ones."""

import itertools
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dyngraph.io import PathLike, write_table
from essential.data.named import Files
from essential.data.proteome import AMINO_ACIDS

SYNTHETIC_ID = r"SYN\d{4,}"
N_STEPS, N_CYCLES, N_COMPARTMENTS = 12, 3, 24


def write_synthetic(folder: PathLike, *, n_proteins: int = 1200, seed: int = 0) -> Files:
    """Write the files of a made-up organism, for trying things offline.

    Its network has complexes whose members peak together, share a compartment, and tend to be all essential or all not.
    Results on it say nothing about real organisms.

    Parameters
    ----------
    folder
        Where to write. It is made if need be.
    n_proteins
        The number of proteins.
    seed
        The same seed gives the same files.

    Returns
    -------
    Files
        The network, expression, localization and labels; and in ``homology``, sequences and three reference species.

    Examples
    --------
    >>> import tempfile, essential as es
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     data = es.Dataset.read(**write_synthetic(folder, n_proteins=100).inputs)
    >>> len(data), data.is_synthetic
    (100, True)
    """
    rng, folder = np.random.default_rng(seed), Path(folder)
    proteins = np.array([f"SYN{number:04}" for number in range(n_proteins)])
    n_complexes = n_proteins // 16
    in_complex = rng.random(n_proteins) < 0.6
    group = np.where(in_complex, rng.integers(n_complexes, size=n_proteins), n_complexes + np.arange(n_proteins))
    n_groups = n_complexes + n_proteins

    pairs = [pair for at in range(n_complexes) for pair in itertools.combinations(np.flatnonzero(group == at), 2)]
    edges = np.array(pairs)[rng.random(len(pairs)) < 0.6]
    edges = np.vstack([edges, np.column_stack([np.arange(n_proteins), rng.integers(n_proteins, size=n_proteins)])])

    phase = rng.uniform(0, 2 * np.pi, n_groups)[group]
    wave = np.cos(2 * np.pi * np.arange(N_STEPS * N_CYCLES) / N_STEPS - phase[:, None])
    levels = np.exp(rng.normal(2, 1, (n_proteins, 1)) + 0.6 * wave + rng.normal(0, 0.2, wave.shape)).round(3)

    home = rng.integers(N_COMPARTMENTS, size=n_groups)[group]
    terms = np.concatenate([home, rng.integers(N_COMPARTMENTS, size=n_proteins)])
    is_vital = (rng.random(n_groups) < np.where(np.arange(n_groups) < n_complexes, 0.25, 0.03))[group]
    essential = rng.random(n_proteins) < np.where(is_vital, 0.8, 0.04) + 0.25 * (home < 3)
    known = rng.random(n_proteins) < 0.9

    tables = {
        "ppi": {"protein1": proteins[edges[:, 0]], "protein2": proteins[edges[:, 1]]},
        "expression": {"protein": proteins, **{f"t{step}": column for step, column in enumerate(levels.T)}},
        "localization": {"protein": np.tile(proteins, 2), "term": [f"synthetic compartment {term}" for term in terms]},
        "labels": {"protein": proteins[known], "essential": essential[known].astype(int)},
    }
    folder.mkdir(parents=True, exist_ok=True)
    paths = {role: folder / f"synthetic-{role}.tsv" for role in tables}
    for role, columns in tables.items():
        write_table(paths[role], pa.table(columns))
    labels = paths.pop("labels")
    homology = _write_sequences(folder, proteins, essential, rng)
    return Files({**paths, "cycles": N_CYCLES, "name": "a synthetic organism"}, labels, [], homology)


def _write_sequences(
    folder: Path, proteins: NDArray[np.str_], essential: NDArray[np.bool_], rng: np.random.Generator
) -> dict[str, Path]:
    """Essential genes are kept more often in other species, and are often essential there. Few have a paralog."""

    def mutated(gene: NDArray[np.int64], share: float) -> NDArray[np.int64]:
        return np.where(rng.random(len(gene)) < share, rng.integers(20, size=len(gene)), gene)

    def write(path: Path, genes: dict[str, NDArray[np.int64]]) -> Path:
        letters = np.array(list(AMINO_ACIDS))
        path.write_text(
            "".join(f">{name} a synthetic protein\n{''.join(letters[gene])}\n" for name, gene in genes.items())
        )
        return path

    genes = [rng.integers(20, size=length) for length in rng.integers(80, 200, len(proteins))]
    twins = rng.permutation(np.flatnonzero(rng.random(len(proteins)) < np.where(essential, 0.03, 0.25)))
    for first, second in zip(twins[::2], twins[1::2], strict=False):
        genes[second] = mutated(genes[first], 0.3)
    (references := folder / "synthetic-references").mkdir(exist_ok=True)
    for species, divergence in {"Synthetica_prima": 0.25, "Fictilis_secunda": 0.35, "Ficta_tertia": 0.45}.items():
        kept = np.flatnonzero(rng.random(len(proteins)) < np.where(essential, 0.85, 0.55))
        orthologs = {f"{species[:5].upper()}_{at}": mutated(genes[at], divergence) for at in kept}
        write(references / f"{species}.faa", orthologs)
        labels = (rng.random(len(kept)) < np.where(essential[kept], 0.65, 0.12)).astype(int)
        write_table(references / f"{species}.labels.tsv", pa.table({"protein": list(orthologs), "essential": labels}))
    sequences = write(folder / "synthetic-proteins.fasta", dict(zip(proteins.tolist(), genes, strict=True)))
    return {"sequences": sequences, "references": references}
