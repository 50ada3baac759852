"""A variant in Python."""

from __future__ import annotations

import datetime
import decimal
import json
import uuid
import zoneinfo
from typing import Any

from sparksql.functions.families.variant.encoding import Kind, Tagged, Tree, decode, encode
from sparksql.functions.families.variant.json_text import malformed, read_json, write_json

_EPOCH = datetime.datetime(1970, 1, 1)


class VariantVal:
    """A value of the type VARIANT, as the two byte strings that encode it."""

    def __init__(self, value: bytes, metadata: bytes) -> None:
        self.value, self.metadata = value, metadata

    def __str__(self) -> str:
        return self.toJson()

    def __repr__(self) -> str:
        return f"VariantVal({self.value!r}, {self.metadata!r})"

    def _tree(self) -> Tree:
        return decode(bytes(self.value), bytes(self.metadata))

    def toPython(self) -> Any:
        """An object becomes a dict, and an array a list."""
        return _python_value(self._tree())

    def toJson(self, zone_id: str = "UTC") -> str:
        """Timestamps are written in the zone `zone_id`."""
        return _json(self._tree(), zone_id)

    @classmethod
    def parseJson(cls, json_str: str) -> VariantVal:
        try:
            return cls(*encode(read_json(json_str)))
        except ValueError as cause:
            raise malformed(json_str, cause) from None


def _python_value(tree: Tree) -> Any:
    if isinstance(tree, dict):
        return {key: _python_value(item) for key, item in tree.items()}
    if isinstance(tree, list):
        return [_python_value(item) for item in tree]
    match tree:
        case Tagged(Kind.DATE, days):
            return _EPOCH.date() + datetime.timedelta(days)
        case Tagged(Kind.TIMESTAMP | Kind.TIMESTAMP_NTZ as kind, micros):
            zone = zoneinfo.ZoneInfo("UTC") if kind == Kind.TIMESTAMP else None
            return (_EPOCH + datetime.timedelta(microseconds=micros)).replace(tzinfo=zone)
        case Tagged(kind, value):
            return uuid.UUID(bytes=value) if kind == Kind.UUID else value
    return tree


def _json(tree: Tree, zone: str) -> str:
    """Unlike SQL, PySpark spells strings and numbers as Python does."""
    if isinstance(tree, dict):
        return f"{{{','.join([f'{json.dumps(key)}:{_json(item, zone)}' for key, item in tree.items()])}}}"
    if isinstance(tree, list):
        return f"[{','.join([_json(item, zone) for item in tree])}]"
    if isinstance(tree, decimal.Decimal):
        return str(tree)
    if isinstance(tree, Tagged) and tree.kind == Kind.FLOAT:
        tree = tree.value
    return json.dumps(tree) if isinstance(tree, str | float) else write_json(tree, zone)
