"""The one training loop: branches of layers, one for each input, joined into one output unit."""

import contextlib
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit
from torch import nn
from torch.nn.utils import parameters_to_vector
from torch.optim.swa_utils import update_bn

from dyngraph import InputError
from essential.features.imputation import Input, donors
from essential.inputs.dataset import Dataset
from essential.models.base import Model, Places
from essential.models.sampler import Sampler

_SCORING_BATCH = 2048
_N_DRAWS = 6


class Branch(NamedTuple):
    parts: Input
    layers: nn.Module


class _Network(nn.Module):
    def __init__(self, data: Dataset, branches: Sequence[Branch], trunk: Callable[[int], nn.Module]) -> None:
        super().__init__()
        self.data, self.covered = data, [[covered for _, covered in branch.parts] for branch in branches]
        self.inputs = [[torch.as_tensor(values) for values, _ in branch.parts] for branch in branches]
        self.draw(np.random.default_rng(0))
        self.branches = nn.ModuleList(branch.layers for branch in branches)
        self.trunk: nn.Module = nn.Identity()
        with torch.no_grad():  # the widths follow from what the layers give
            self.trunk = trunk(self.eval().hidden(torch.zeros(1, dtype=torch.long)).shape[1])
            self.output = nn.Linear(self.eval().hidden(torch.zeros(1, dtype=torch.long)).shape[1], 1)

    def move_to(self, device: torch.device) -> None:
        self.inputs = [[values.to(device) for values in parts] for parts in self.inputs]
        self.to(device)

    def draw(self, rng: np.random.Generator) -> None:
        """Choose again whose rows stand in for the proteins that an input lacks."""
        device = self.inputs[0][0].device
        self.rows = [
            [torch.as_tensor(donors(self.data, covered, rng), device=device) for covered in parts]
            for parts in self.covered
        ]

    def hidden(self, places: torch.Tensor) -> torch.Tensor:
        parts = []
        for layers, inputs, rows in zip(self.branches, self.inputs, self.rows, strict=True):
            drawn = [values[taken[places]] for values, taken in zip(inputs, rows, strict=True)]
            parts.append(layers(drawn[0] if len(drawn) == 1 else torch.cat(drawn, dim=1)))
        return self.trunk(torch.cat(parts, dim=1))

    def forward(self, places: torch.Tensor) -> torch.Tensor:
        return self.output(self.hidden(places))[:, 0]


def choose_device(name: str) -> torch.device:
    try:
        device = torch.device(("cuda" if torch.cuda.is_available() else "cpu") if name == "auto" else name)
        torch.zeros(1, device=device)
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"the device {name!r} cannot be used ({str(error).splitlines()[0]}); try 'cpu'") from None
    return device


@contextlib.contextmanager
def _repeatable(seed: int, device: torch.device) -> Iterator[None]:
    """One thread, so that sums round alike with any number of cores; layers this small gain nothing from more."""
    n_threads = torch.get_num_threads()
    torch.set_num_threads(1)
    gpus = [device] if device.type == "cuda" else []
    try:
        with torch.random.fork_rng(gpus), torch.backends.cudnn.flags(enabled=True, deterministic=True):
            torch.default_generator.manual_seed(seed)
            for gpu in gpus:
                with torch.cuda.device(gpu):
                    torch.cuda.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(n_threads)


def _mean_over_draws(network: _Network, rng: np.random.Generator) -> torch.Tensor:
    """Of the last hidden layer. The output unit is linear in that, so this also gives the mean log odds."""

    def hidden(places: Places) -> torch.Tensor:
        network.draw(rng)
        batches = torch.as_tensor(places, device=network.output.weight.device).split(_SCORING_BATCH)
        return torch.cat([network.hidden(batch) for batch in batches])

    found = hidden(np.arange(len(network.data)))
    if len(lacking := np.flatnonzero(~np.all([covered for parts in network.covered for covered in parts], axis=0))):
        found[lacking] = sum((hidden(lacking) for _ in range(_N_DRAWS - 1)), found[lacking]) / _N_DRAWS
    return found


class NeuralModel(Model):
    """A subclass declares its branches. Scores are corrected from the sampled class ratio to the real one."""

    epochs: int
    batch_size: int
    learning_rate: float
    ratio: float | None
    average: bool
    device: str
    resample: bool = True
    _optimizer: Callable[..., torch.optim.Optimizer]

    @abstractmethod
    def features(self) -> list[Input]: ...

    @abstractmethod
    def _branches(self, places: Places, y: NDArray[np.int64]) -> list[Branch]:
        """Fresh layers for each input. Whatever is chosen by labels is chosen here, from the training ones."""

    def _trunk(self, width: int) -> nn.Module:
        return nn.Identity()

    def _fit(self, places: Places, y: NDArray[np.int64]) -> None:
        device, rng = choose_device(self.device), np.random.default_rng(self.random_state)
        sampler = Sampler(y, self.ratio, self.resample)
        with _repeatable(int(rng.integers(2**63)), device):
            network = _Network(self.data, self._branches(places, y), self._trunk)
            network.move_to(device)
            epochs = list(sampler.epochs(self.epochs, rng))
            self._train(network, torch.as_tensor(places, device=device), y, epochs, rng)
            with torch.no_grad():
                hidden = _mean_over_draws(network.eval(), rng)
                log_odds = network.output(hidden)[:, 0]
        self.hidden_ = hidden.cpu().numpy()
        self.scores_ = expit(log_odds.cpu().numpy().astype(np.float64) + sampler.correction)

    def _train(
        self, network: _Network, proteins: torch.Tensor, y: Places, epochs: list[Places], rng: np.random.Generator
    ) -> None:
        targets = torch.as_tensor(y, dtype=torch.float32, device=proteins.device)
        speed = {"fused" if self._optimizer is torch.optim.Adam else "foreach": True}
        optimizer = self._optimizer(network.parameters(), lr=self.learning_rate, **speed)
        mean_weights = torch.zeros_like(parameters_to_vector(network.parameters()))
        network.train()
        for epoch in epochs:
            network.draw(rng)
            # Batches of even size: batch norm cannot learn from a last one of a single protein.
            n_batches = max(len(epoch) // max(self.batch_size, 2), 1)
            batches = torch.as_tensor(epoch, device=proteins.device).tensor_split(n_batches)
            for batch in batches:
                optimizer.zero_grad()
                nn.functional.binary_cross_entropy_with_logits(network(proteins[batch]), targets[batch]).backward()
                optimizer.step()
            mean_weights += parameters_to_vector(network.parameters()).detach() / len(epochs)
        if self.average:
            with torch.no_grad():
                sizes = [weights.numel() for weights in network.parameters()]
                for weights, mean in zip(network.parameters(), mean_weights.split(sizes), strict=True):
                    weights.copy_(mean.view_as(weights))
            update_bn([proteins[batch] for batch in batches], network)


class FixedNeuralModel(NeuralModel):
    """A network for comparison, whose training settings are constants of its class and not parameters."""

    ratio, average, learning_rate = 1.0, True, 0.001

    def __init__(self, data: Dataset, *, device: str = "auto", random_state: int | None = 0) -> None:
        self.data, self.device, self.random_state = data, device, random_state
