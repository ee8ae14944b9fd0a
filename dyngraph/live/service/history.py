"""The routes that ask about the past. They read the results on disk, so they never hold up ingestion."""

import inspect
import threading
from collections.abc import Callable
from typing import Any

import pyarrow as pa
from fastapi import APIRouter, HTTPException, Query, Response

from dyngraph.errors import InputError, NotFound
from dyngraph.history import Run
from dyngraph.live.service.streaming import JsonReply
from dyngraph.runs.questions import QUESTIONS, parameters_of

MAX_QUESTIONS = 2  # being answered at once, since each may hold a window in memory; others wait
_ROWS_PER_PIECE = 2048


def answered(ask: Callable[[], Any], turns: threading.Semaphore) -> Any:
    with turns:
        try:
            return ask()
        except InputError as error:
            raise HTTPException(404 if isinstance(error, NotFound) else 422, str(error)) from None


def history_routes(open_run: Callable[[], Run]) -> APIRouter:
    router, turns = APIRouter(prefix="/history"), threading.Semaphore(MAX_QUESTIONS)

    def as_route(question: Callable[..., pa.Table]) -> Callable[..., Response]:
        def route(**asked: Any) -> Response:
            table = answered(lambda: question(open_run(), **asked), turns)
            return JsonReply(lambda: (row for piece in table.to_batches(_ROWS_PER_PIECE) for row in piece.to_pylist()))

        route.__signature__ = inspect.Signature(parameters_of(question, lambda _, text: Query(description=text)))  # type: ignore[attr-defined]
        return route

    for question in QUESTIONS:
        name, text = question.__name__, question.__doc__
        router.get(f"/{name}", name=name, description=text, response_model=list[dict[str, Any]])(as_route(question))
    return router
