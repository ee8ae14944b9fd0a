"""Single events as bytes, for ``_waiting_kernels`` to read many at once. Packing an event also checks its ids' range.

An event is two 64-bit ids, a 64-bit time and one byte for its kind. Text ids follow that, and their lengths stand in
their place. A weight, if it has one, comes last.
"""

import struct
from collections.abc import Callable
from typing import Any

from dyngraph.graph._waiting_kernels import REMOVAL, WITH_WEIGHT

type Packer = Callable[[Any, Any, Any], bytes]
# Raised for an event that cannot be packed. It then goes as a batch, which takes it or says what is wrong with it.
UNPACKABLE = struct.error, UnicodeError
MOST_WAITING = 4096  # few enough to stay in the processor's cache
_KIND_AT = 24
_pack_weight = struct.Struct("d").pack


def as_removal(packed: bytes) -> bytes:
    return b"%b%c%b" % (packed[:_KIND_AT], REMOVAL, packed[_KIND_AT + 1 :])


def with_weight(packed: bytes, weight: float) -> bytes:
    return b"%b%c%b%b" % (packed[:_KIND_AT], WITH_WEIGHT, packed[_KIND_AT + 1 :], _pack_weight(weight))


def _text_packer(time_code: str) -> Packer:
    pack = struct.Struct(f"H6xH6x{time_code}x").pack

    def pack_text(u: str, v: str, tick: float) -> bytes:
        first, second = u.encode(), v.encode()
        return pack(len(first), len(second), tick) + first + second

    return pack_text


PACKERS: dict[tuple[bool, bool], Packer] = {  # by whether ids are text, and whether times are floats
    (False, False): struct.Struct("qqqx").pack,
    (False, True): struct.Struct("qqdx").pack,
    (True, False): _text_packer("q"),
    (True, True): _text_packer("d"),
}
