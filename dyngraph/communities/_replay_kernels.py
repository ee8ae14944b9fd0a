"""The features of each row of a table, while its events are applied. The table and its progress are a ``Replay``.

For each row, the clock moves to its time, the row is described, and then it is applied unless its op is ``PAIR``. The
cores are brought up to date after each move and each event. Leiden's draft depends on when that happens, so
``CommunityFeatures`` does it at the same moments.
"""

from typing import Any

from dyngraph.communities._feature_kernels import N_FEATURES, Describer, describe
from dyngraph.communities._reason_kernels import NO_UPDATE, QUERY
from dyngraph.graph._deadline_kernels import is_before
from dyngraph.graph._turn_kernels import EXPIRIES_PER_CALL, Events
from dyngraph.graph._weights_kernels import weigh
from dyngraph.jit import Floats, Int64s, Struct, hot, kernel, tiny

PAIR = 0  # the op of a row that is only described
_NO_UPDATE, _QUERY = int(NO_UPDATE), int(QUERY)  # as numbers, for which a rule's ``apply`` is already compiled


class Replay(Struct):
    describer: Describer
    rows: Events
    told: Events  # what the rule applies: the rows or, if they are weighted, the news of them
    places: Int64s  # by row: where it stands in each column
    columns: Floats  # end to end, in the order of NAMES
    at: int  # the row under way
    stop: int
    is_described: bool  # the row under way has been described, so the next step applies its event
    is_settled: bool  # the cores are up to date, and nothing expires before ``due``
    due: int
    now: int  # the time of the last step, by which nothing is due even if ``due`` is the largest time of all
    n_changes: int  # events and expiries


@kernel
def new_replay(describer: Describer, rows: Events, places: Int64s, columns: Floats) -> Replay:
    replay = Replay()
    replay.describer, replay.rows, replay.places, replay.columns = describer, rows, places, columns
    replay.told = describer.weights.news if len(describer.graph.real_weights) else rows
    return replay


@kernel
def choose_rows(replay: Replay, start: int, stop: int) -> None:
    """Come before a rule's loop. A window may have closed since the last one, so nothing counts as settled."""
    replay.at, replay.stop, replay.is_settled, replay.n_changes = start, stop, False, 0


@hot
def _write_row(replay: Replay) -> None:
    rows, i, columns = replay.rows, replay.at, replay.columns
    row, length = describe(replay.describer, rows.us[i], rows.vs[i], rows.times[i]), len(columns) // N_FEATURES
    for k in range(N_FEATURES):
        columns[k * length + replay.places[i]] = row[k]


@tiny
def _has_step(replay: Replay) -> bool:
    """Describe the rows that are ready for it. Returns whether something must be applied before the next."""
    rows, float_time = replay.rows, replay.describer.pairs.float_time
    while replay.at < replay.stop:
        now = rows.times[replay.at]
        if replay.is_described or not (
            replay.is_settled and (now == replay.now or is_before(now, replay.due, float_time))
        ):
            return True
        _write_row(replay)
        replay.is_described = rows.ops[replay.at] != PAIR
        replay.at += int(not replay.is_described)
    return False


@tiny
def _next_step(replay: Replay, n_nodes: int) -> tuple[int, int, int, int]:
    """The last four arguments of the rule's ``apply``. As in ``Weigher.apply``, weighted events are weighed first."""
    start, stop, now = replay.at, replay.at + int(replay.is_described), replay.rows.times[replay.at]
    replay.now = now
    if not len(replay.describer.graph.real_weights):
        return start, stop, now, _QUERY
    status = weigh(replay.describer.weights, n_nodes, replay.rows, start, stop, now)
    _note(replay, status)
    return 0, status[2], 0, _QUERY if replay.is_settled else _NO_UPDATE


@tiny
def _note(replay: Replay, status: tuple[int, int, int, int]) -> None:
    reached, n_expired, _, replay.due = status
    replay.n_changes += n_expired + reached - replay.at
    replay.is_settled = n_expired < EXPIRIES_PER_CALL
    replay.is_described, replay.at = replay.is_described and reached == replay.at, reached


@tiny
def replay_with(rule_apply: Any, state: Any, replay: Replay, n_nodes: int) -> tuple[int, int]:
    """``Rule.replay``, around a rule's ``apply``. It must be inlined, or the kernel that calls it cannot be cached."""
    graph = replay.describer.graph
    while _has_step(replay):
        start, stop, until, reason = _next_step(replay, n_nodes)
        status = rule_apply(state, n_nodes, replay.told, start, stop, until, reason)
        if not len(graph.real_weights):  # else the step was noted when it was weighed
            _note(replay, status)
    return replay.n_changes, graph.index.size
