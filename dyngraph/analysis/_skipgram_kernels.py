"""Skip-gram with negative sampling. Rows of the two matrices are padded to whole lanes, and stored end to end.

word2vec draws five negatives for each of a node's contexts. Here a node draws one set, and weighs it to count for as
many. The objective is the same, and a step touches far fewer rows.
"""

import numpy as np
from numpy.typing import NDArray

from dyngraph.analysis._walk_kernels import END, draw, stream_of
from dyngraph.jit import Floats, Int32s, Int64s, hot, threaded, tiny
from dyngraph.jit.lanes import FLOAT_LANES, load, spread, store, total

type Float32s = NDArray[np.float32]

NEGATIVES = 5  # for each context
_LONGEST = 12.0  # that a vector may get; several times the usual
_REACH, _STEPS = 8.0, 1024
_SIGMOID = (1 / (1 + np.exp(-np.linspace(-_REACH, _REACH, _STEPS + 1)))).astype(np.float32)


@tiny
def _dot(a: Float32s, a_start: int, b: Float32s, b_start: int, width: int) -> float:
    products = spread(np.float32(0))
    for at in range(0, width, FLOAT_LANES):
        products = products + load(a, a_start + at) * load(b, b_start + at)
    return total(products)


@tiny
def _step(
    vectors: Float32s,
    contexts: Float32s,
    width: int,
    row: int,
    targets: Int64s,
    errors: Float32s,
    n_true: int,
    count: int,
    rate: float,
) -> None:
    """All errors come before any update, so that the processor can work on several at once."""
    for k in range(count):
        score = min(max(_dot(vectors, row, contexts, targets[k], width), -_REACH), _REACH)
        belief = _SIGMOID[int((score + _REACH) * (_STEPS / (2 * _REACH)) + 0.5)]
        errors[k] = rate * (1 - belief) if k < n_true else -rate * n_true * NEGATIVES / (count - n_true) * belief
    # Around a hub one row comes up many times in a step. Updates can then overshoot, and would grow without end.
    shrink = spread(np.float32(min(1.0, _LONGEST / np.sqrt(_dot(vectors, row, vectors, row, width) + 1e-9))))
    for at in range(0, width, FLOAT_LANES):
        vector = moved = load(vectors, row + at) * shrink
        for k in range(count):
            error, context = spread(errors[k]), load(contexts, targets[k] + at)
            moved = moved + error * context
            store(contexts, targets[k] + at, context + error * vector)
        store(vectors, row + at, moved)


@hot
def _train_on(
    walk: Int32s,
    vectors: Float32s,
    contexts: Float32s,
    width: int,
    noise: Int32s,
    window: int,
    negatives: int,
    rate: float,
    stream: int,
    targets: Int64s,
    errors: Float32s,
) -> None:
    for centre in range(len(walk)):
        stream, chance = draw(stream)
        reach = 1 + int(chance * window)  # so near contexts count for more, as in word2vec
        count = 0
        for other in range(max(centre - reach, 0), min(centre + reach + 1, len(walk))):
            targets[count] = int(walk[other]) * width
            count += int(other != centre)
        for k in range(negatives):
            stream, chance = draw(stream)
            targets[count + k] = int(noise[int(chance * len(noise))]) * width
        _step(vectors, contexts, width, int(walk[centre]) * width, targets, errors, count, count + negatives, rate)


@threaded
def train(
    walks: Int32s,
    vectors: Float32s,
    contexts: Float32s,
    width: int,
    noise: Int32s,
    window: int,
    negatives: int,
    rates: Floats,
    seed: int,
    first: int,
) -> None:
    """``noise`` lists each node as often as it is to be drawn. Each walk has its own learning rate."""
    targets, errors = np.zeros(2 * window + negatives + 1, np.int64), np.zeros(2 * window + negatives, np.float32)
    for i in range(len(walks)):
        if walks[i, 1] != END:
            stream = stream_of(seed, first + i)
            _train_on(walks[i], vectors, contexts, width, noise, window, negatives, rates[i], stream, targets, errors)
