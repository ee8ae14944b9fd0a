"""The routes that ask about the present. Only the look at the tracker holds up ingestion; the rest goes on beside."""

import asyncio
import re
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
from fastapi import APIRouter, HTTPException, Query, Response
from fastapi.concurrency import run_in_threadpool

from dyngraph.communities.community import Community
from dyngraph.communities.tracker import Tracker
from dyngraph.graph.ids import NodeId
from dyngraph.live.ordering.screening import MAX_ID_BYTES
from dyngraph.live.run import LiveRun
from dyngraph.live.service import replies
from dyngraph.report.drawing import MAX_CORE, drawing

Result = TypeVar("Result")
Most = Annotated[int | None, Query(ge=0, le=2**31, description="List at most so many nodes; by default all")]


async def ask(live: LiveRun, question: Callable[[Tracker], Result]) -> Result:
    return await asyncio.wrap_future(live.asking(question))


async def _json(build: Callable[[], Any], **headers: str) -> Response:
    content = await run_in_threadpool(lambda: msgspec.json.encode(build()))
    return Response(content, media_type="application/json", headers=headers)


def _described(community: Community, most: int | None) -> dict[str, Any]:
    core, periphery = community.to_arrow("core"), community.to_arrow("periphery")
    sizes = {"id": community.id, "n_core": len(core), "n_periphery": len(periphery)}
    return sizes | {"core": core[:most].to_pylist(), "periphery": periphery[:most].to_pylist()}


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
    router = APIRouter()

    @router.get("/communities", response_model=list[replies.Community])
    async def communities(
        limit: Annotated[int | None, Query(ge=0, description="By default all")] = None,
        offset: Annotated[int, Query(ge=0)] = 0,
        members: Most = None,
    ) -> Response:
        """The present communities, largest core first. The header X-Total-Count says how many there are."""

        def look(tracker: Tracker) -> tuple[int, list[Community]]:
            largest = list(tracker.core_sizes(None if limit is None else min(offset + limit, 2**62)))
            return tracker.n_communities, tracker.communities(largest[offset:])

        total, found = await ask(live, look)
        return await _json(
            lambda: sorted((_described(community, members) for community in found), key=lambda row: -row["n_core"]),
            **{"X-Total-Count": str(total)},
        )

    @router.get("/communities/{id}", response_model=replies.Community)
    async def community(id: int, members: Most = None) -> Response:
        found = await ask(live, lambda tracker: _community(tracker, id))
        return await _json(lambda: _described(found, members))

    @router.get("/nodes/{id:path}", response_model=replies.Node)
    async def node(id: str, members: Most = None) -> Response:
        def look(tracker: Tracker) -> tuple[NodeId, pa.Table, dict[int, Any]]:
            node, edges = _node(tracker, id)
            return node, edges, tracker.memberships(node)

        node, edges, roles = await ask(live, look)
        facts = {"id": node, "degree": len(edges), "memberships": roles}
        return await _json(lambda: facts | {"neighbours": _closest_first(edges)[:members].to_pylist()})

    @router.get("/drawing", include_in_schema=False)
    async def drawn(node: str | None = None, community: int = 0) -> Response:
        """For the page: a community, or a node with its closest neighbours and the edges among them."""

        def look(tracker: Tracker) -> tuple[list[NodeId], pa.Table]:
            if node is None:
                members = _community(tracker, community).to_arrow().to_pylist()
            else:
                centre, edges = _node(tracker, node)
                members = [centre, *_closest_first(edges)[: MAX_CORE - 1].to_pylist()]
            return members, tracker.edges_at(members)

        members, edges = await ask(live, look)
        core = pa.array(members, edges["u"].type)
        return await _json(lambda: drawing(edges if node is None else edges.filter(pc.field("v").isin(core)), core))

    return router
