"""The JSON that sinks are sent. docs/sinks.md describes it."""

from collections.abc import Iterator
from typing import Any

import msgspec

from dyngraph.graph.ids import NodeId

# Kafka by default refuses a message over 1 MB, and one that is refused would hold up all later ones for ever.
MAX_MEMBER_BYTES = 256 << 10


def _pieces(nodes: list[Any]) -> Iterator[list[Any]]:
    if len(nodes) <= 1 or len(msgspec.json.encode(nodes)) <= MAX_MEMBER_BYTES:
        yield nodes
    else:
        yield from _pieces(nodes[: len(nodes) // 2])
        yield from _pieces(nodes[len(nodes) // 2 :])


def encoded(name: str, facts: dict[str, Any], side: str, nodes: list[Any]) -> Iterator[bytes]:
    """One message, or several parts if ``nodes``, which joined or left, are too many."""
    pieces = list(_pieces(nodes))
    for part, piece in enumerate(pieces, 1):
        members = {"joined": [], "left": [], side: piece, "part": part, "parts": len(pieces)}
        yield msgspec.json.encode({"id": f"{name}.{part}", **facts, **members})


def without(message: bytes, node: NodeId) -> bytes:
    content = msgspec.json.decode(message)
    for side in ("joined", "left"):
        content[side] = [member for member in content[side] if str(member) != str(node)]
    return msgspec.json.encode(content)
