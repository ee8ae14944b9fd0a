"""The routes that ask about the present. Only the look at the tracker holds up ingestion; the rest goes on beside."""

import asyncio
import re
import threading
from collections.abc import Callable, Iterable
from typing import Annotated, Any

import pyarrow as pa
from fastapi import APIRouter, HTTPException, Query, Response

from dyngraph.communities.community import Community
from dyngraph.communities.tracker import Tracker
from dyngraph.graph.ids import NodeId
from dyngraph.live.ordering.screening import MAX_ID_BYTES
from dyngraph.live.run import LiveRun
from dyngraph.live.service import replies
from dyngraph.live.service.listing import long_list, short_list
from dyngraph.live.service.streaming import JsonReply, json_reply

MAX_LONG_LISTS = 4  # being sent at once; each holds a copy of the graph
Most = Annotated[int | None, Query(ge=0, le=2**31, description="List at most so many nodes; by default all")]


async def ask[Result](live: LiveRun, question: Callable[[Tracker], Result]) -> Result:
    return await asyncio.wrap_future(live.asking(question))


def _described(community: Community, most: int | None) -> dict[str, Any]:
    core, periphery = community.to_arrow("core"), community.to_arrow("periphery")
    sizes = {"id": community.id, "n_core": len(core), "n_periphery": len(periphery)}
    return sizes | {"core": core[:most], "periphery": periphery[:most]}


def _community(tracker: Tracker, id: int) -> Community:
    for community in tracker.communities([id]):
        return community
    raise HTTPException(404, f"there is no community {id} now")


def _node(tracker: Tracker, text: str) -> tuple[NodeId, pa.Table]:
    node: NodeId | None = text if len(text) <= MAX_ID_BYTES else None
    if not tracker.has_text_ids:
        node = int(text) if re.fullmatch(r"-?[0-9]{1,19}", text) and abs(int(text)) < 2**63 else None
    if node is None or not len(edges := tracker.edges_at([node])):
        raise HTTPException(404, f"the node {text!r:.80} has no live edge")
    return node, edges


def _closest_first(edges: pa.Table) -> pa.ChunkedArray:
    return edges.sort_by([("weight", "descending"), ("v", "ascending")])["v"]


def query_routes(live: LiveRun) -> APIRouter:
    router, long_lists = APIRouter(), threading.Semaphore(MAX_LONG_LISTS)

    @router.get("/communities", response_model=list[replies.Community])
    async def communities(
        limit: Annotated[int | None, Query(ge=0, description="By default all")] = None,
        offset: Annotated[int, Query(ge=0)] = 0,
        members: Most = None,
    ) -> Response:
        """The present communities, largest core first. The header X-Total-Count says how many there are."""

        def look(tracker: Tracker) -> Response:
            total, done = tracker.n_communities, None
            ranks = min(offset, total), total if limit is None else min(offset + limit, total)
            found: Iterable[Community] | None = short_list(tracker, *ranks)
            if found is None:
                found, done = long_list(tracker.snapshot(), *ranks), long_lists.release
                if not long_lists.acquire(blocking=False):
                    problem = f"{MAX_LONG_LISTS} long lists are being sent; try again, or give a small limit"
                    raise HTTPException(429, problem, {"Retry-After": "1"})
            rows = (_described(community, members) for community in found)
            return JsonReply(lambda: rows, {"X-Total-Count": str(total)}, done)

        return await ask(live, look)

    @router.get("/communities/{id}", response_model=replies.Community)
    async def community(id: int, members: Most = None) -> Response:
        found = await ask(live, lambda tracker: _community(tracker, id))
        return JsonReply(lambda: _described(found, members))

    @router.get("/nodes/{id:path}", response_model=replies.Node)
    async def node(id: str, members: Most = None) -> Response:
        def look(tracker: Tracker) -> tuple[NodeId, pa.Table, dict[int, Any]]:
            node, edges = _node(tracker, id)
            return node, edges, tracker.memberships(node)

        node, edges, roles = await ask(live, look)
        facts = {"id": node, "degree": len(edges), "memberships": roles}
        return json_reply(lambda: facts | {"neighbours": _closest_first(edges)[:members]}, len(edges) + len(roles))

    return router
