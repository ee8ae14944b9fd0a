"""The layers from which the networks' branches are declared."""

from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import nn


def dense(*widths: int, normalized: int | None = None) -> nn.Sequential:
    """Linear layers with ReLU through these widths, and batch norm after the layer of the given number."""
    layers: list[nn.Module] = []
    for number in range(1, len(widths)):
        layers += [nn.Linear(widths[number - 1], widths[number]), nn.ReLU()]
        layers += [nn.BatchNorm1d(widths[number])] * (number == normalized)
    return nn.Sequential(*layers)


class MultiScale(nn.Module):
    """Convolutions of several widths over time, with the cycles as channels; ReLU; then the maximum over time."""

    def __init__(self, n_cycles: int, widths: tuple[int, ...] = (1, 3, 5), n_filters: int = 8) -> None:
        super().__init__()
        # One matrix product over the widest window serves them all, with the narrower filters masked. On inputs this
        # small, each call of a real convolution costs more than the whole product.
        self.reach = max(widths) // 2
        inside = torch.tensor(widths)[:, None] // 2 >= torch.arange(-self.reach, self.reach + 1).abs()
        self.register_buffer("mask", inside.repeat_interleave(n_filters, dim=0).repeat(1, n_cycles).float())
        self.filters = nn.Linear(n_cycles * max(widths), len(widths) * n_filters)

    def forward(self, series: torch.Tensor) -> torch.Tensor:
        windows = nn.functional.pad(series, (self.reach, self.reach)).unfold(2, 2 * self.reach + 1, 1)
        weights = self.filters.weight * self.get_buffer("mask")
        return nn.functional.linear(windows.transpose(1, 2).flatten(2), weights, self.filters.bias).amax(dim=1).relu()


class OverTime(nn.Module):
    """The maximum over the last axis."""

    def forward(self, series: torch.Tensor) -> torch.Tensor:
        return series.amax(dim=-1)


class Recurrent(nn.Module):
    """A ``"gru"``, ``"lstm"``, ``"bigru"`` or ``"bilstm"`` over the steps, its outputs flattened into a dense layer."""

    def __init__(self, kind: str, n_steps: int, dim: int, hidden: int = 16, width: int = 16) -> None:
        super().__init__()
        both_ways = kind.startswith("bi")
        self.cells = (nn.GRU if kind.endswith("gru") else nn.LSTM)(
            dim, hidden, batch_first=True, bidirectional=both_ways
        )
        self.summary = dense(n_steps * hidden * (1 + both_ways), width)

    def forward(self, series: torch.Tensor) -> torch.Tensor:
        return self.summary(self.cells(series)[0].flatten(1))


class GraphConvolution(nn.Module):
    """Two layers of Kipf and Welling's. Its input is the places of the proteins whose rows are wanted."""

    def __init__(self, edges: np.ndarray, features: np.ndarray, hidden: int = 64, width: int = 16) -> None:
        super().__init__()
        n = len(features)
        u, v = np.vstack([edges, edges[:, ::-1], np.arange(n).repeat(2).reshape(-1, 2)]).T
        scale = np.bincount(u) ** -0.5
        weights = (scale[u] * scale[v]).astype(np.float32)
        ends = torch.as_tensor(np.array([u, v]))
        with torch.sparse.check_sparse_tensor_invariants():
            self.register_buffer("spread", torch.sparse_coo_tensor(ends, torch.as_tensor(weights), (n, n)).coalesce())
        self.register_buffer("smoothed", torch.as_tensor(sparse.csr_array((weights, (u, v))) @ features))
        self.first, self.second = dense(features.shape[1], hidden).append(nn.Dropout(0.5)), nn.Linear(hidden, width)

    def forward(self, places: torch.Tensor) -> torch.Tensor:
        messages = self.second(self.first(self.get_buffer("smoothed")))
        return torch.sparse.mm(self.get_buffer("spread"), messages)[places].relu()


class MotifMaxima(nn.Module):
    """Convolutions over proteins' profiles, ReLU, and the maximum over each sequence. Its input is the genes' rows."""

    def __init__(
        self, scores: np.ndarray, starts: np.ndarray, lengths: np.ndarray, widths: tuple[int, ...], n_filters: int
    ) -> None:
        super().__init__()
        self._scores, self._starts, self._lengths = scores, starts, lengths
        self.filters = nn.ModuleList(nn.Conv1d(scores.shape[1], n_filters, width) for width in widths)
        self._gap = np.zeros((max(widths) - 1, scores.shape[1]), scores.dtype)

    def forward(self, genes: torch.Tensor) -> torch.Tensor:
        return torch.cat([self._maxima(part) for part in genes.split(64)])

    def _maxima(self, genes: torch.Tensor) -> torch.Tensor:
        """The proteins stand end to end, so none is padded. Only the best windows are worked out with gradients."""
        starts, lengths = self._starts[rows := genes.cpu().numpy()], self._lengths[rows]
        pieces = (
            piece for at, n in zip(starts, lengths, strict=True) for piece in (self._scores[at : at + n], self._gap)
        )
        series = torch.as_tensor(np.concatenate(list(pieces)), device=genes.device).float() / 8  # to about unit size
        firsts, found = np.cumsum(lengths + len(self._gap)) - lengths - len(self._gap), []
        layer: Any
        for layer in self.filters:
            with torch.no_grad():
                fits = layer(series.T)
                best = torch.stack(
                    [at + fits[:, at : at + n].max(dim=1).indices for at, n in zip(firsts, lengths, strict=True)]
                )
            found.append((series.unfold(0, layer.kernel_size[0], 1)[best] * layer.weight).sum(dim=(2, 3)) + layer.bias)
        return torch.cat(found, dim=1).relu()
