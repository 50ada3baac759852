"""The values that `spark.sql` is given beside its text. None of them ever becomes part of the text."""

from __future__ import annotations

import string
import uuid
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sparksql.catalyst.expressions import Expression, Literal
from sparksql.catalyst.plans import LogicalPlan
from sparksql.catalyst.unresolved import FrameColumn, UnresolvedAttribute
from sparksql.errors import error
from sparksql.sql.column import Column, value_of
from sparksql.sql.dataframe import DataFrame


def constant(name: str | int, value: Any, fold: Callable[[Expression], Literal | None]) -> Literal:
    expression = value_of(value)
    if not expression.contains(UnresolvedAttribute, FrameColumn) and (known := fold(expression)):
        return known
    raise error("INVALID_SQL_ARG", name=name)


class Placeholders(string.Formatter):
    """Turns each `{name}` into a parameter marker, a column's name, or the name of a view of a DataFrame."""

    def __init__(self) -> None:
        self.values: dict[str, Any] = {}
        self.views: dict[str, LogicalPlan] = {}
        self._prefix = f"_{uuid.uuid4().hex}_"

    def get_field(self, field_name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[str, Any]:
        value, key = super().get_field(field_name, args, kwargs)
        return self._marker(value), key

    def _marker(self, value: Any) -> str:
        if isinstance(value, DataFrame):
            name = f"{self._prefix}{value._number}"
            self.views[name] = value._plan
            return name
        if isinstance(value, Column) and isinstance(column := value._expression, FrameColumn | UnresolvedAttribute):
            parts = (column.name,) if isinstance(column, FrameColumn) else column.parts
            return ".".join(f"`{part.replace('`', '``')}`" for part in parts)
        if isinstance(value, tuple):
            return f"({', '.join(self._marker(item) for item in value)})"
        name = f"{self._prefix}{len(self.values)}"
        self.values[name] = value
        return f":{name}"
