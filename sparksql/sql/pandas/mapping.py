"""The plans of `mapInPandas`, `applyInPandas` and their Arrow twins."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression, Literal, alias, unalias
from sparksql.catalyst.plans import LogicalPlan
from sparksql.catalyst.python import UnresolvedMapPython
from sparksql.catalyst.unresolved import Select, SetOperation
from sparksql.errors import IllegalArgumentException, error
from sparksql.sql.conversion.sources import engine_type
from sparksql.sql.python.forms import ArrowForm
from sparksql.sql.python.hints import Hints
from sparksql.sql.python.maps import MapGroups, MapPartition
from sparksql.sql.python.pandas_form import PandasForm
from sparksql.sql.udf import name_of, require_pandas, shipped

if TYPE_CHECKING:
    from sparksql.sql.dataframe.base import Frame


def _mapping(method: str, frames: Sequence[Frame], function: Any, schema: t.DataType | str) -> MapPartition:
    name, result = name_of(function), engine_type(schema)
    if not isinstance(result, t.StructType):
        raise error("INVALID_RETURN_TYPE_FOR_PANDAS_UDF", method=method, type=result.sql)
    if by_pandas := method.endswith("Pandas"):
        require_pandas(method)
    form = (PandasForm if by_pandas else ArrowForm).of(frames[0]._session._settings)
    return MapPartition(shipped(function, name), name, form, result, tuple([f._plan.schema for f in frames]))


def mapped_partitions(method: str, frame: Frame, function: Callable[..., Any], schema: t.DataType | str) -> LogicalPlan:
    body = _mapping(method, [frame], function, schema)
    return UnresolvedMapPython(lambda _: body, body.result, frame._leaf)


def mapped_groups(
    method: str,
    sides: Sequence[tuple[Frame, Sequence[Expression]]],
    function: Callable[..., Any],
    schema: t.DataType | str,
) -> LogicalPlan:
    """Each side is a DataFrame with its keys. Two become one union, whose rows have NULLs for the other's columns."""
    frames, key_count, hints = [frame for frame, _ in sides], len(sides[0][1]), Hints(function)
    mapping = _mapping(method, frames, function, schema)
    takes_key = hints.positional == len(sides) + 1
    if not hints.takes(len(sides) + takes_key):
        problem = f"`{method}` calls it with {'a group' if len(sides) == 1 else 'two groups'}, and maybe the key first"
        raise error("INVALID_PANDAS_UDF", problem=problem)
    selects = []
    for side, (frame, keys) in enumerate(sides):
        if len(keys) != key_count:
            value, allowed = f"grouped by {len(keys)} keys", f"{key_count}, as many as the first"
            raise error(
                "VALUE_NOT_ALLOWED", raises=IllegalArgumentException, name="other", value=value, allowed=allowed
            )
        items: list[Expression] = [alias(unalias(key), "_key") for key in keys]
        for place, other in enumerate(frames):
            items += [frame._reference(c) if place == side else Literal(None, c.data_type) for c in other._plan.output]
        selects.append(Select((*items, *[Literal(side == 0, t.BOOLEAN)] * (len(sides) > 1)), frame._leaf))
    rows = selects[0] if len(sides) == 1 else SetOperation("union", tuple(selects), keep_duplicates=True)
    takes_batches = len(sides) == 1 and hints.ends_in_iterator

    def bind(data_types: Sequence[t.DataType]) -> MapGroups:
        return MapGroups(mapping, tuple(data_types), key_count, takes_key, takes_batches)

    return UnresolvedMapPython(bind, mapping.result, rows, key_count)
