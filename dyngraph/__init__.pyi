from .analysis.centrality import centrality as centrality
from .analysis.centrality import edge_clustering as edge_clustering
from .analysis.embedding import Embedding as Embedding
from .analysis.embedding import node2vec as node2vec
from .analysis.walks import Walks as Walks
from .communities.community import Change as Change
from .communities.community import Community as Community
from .communities.snapshot import Snapshot as Snapshot
from .communities.tiles import Tiles as Tiles
from .communities.tracker import Counts as Counts
from .communities.tracker import Tracker as Tracker
from .errors import InputError as InputError
from .events.batch import EventStream as EventStream
from .events.columns import edge_columns as edge_columns
from .events.expression import ExpressionEvents as ExpressionEvents
from .events.expression import expression_events as expression_events
from .events.expression import mean_by_id as mean_by_id
from .events.expression import unit_free as unit_free
from .events.files import FileEvents as FileEvents
from .events.files import read_events as read_events
from .events.steps import StepEvents as StepEvents
from .events.steps import graph_events as graph_events
from .graph.edge_files import read_edges as read_edges
from .runs.reading import Run as Run
from .runs.reading import read_run as read_run

__version__: str
