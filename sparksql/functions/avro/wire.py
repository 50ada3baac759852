"""From Avro's bytes to bare Python values, by fastavro.

It is given a schema with the same encoding and no meaning, which spares it the making of dates and decimals: a string
is bytes, an enum its number, a map an array of entries, and each member of a union of several a record of one field.
"""

from __future__ import annotations

import io
import itertools
from collections.abc import Iterator
from typing import Any

from sparksql.errors import error
from sparksql.functions.avro.shapes import Shape

_BARE_KINDS = {"string": "bytes", "enum": "int"}


class Malformed(Exception):
    """Bytes do not hold values of the schema."""


def is_wrapped(union: Shape) -> bool:
    return len(union.members) > 1


def _bare(shape: Shape, names: Iterator[str]) -> Any:
    def record(fields: dict[str, Any]) -> dict[str, Any]:
        return {"type": "record", "name": next(names), "fields": [{"name": n, "type": f} for n, f in fields.items()]}

    children = [_bare(child, names) for child in shape.children]
    if shape.kind == "record":
        return record({f"f{place}": child for place, child in enumerate(children)})
    if shape.kind in ("array", "map"):
        return {
            "type": "array",
            "items": record({"k": "bytes", "v": children[0]}) if shape.kind == "map" else children[0],
        }
    if shape.kind == "union":
        places = itertools.count()
        return [record({f"f{next(places)}": c}) if is_wrapped(shape) and c != "null" else c for c in children]
    if shape.kind == "fixed":
        return {"type": "fixed", "name": next(names), "size": shape.details["size"]}
    return _BARE_KINDS.get(shape.kind, shape.kind)


class Wire:
    """With `many`, a value is a list of values of the shape."""

    def __init__(self, shape: Shape, many: bool = False) -> None:
        try:
            import fastavro
        except ImportError:
            raise error("AVRO_DATA_SOURCE_NOT_ENABLED", package="fastavro") from None
        bare = _bare(shape, map("n{}".format, itertools.count()))
        # Only a record is marked as parsed, and so not parsed again for each value.
        field = {"name": "value", "type": {"type": "array", "items": bare} if many else bare}
        self._schema = fastavro.parse_schema({"type": "record", "name": "whole", "fields": [field]})
        self._read: Any = fastavro.schemaless_reader

    def read(self, data: bytes) -> tuple[Any, int]:
        """The first value, and its length in bytes."""
        stream = io.BytesIO(data)
        try:
            return self._read(stream, self._schema)["value"], stream.tell()
        except (EOFError, ValueError, IndexError, OverflowError, MemoryError) as failure:
            raise Malformed(str(failure) or "it ends too early") from None
