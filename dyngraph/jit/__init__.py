"""How the project compiles: a few decorators, a mutable struct, and some machine instructions.

All use of Numba's internals is in this package.

``@kernel`` code may allocate. ``@hot`` code may not, and in return counts no references: Numba would otherwise pay
two atomic operations for each array read from a struct, several times the work of the loops themselves. So in
``@hot`` code an array is only borrowed. Never keep one across a call that may regrow it.
"""

from dyngraph.jit.arrays import Bytes, Int8s, Int32s, Int64s, array_of, grown, part, read_only, record, stretched
from dyngraph.jit.compiling import entry, hot, kernel, threaded, tiny, view
from dyngraph.jit.instructions import SPAN, count_bits, lowest_bit, places_of, prefetch, word_at
from dyngraph.jit.quads import Quad, put_quad, quad_at, quad_of
from dyngraph.jit.structs import Struct

__all__ = [
    "SPAN", "Bytes", "Int8s", "Int32s", "Int64s", "Quad", "Struct", "array_of", "count_bits", "entry", "grown", "hot", "kernel",
    "lowest_bit", "part", "places_of", "prefetch", "put_quad", "quad_at", "quad_of", "read_only", "record", "stretched", "threaded", "tiny", "view", "word_at",
]  # fmt: skip
