"""The explorer's page, and the routes that it reads: for a service, and for ``dyngraph report --serve``."""

import threading
from collections.abc import Callable
from enum import StrEnum
from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse

from dyngraph.history import Run
from dyngraph.live.service.history import MAX_QUESTIONS, answered
from dyngraph.live.service.streaming import JsonReply
from dyngraph.report import explorer

TableName = StrEnum("TableName", list(explorer.TABLES))  # type: ignore[misc]
_LAST = 2**62


def explorer_routes(open_run: Callable[[], Run], page: str) -> APIRouter:
    router, turns = APIRouter(include_in_schema=False), threading.Semaphore(MAX_QUESTIONS)

    def reply(ask: Callable[[], Any]) -> Response:
        answer = answered(ask, turns)
        return JsonReply(lambda: answer)

    @router.get("/")
    async def whole_page() -> HTMLResponse:
        return HTMLResponse(page, headers={"X-Frame-Options": "DENY"})

    @router.get("/explorer/overview")
    def overview(after: int = -1) -> Response:
        return reply(lambda: explorer.overview(open_run(), min(after, _LAST)))

    @router.get("/explorer/{table}")
    def rows(
        table: TableName, first: int = 0, last: int = _LAST, community: int | None = None, node: str | None = None
    ) -> Response:
        first, last, community = (number and max(-_LAST, min(number, _LAST)) for number in (first, last, community))  # type: ignore[assignment]
        return reply(lambda: explorer.rows_of(open_run(), table.value, first, last, community, node))

    return router
