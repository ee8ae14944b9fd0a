"""Operations on the bits of 64-bit words. LLVM recognises these idioms, and emits single instructions for them."""

from typing import Any

import numpy as np

from dyngraph.jit.arrays import Bytes
from dyngraph.jit.compiling import tiny


@tiny
def count_bits(word: int) -> int:
    """Sums of neighbouring bits, then of pairs and of nibbles. The product adds the eight bytes up in the highest."""
    sums = np.uint64(np.int64(word))
    sums -= sums >> np.uint64(1) & np.uint64(0x5555555555555555)
    sums = (sums & np.uint64(0x3333333333333333)) + (sums >> np.uint64(2) & np.uint64(0x3333333333333333))
    sums = (sums + (sums >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return int(np.int64(sums * np.uint64(0x0101010101010101) >> np.uint64(56)))


@tiny
def _less_one(word: int) -> Any:
    """Unsigned, since the compiler may assume that a signed difference does not wrap around."""
    return np.int64(np.uint64(np.int64(word)) - np.uint64(1))


@tiny
def lowest_bit(word: int) -> int:
    """The place of the lowest set bit."""
    return count_bits(~word & _less_one(word))


@tiny
def without_lowest_bit(word: int) -> int:
    return word & _less_one(word)


@tiny
def word_at(data: Bytes, at: int, count: int) -> Any:
    """From one to eight bytes as a little-endian word."""
    word = np.uint64(0)
    for k in range(count):
        word |= np.uint64(data[at + k]) << np.uint64(8 * k)
    return word
