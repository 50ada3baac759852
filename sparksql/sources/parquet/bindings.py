"""Finds the columns that a query wants in a file, and how their stored values become the wanted ones."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import arrow_type, plain
from sparksql.errors import error
from sparksql.sources.evolution import Conversion, Mismatch, conversion, keeps_bounds, with_leaf_arrays
from sparksql.sources.parquet.footer import Column, Footer, remembered
from sparksql.sources.parquet.schema import needed_part
from sparksql.sources.rebasing import Rebase


class Binding(NamedTuple):
    """Where a wanted column is in a file."""

    column: Column
    decoded: pa.DataType  # from its `leaves`
    stored: t.DataType
    convert: Conversion
    has_bounds: bool
    leaves: tuple[int, ...]
    is_as_stored: bool = True  # no setting changes its values


@remembered
def _columns_by_name(footer: Footer, case_sensitive: bool) -> dict[str, list[Column]]:
    found: dict[str, list[Column]] = {}
    for column in footer.columns:
        found.setdefault(column.name if case_sensitive else column.name.lower(), []).append(column)
    return found


@remembered
def bind(footer: Footer, name: str, wanted: t.DataType, case_sensitive: bool) -> Binding | None:
    """None if the file lacks the column."""
    fold: Callable[[str], str] = str if case_sensitive else str.lower
    matches = _columns_by_name(footer, case_sensitive).get(fold(name))
    if not matches:
        return None
    if len(matches) > 1:
        raise error("FAILED_READ_FILE.NO_HINT", path=footer.path, cause=f"more than one column is named `{name}`")
    (column,) = matches
    stored = footer.type_of(column)
    part = needed_part(column.decoded, stored, wanted, column.leaves.start, fold)
    try:
        convert = conversion(part.decoded, part.stored, wanted, fold)
    except Mismatch:
        condition = "FAILED_READ_FILE.PARQUET_COLUMN_DATA_TYPE_MISMATCH"
        raise error(condition, path=footer.path, column=name, actual=stored.sql, expected=wanted.sql) from None
    return Binding(column, part.decoded, stored, convert, keeps_bounds(stored, wanted), part.leaves)


def rebased(binding: Binding, wanted: t.DataType, footer: Footer, dates: Rebase, int96: Rebase) -> Binding:
    if not any(part in (t.DATE, t.TIMESTAMP) for part in t.parts_of(t.storage_type(wanted))):
        return binding
    is_int96 = any(footer.metadata.schema.column(leaf).physical_type == "INT96" for leaf in binding.leaves)

    def rebase(array: pa.Array, data_type: t.DataType) -> pa.Array:
        return (int96 if is_int96 and data_type == t.TIMESTAMP else dates).apply(array, data_type)

    def convert(array: pa.Array) -> pa.Array:
        return with_leaf_arrays(plain(binding.convert(array), wanted), wanted, arrow_type(wanted), rebase)

    return binding._replace(convert=convert, has_bounds=False, is_as_stored=False)


def leaves_of(bindings: Mapping[int, Binding]) -> tuple[int, ...]:
    return tuple(sorted({leaf for binding in bindings.values() for leaf in binding.leaves}))
