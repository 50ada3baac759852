"""Avro schemas, and the SQL types that they stand for."""

from __future__ import annotations

import functools
import json
import math
import re
from typing import Any, NamedTuple

from sparksql.catalyst import types as t
from sparksql.catalyst.noted_types import NOTE_KEY, NOTED_TYPES, integer_for
from sparksql.errors import PySparkException, error

_PRIMITIVES: dict[str, t.DataType] = {
    "null": t.NULL,
    "boolean": t.BOOLEAN,
    "int": t.INT,
    "long": t.LONG,
    "float": t.FLOAT,
    "double": t.DOUBLE,
    "bytes": t.BINARY,
    "string": t.STRING,
}
_LOGICAL_TYPES: dict[tuple[str, str], t.DataType] = {
    ("int", "date"): t.DATE,
    ("long", "timestamp-millis"): t.TIMESTAMP,
    ("long", "timestamp-micros"): t.TIMESTAMP,
    ("long", "local-timestamp-millis"): t.TIMESTAMP_NTZ,
    ("long", "local-timestamp-micros"): t.TIMESTAMP_NTZ,
    ("long", "time-micros"): t.TIME,
}
_WIDENED_UNIONS = {frozenset((t.INT, t.LONG)): t.LONG, frozenset((t.FLOAT, t.DOUBLE)): t.DOUBLE}
_NAME = re.compile(r"[^\W\d]\w*")
_MOST_DEPTH, _MOST_PARTS = 100, 100_000


class Shape(NamedTuple):
    """A part of a schema. `children` are a record's fields, a union's branches, or the items of an array or map."""

    kind: str
    data_type: Any
    details: dict[str, Any]
    children: tuple[Shape, ...] = ()
    size: int = 1  # its parts, with each use of a named type counted

    @property
    def nullable(self) -> bool:
        return self.kind == "null" or (self.kind == "union" and any(c.kind == "null" for c in self.children))

    @property
    def members(self) -> list[Shape]:
        """The branches of a union that hold a value."""
        return [child for child in self.children if child.kind != "null"]

    @property
    def unit(self) -> int:
        """One stored integer in the internal values of its type."""
        is_millis = isinstance(self.data_type, t.DatetimeType) and str(self.details.get("logicalType")).endswith(
            "millis"
        )
        return 1000 if is_millis or isinstance(self.data_type, t.TimeType) else 1


def invalid(problem: str) -> PySparkException:
    return error("INVALID_AVRO_SCHEMA", problem=problem)


@functools.lru_cache(maxsize=64)
def parse_schema(text: str) -> Shape:
    try:
        return _Parser().shape(json.loads(text), "", 0)
    except (ValueError, RecursionError) as failure:
        raise invalid(f"it is not JSON of the right form ({failure})") from None
    except (KeyError, TypeError, AttributeError) as failure:
        raise invalid(f"a type lacks a part, or has one of the wrong form ({failure})") from None


def _nested(kind: str, data_type: t.DataType, details: dict[str, Any], children: list[Shape]) -> Shape:
    if (size := 1 + sum(child.size for child in children)) > _MOST_PARTS:
        raise invalid(f"it has more than {_MOST_PARTS:,} parts")
    return Shape(kind, data_type, details, tuple(children), size)


class _Parser:
    def __init__(self) -> None:
        self._named: dict[str, Shape | None] = {}  # None while it is being defined

    def shape(self, node: Any, space: str, depth: int) -> Shape:
        if depth > _MOST_DEPTH:
            raise invalid(f"it is nested more than {_MOST_DEPTH} deep")
        if isinstance(node, list):
            return _union([self.shape(branch, space, depth + 1) for branch in node])
        details = {"type": node} if isinstance(node, str) else node
        kind = details["type"]
        if not isinstance(kind, str):
            return self.shape(kind, space, depth + 1)
        if kind in _PRIMITIVES:
            return Shape(kind, _atomic_type(kind, details), details)
        if kind == "array":
            items = self.shape(details["items"], space, depth + 1)
            return _nested(kind, t.ArrayType(items.data_type, items.nullable), details, [items])
        if kind == "map":
            values = self.shape(details["values"], space, depth + 1)
            return _nested(kind, t.MapType(t.STRING, values.data_type, values.nullable), details, [values])
        if kind in ("record", "error", "enum", "fixed"):
            return self._defined(kind, details, space, depth)
        name = f"{space}.{kind}" if f"{space}.{kind}" in self._named else kind
        if (known := self._named.get(name)) is None:
            raise invalid(
                f"no SQL type holds {name}, which holds itself" if name in self._named else f"{name} is no type"
            )
        return known

    def _defined(self, kind: str, details: dict[str, Any], space: str, depth: int) -> Shape:
        name = (
            details["name"] if "." in details["name"] else f"{details.get('namespace', space) or ''}.{details['name']}"
        )
        space, name = name.rpartition(".")[0], name.removeprefix(".")
        self._named[name] = None
        if kind == "enum":
            shape = Shape(kind, t.STRING, details | {"symbols": list(map(str, details["symbols"]))})
        elif kind == "fixed":
            if not 0 <= details["size"] < 1 << 31:
                raise invalid(f"{name} has the size {details['size']}")
            shape = Shape(kind, _atomic_type("bytes", details), details)
        else:
            children = [self.shape(field["type"], space, depth + 1) for field in details["fields"]]
            names = [str(field["name"]) for field in details["fields"]]
            fields = [t.StructField(own, child.data_type, child.nullable) for own, child in zip(names, children)]
            shape = _nested("record", t.StructType(fields), details, children)
        self._named[name] = shape
        return shape


def _atomic_type(kind: str, details: dict[str, Any]) -> t.DataType:
    logical, noted = details.get("logicalType", ""), NOTED_TYPES.get(details.get(NOTE_KEY, ""))
    if (kind, logical) == ("bytes", "decimal") and 0 <= details.get("scale", 0) <= details.get("precision", -1):
        if details["precision"] > t.MAX_PRECISION:
            raise invalid(f"no SQL type holds a decimal of {details['precision']} digits")
        return t.DecimalType(details["precision"], details.get("scale", 0))
    if noted and _PRIMITIVES[kind] == integer_for(noted):
        return noted
    return _LOGICAL_TYPES.get((kind, logical), _PRIMITIVES[kind])


def _union(branches: list[Shape]) -> Shape:
    """Several kinds of values become the fields `member0`, `member1`, ... of a struct."""
    if not branches or any(branch.kind == "union" for branch in branches):
        raise invalid("a union is empty, or holds a union")
    types = [branch.data_type for branch in branches if branch.kind != "null"] or [t.NULL]
    several = t.StructType([t.StructField(f"member{place}", data_type) for place, data_type in enumerate(types)])
    widened = _WIDENED_UNIONS.get(frozenset(types), several) if len(types) == 2 else several
    return _nested("union", types[0] if len(types) == 1 else widened, {}, branches)


def schema_for(data_type: t.DataType, nullable: bool, name: str = "topLevelRecord", space: str = "") -> Any:
    """The schema, as JSON values, that Spark writes for a type."""
    schema = _schema_of_values(data_type, name, space)
    return [schema, "null"] if nullable and schema != "null" else schema


def _schema_of_values(data_type: t.DataType, name: str, space: str) -> Any:
    inner = f"{space}.{name}" if space else name
    if isinstance(data_type, t.UserDefinedType):
        return _schema_of_values(data_type.sqlType(), name, space)
    if isinstance(data_type, t.StructType):
        if odd := [own for own in data_type.names if not _NAME.fullmatch(own)]:
            raise invalid(f"`{odd[0]}` is not a name of letters, digits and underscores; give the column an alias")
        fields = [{"name": f.name, "type": schema_for(f.dataType, f.nullable, f.name, inner)} for f in data_type]
        return {"type": "record", "name": name, **({"namespace": space} if space else {}), "fields": fields}
    if isinstance(data_type, t.ArrayType):
        return {"type": "array", "items": schema_for(data_type.elementType, data_type.containsNull, name, space)}
    if isinstance(data_type, t.MapType) and data_type.keyType == t.STRING:
        return {"type": "map", "values": schema_for(data_type.valueType, data_type.valueContainsNull, name, space)}
    if isinstance(data_type, t.DecimalType):
        size = math.ceil(((10**data_type.precision).bit_length() + 1) / 8)
        digits = {"logicalType": "decimal", "precision": data_type.precision, "scale": data_type.scale}
        return {"type": "fixed", "name": "fixed", "namespace": inner, "size": size, **digits}
    if isinstance(data_type, t.TimeType) and data_type.precision <= t.TIME.precision:
        return {"type": "long", "logicalType": "time-micros", NOTE_KEY: data_type.simpleString()}
    if isinstance(data_type, t.AnsiIntervalType):
        return {"type": schema_for(integer_for(data_type), False), NOTE_KEY: data_type.simpleString()}
    for (kind, logical), known in reversed(_LOGICAL_TYPES.items()):
        if known == data_type:
            return {"type": kind, "logicalType": logical}
    for kind, known in _PRIMITIVES.items():
        if known == (t.INT if data_type in (t.BYTE, t.SHORT) else data_type):
            return kind
    raise error("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", format="Avro", column=name, type=data_type.sql)
