"""What `createDataFrame` is given, as a source of rows."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from copy import deepcopy
from typing import Any, TypeAlias

from sparksql.catalyst import types as t
from sparksql.errors import error, unsupported
from sparksql.settings import Settings
from sparksql.sources.memory import ArrowSource
from sparksql.sql.arguments import expect, names_in, wrong_type
from sparksql.sql.conversion.frames import from_columnar, is_columnar
from sparksql.sql.conversion.from_python import rows_to_table
from sparksql.sql.conversion.inference import MOST_LEVELS, infer_schema

SchemaLike: TypeAlias = t.DataType | str | Sequence[str] | None


def engine_type(given: t.DataType | str, level: int = 0) -> Any:
    """A user's type or its text, checked, as a copy that the user cannot change."""
    if isinstance(given, str) and level == 0:
        return t.without_lengths(t.DataType.fromDDL(given))
    if level > MOST_LEVELS:
        raise unsupported(f"types nested more than {MOST_LEVELS} levels deep")
    if isinstance(given, t.ArrayType):
        return t.ArrayType(engine_type(given.elementType, level + 1), given.containsNull)
    if isinstance(given, t.MapType):
        key, value = engine_type(given.keyType, level + 1), engine_type(given.valueType, level + 1)
        return t.MapType(key, value, given.valueContainsNull)
    if isinstance(given, t.StructType):
        for field in given:
            expect("a field", field, t.StructField)
            expect("a field's name", field.name, str)
        return t.StructType(
            [t.StructField(f.name, engine_type(f.dataType, level + 1), f.nullable, deepcopy(f.metadata)) for f in given]
        )
    if not isinstance(given, t.AtomicType | t.OpaqueType | t.NullType):
        raise wrong_type("dataType", "a DataType", given)
    if isinstance(given, t.TimeType) and not 0 <= given.precision <= t.MAX_TIME_PRECISION:
        raise error("UNSUPPORTED_TIME_PRECISION", precision=given.precision)
    if isinstance(given, t.DecimalType):
        if not (0 <= given.scale <= given.precision and 1 <= given.precision <= t.MAX_PRECISION):
            allowed = f"1 to {t.MAX_PRECISION} digits, and a scale from 0 to that number"
            raise error("VALUE_NOT_ALLOWED", name="dataType", value=given, allowed=allowed)
        return t.DecimalType(given.precision, given.scale)
    return t.without_lengths(given)


def given_schema(given: SchemaLike) -> tuple[t.StructType | None, tuple[str, ...], bool]:
    """The schema or else the names that the user gave, and whether each record is the value of a single column."""
    names: tuple[str, ...] = ()
    schema: t.StructType | None = None
    is_one_column = False
    if isinstance(given, t.DataType | str):
        data_type = engine_type(given)
        is_one_column = not isinstance(data_type, t.StructType)
        schema = t.StructType([t.StructField("value", data_type)]) if is_one_column else data_type
    elif given is not None:
        names = names_in("schema", given)
    return schema, names, is_one_column


def renamed(schema: t.StructType, names: Sequence[str]) -> t.StructType:
    fields = [t.StructField(name, field.dataType, field.nullable, field.metadata) for name, field in zip(names, schema)]
    return t.StructType(fields + schema.fields[len(names) :])


def local_source(data: Any, given: SchemaLike, settings: Settings) -> ArrowSource:
    schema, names, is_one_column = given_schema(given)
    if is_columnar(data):
        table, schema = from_columnar(data, schema, settings)
        if len(names) > len(schema):
            raise error("AXIS_LENGTH_MISMATCH", expected=len(names), actual=len(schema))
    elif isinstance(data, Iterable):
        rows = list(zip(data) if is_one_column else data)
        schema = infer_schema(rows, names, settings) if schema is None else schema
        table = rows_to_table(rows, schema)
    else:
        raise wrong_type("data", "a list of rows, a pandas DataFrame or an Arrow table", data)
    return ArrowSource(table, renamed(schema, names), from_list=not is_columnar(data))
