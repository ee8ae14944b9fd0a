"""What a tracker keeps once it has been asked for features."""

from dyngraph.communities import _feature_kernels as kernels
from dyngraph.communities._cores_kernels import Cores
from dyngraph.communities._feature_kernels import NAMES
from dyngraph.communities.clock import Clock
from dyngraph.communities.scale import Scale
from dyngraph.communities.weighing import Weigher
from dyngraph.events.zones import SECOND
from dyngraph.graph._live_kernels import Graph, new_graph
from dyngraph.graph._weights_kernels import new_weights
from dyngraph.jit import entry

_N_COUNTS = NAMES.index("adamic_adar")  # the features before it are whole numbers, but for a real weight


class Describer:
    """``types`` has the Python type of each feature."""

    def __init__(self, graph: Graph, cores: Cores, weigher: Weigher | None) -> None:
        pairs, weights = (weigher.pairs, weigher.state) if weigher else (graph, new_weights(new_graph(), 0.0, False))
        self._state = kernels.new_describer(graph, cores, pairs, weights)
        self._scale: Scale | None = None
        self.types = [
            int if at < _N_COUNTS and not (weigher and name == "weight") else float for at, name in enumerate(NAMES)
        ]
        entry(kernels.set_clock)(self._state, 0, 1.0)

    def state_for(self, clock: Clock) -> kernels.Describer:
        if (scale := clock.scale) and scale is not self._scale:
            entry(kernels.set_clock)(self._state, scale.bits_of(clock.first), float(SECOND if scale.dates else 1))
            self._scale = scale
        return self._state
