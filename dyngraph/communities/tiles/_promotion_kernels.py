"""The first slots are the quickest to read, and large cores are read most. So they move there. No result changes."""

from dyngraph.communities._cores_kernels import FIRST_SLOTS
from dyngraph.communities._editing_kernels import move
from dyngraph.communities.tiles._state_kernels import TilesState, suspect
from dyngraph.jit import hot

_LARGE = 32
_GAIN = 4  # a core gives up its slot only to one this many times larger, so that moves are few
_TRIES = 8


@hot
def promote_if_large(state: TilesState, slot: int) -> None:
    cores = state.cores
    for _ in range(_TRIES if slot >= FIRST_SLOTS and cores.slots[slot].length >= _LARGE else 0):
        other = state.last_tried = (state.last_tried + 1) % FIRST_SLOTS
        if _GAIN * cores.slots[other].length <= cores.slots[slot].length:
            if cores.slots[other].length:
                suspect(state, move(cores, other))
            move(cores, slot)
            return
