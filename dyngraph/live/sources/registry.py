"""Messages in Schema Registry framing: a zero byte, the schema's id in four more, and then Avro or JSON."""

import os
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote, urlsplit

import msgspec
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.schema_registry.error import SchemaRegistryError
from confluent_kafka.schema_registry.json_schema import JSONDeserializer
from confluent_kafka.serialization import MessageField, SerializationContext

from dyngraph.errors import InputError, option

_SCHEMA_NOT_FOUND = 40403
_CONTEXT = SerializationContext("", MessageField.VALUE)
# A message is read by its writer's schema alone, so no subject needs to be looked up.
_NO_SUBJECT = {"subject.name.strategy": lambda *_: None}


class Registry:
    def __init__(self, address: str) -> None:
        parts = urlsplit(address)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise InputError(f"{option('schema_registry')} is written http://host:8081 or https://host")
        user, _, host = parts.netloc.rpartition("@")
        self._url = f"{parts.scheme}://{host}{parts.path}"
        settings = {"url": self._url, "timeout": 5, "max.retries": 0}
        if user := unquote(user) or os.environ.get("SCHEMA_REGISTRY_USER_INFO", ""):
            if user.count(":") != 1:
                raise InputError("the schema registry's credentials are written user:password")
            settings["basic.auth.user.info"] = user
        self._client = SchemaRegistryClient(settings)
        self._deserializers: dict[str | None, Callable[..., Any]] = {
            "AVRO": AvroDeserializer(self._client, conf=dict(_NO_SUBJECT)),
            "JSON": JSONDeserializer(None, schema_registry_client=self._client, conf=dict(_NO_SUBJECT)),
        }
        self._types: dict[int, str | None] = {}  # by the schema's id

    def to_json(self, message: bytes) -> bytes:
        """Raises ``InputError`` if the message is at fault, and ``ConnectionError`` if the registry is."""
        number = int.from_bytes(message[1:5])
        if number not in self._types:
            self._types[number] = self._fetch(number)
        if (deserialize := self._deserializers.get(self._types[number])) is None:
            raise InputError(f"schema {number} is {self._types[number]}, but only Avro and JSON are read")
        try:
            return msgspec.json.encode(deserialize(message, _CONTEXT))
        except Exception as error:  # Damaged Avro raises errors of any kind.
            raise InputError(f"it does not fit schema {number}: {error!r:.200}") from None

    def _fetch(self, number: int) -> str | None:
        """Put a schema in the client's cache, so that decoding makes no request, and return its type."""
        try:
            self._fetch_references(schema := self._client.get_schema(number))
        except Exception as error:  # The client lets through those of whichever HTTP library it uses.
            if isinstance(error, SchemaRegistryError) and error.error_code == _SCHEMA_NOT_FOUND:
                raise InputError(f"the registry at {self._url} has no schema {number}") from None
            raise ConnectionError(f"the registry at {self._url} does not give schema {number} ({error})") from None
        return schema.schema_type or "AVRO"

    def _fetch_references(self, schema: Schema) -> None:
        for reference in schema.references or ():
            found = self._client.get_version(str(reference.subject), reference.version or "latest", True)
            self._fetch_references(found.schema)

    def close(self) -> None:
        self._client.__exit__()
