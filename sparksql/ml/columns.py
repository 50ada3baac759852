"""How stages read and add columns: type checks, functions of batches, and Spark's `ml_attr` metadata."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Call
from sparksql.errors import error
from sparksql.functions.entries import Primitive
from sparksql.ml.batches import VECTOR, VectorBatch
from sparksql.sql import Column, DataFrame
from sparksql.sql import functions as F


class _BatchFunction(Primitive):
    """It stays out of the registry, and a worker finds it by importing this module."""

    def __post_init__(self) -> None:
        pass

    def __reduce__(self) -> Any:
        return "_APPLY"


def _apply(*arrays: pa.Array, function: Callable[..., pa.Array], nullable: bool) -> pa.Array:
    return function(*arrays)


_APPLY = _BatchFunction(
    "UDF", _apply, strict=False, gives_null=lambda call: ("nullable", True) in call.options, fails=True
)


def applied(
    function: Callable[..., pa.Array], data_type: t.DataType, *columns: Column, nullable: bool = True
) -> Column:
    """A function from Arrow arrays to an Arrow array, run like any kernel on the engine's threads."""
    options = ("function", function), ("nullable", nullable)
    return Column(Call(_APPLY, tuple(column._expression for column in columns), data_type, options))


def column_named(dataset: DataFrame, name: str) -> Column:
    """A name with dots is first taken as it stands."""
    return F.col(f"`{name.replace('`', '``')}`" if name in dataset.columns else name)


def field_of(dataset: DataFrame, name: str) -> t.StructField:
    return dataset.select(column_named(dataset, name)).schema[0]


def typed(dataset: DataFrame, name: str, wanted: str, fits: Callable[[t.DataType], bool]) -> Column:
    if not fits(found := field_of(dataset, name).dataType):
        raise error("INVALID_ML_COLUMN", column=name, problem=f"must hold {wanted}, not {found.simpleString()}")
    return column_named(dataset, name)


def numeric(dataset: DataFrame, name: str) -> Column:
    return typed(dataset, name, "numbers", lambda found: isinstance(found, t.NumericType)).cast("double")


def vectors(dataset: DataFrame, name: str) -> Column:
    """For `VectorBatch`, which also takes arrays."""
    found = field_of(dataset, name).dataType
    if isinstance(found, t.ArrayType) and isinstance(found.elementType, t.NumericType):
        return column_named(dataset, name).cast("array<double>")
    return typed(dataset, name, "vectors", lambda found: found == VECTOR)


def invalid(problem: Column) -> Column:
    """Fails for any row that reaches it."""

    def fail(problems: pa.Array) -> pa.Array:
        if len(problems):
            raise error("INVALID_ML_DATA", problem=problems[0].as_py())
        return pa.nulls(0, pa.float64())

    return applied(fail, t.DOUBLE, problem, nullable=False)


def checked_number(dataset: DataFrame, name: str, least: float | None = None) -> Column:
    value = numeric(dataset, name)
    is_valid = (F.abs(value) < float("inf")) & (F.lit(True) if least is None else value >= least)
    return F.when(is_valid, value).otherwise(invalid(F.concat(F.lit(f"`{name}` holds "), described(value))))


def weights(dataset: DataFrame, name: str | None) -> Column:
    return checked_number(dataset, name, 0) if name else F.lit(1.0)


def described(value: Column) -> Column:
    return F.coalesce(value.cast("string"), F.lit("a NULL"))


def appended(dataset: DataFrame, name: str, value: Column, attributes: dict[str, Any] | None = None) -> DataFrame:
    """An empty name asks for no column."""
    if not name:
        return dataset
    if dataset._columns_named(name):
        raise error("INVALID_ML_COLUMN", column=name, problem="exists already")
    return dataset.select("*", value.alias(name, metadata={"ml_attr": attributes} if attributes else None))


def attributes_of(dataset: DataFrame, name: str) -> dict[str, Any]:
    return field_of(dataset, name).metadata.get("ml_attr", {})


def nominal(name: str, labels: Sequence[str], **more: Any) -> dict[str, Any]:
    return {"vals": list(labels), "type": "nominal", "name": name, **more}


def category_count(attributes: dict[str, Any], kind: str | None = None) -> int | None:
    if (kind or attributes.get("type")) == "binary":
        return 2
    return len(attributes["vals"]) if "vals" in attributes else attributes.get("num_vals")


def slots_of(dataset: DataFrame, name: str) -> list[tuple[str, dict[str, Any]]]:
    """The kind and the attributes of each described element of a vector column."""
    return [(kind, slot) for kind, slots in attributes_of(dataset, name).get("attrs", {}).items() for slot in slots]


def grouped(slots: Sequence[tuple[str, dict[str, Any]]], size: int) -> dict[str, Any]:
    """The reverse of `slots_of`."""
    kinds: dict[str, list[dict[str, Any]]] = {}
    for kind, slot in slots:
        kinds.setdefault(kind, []).append(slot)
    return {"attrs": kinds, "num_attrs": size} if kinds else {"num_attrs": size}


def vector_size(dataset: DataFrame, name: str) -> int:
    """From the metadata, or else from the first row."""
    if (size := attributes_of(dataset, name).get("num_attrs")) is not None:
        return size
    if dataset.isStreaming:
        raise error("INVALID_ML_COLUMN", column=name, problem="has no known size. Give it one with VectorSizeHint")
    first = dataset.select(vectors(dataset, name).alias("v")).dropna().limit(1).toArrow().column(0)
    return VectorBatch(first.combine_chunks(), name).size
