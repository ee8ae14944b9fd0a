"""How the project compiles: a few decorators, a mutable struct, some machine instructions, and ``lanes``.

All use of Numba's internals is in this package.

``@kernel`` code may allocate. ``@hot`` code may not, and in return counts no references: Numba would otherwise pay
two atomic operations for each array read from a struct, several times the work of the loops themselves. So in
``@hot`` code an array is only borrowed. Never keep one across a call that may regrow it.
"""

# ruff: noqa: F401
from dyngraph.jit.allocation import clear
from dyngraph.jit.arrays import Bytes, Floats, Int8s, Int32s, Int64s, array_of, blank, grown, part, record, stretched
from dyngraph.jit.bits import count_bits, lowest_bit, without_lowest_bit, word_at
from dyngraph.jit.compiling import awaits_caching, entry, hot, kernel, threaded, tiny, view
from dyngraph.jit.instructions import SPAN, places_of, prefetch
from dyngraph.jit.structs import Struct
