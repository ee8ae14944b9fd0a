"""The shapes of the service's replies, as OpenAPI shows them."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field


class SetAside(BaseModel):
    index: int = Field(description="Of the line, row or array item in the body, from 0")
    cause: Literal["malformed", "late", "future"]
    reason: str


class Receipt(BaseModel):
    accepted: int = Field(description="How many events are on disk, and count")
    set_aside: list[SetAside] = Field(description="The others, which are in the dead-letter file")
    repeated: bool = Field(description="The Idempotency-Key came before, and this is the reply that it got")


class Removal(BaseModel):
    edges_removed: int


class Stats(BaseModel):
    events: int = Field(description="Events accepted so far")
    applied: int = Field(description="Accepted events that reached the tracker")
    held: int = Field(description="Accepted events that wait for a watermark")
    malformed: int = Field(description="Messages set aside as no events")
    late: int = Field(description="Events set aside as too old to matter: their edge would have expired by now")
    out_of_order: int = Field(0, description="Accepted events that came after later ones, and took effect on arrival")
    repeated: int = Field(0, description="Events skipped because the backfill had them")
    future: int = Field(description="Events set aside as too far ahead of the wall clock")
    lost: int = Field(description="Times that the source had dropped something before it was read")
    undelivered: int = Field(0, description="Messages that sinks have yet to take, summed over the sinks")
    births: int = Field(description="Edges born")
    deaths: int = Field(description="Edges removed or expired")
    self_loops: int = Field(description="Events that joined a node to itself")
    absent_removals: int = Field(description="Removals of edges that were not alive")
    windows: int = Field(description="Windows closed")
    nodes: int = Field(description="Nodes that have a live edge")
    edges: int = Field(description="Live edges")
    communities: int = Field(description="Present communities")
    time: int | float | datetime | None = Field(description="The tracker's clock")
    source: str
    settings: dict[str, Any]
    trouble: str | None = Field(description="What is wrong, if anything")
    started: datetime = Field(description="When this process began to serve")


class DeadLetter(BaseModel):
    at: datetime
    place: str = Field(alias="from")
    cause: Literal["malformed", "late", "future", "lost"]
    reason: str
    message: str


class Community(BaseModel):
    id: int = Field(description="Negative until the community has seen a window close")
    n_core: int
    n_periphery: int
    core: list[int] | list[str]
    periphery: list[int] | list[str]


class Node(BaseModel):
    id: int | str
    degree: int
    memberships: dict[int, Literal["core", "periphery"]]
    neighbours: list[int] | list[str] = Field(description="The one with most interactions first")
