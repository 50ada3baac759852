"""A scan's filters, in the classes that a Python data source knows."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from sparksql.catalyst import expressions as e
from sparksql.catalyst.plans import Scan
from sparksql.columnar.values import repeat
from sparksql.sources.pruning import MIRRORED
from sparksql.sql import datasource as api
from sparksql.sql.conversion.to_python import ColumnReader

_CLASSES = {
    "=": api.EqualTo,
    "<=>": api.EqualNullSafe,
    "<": api.LessThan,
    "<=": api.LessThanOrEqual,
    ">": api.GreaterThan,
    ">=": api.GreaterThanOrEqual,
    "startswith": api.StringStartsWith,
    "endswith": api.StringEndsWith,
    "contains": api.StringContains,
}


def offered_filters(scan: Scan) -> list[api.Filter]:
    names = {column.id: scan.relation.schema.names[ordinal] for column, ordinal in zip(scan.columns, scan.ordinals)}
    return [offered for term in scan.filters if (offered := _filter(term, names)) is not None]


def _value(literal: e.Literal) -> Any:
    return ColumnReader().read(repeat(literal, 1), literal.data_type)[0]


def _filter(condition: e.Expression, names: Mapping[int, str]) -> api.Filter | None:
    match condition:
        case e.IsNull(e.Attribute() as column):
            return api.IsNull((names[column.id],))
        case e.Not(child):
            inner = _filter(child, names)
            return api.IsNotNull(inner.attribute) if isinstance(inner, api.IsNull) else inner and api.Not(inner)
        case e.Attribute():
            return api.EqualTo((names[condition.id],), True)
        case e.Comparison(operator, e.Attribute() as column, e.Literal() as literal):
            return _CLASSES[operator]((names[column.id],), _value(literal))
        case e.Comparison(operator, e.Literal() as literal, e.Attribute() as column):
            return _CLASSES[MIRRORED[operator]]((names[column.id],), _value(literal))
        case e.Call(function, (e.Attribute() as column, e.Literal(str() as text))) if function.name in _CLASSES:
            return _CLASSES[function.name]((names[column.id],), text)
        case e.In(e.Attribute() as column, candidates):
            values = tuple(_value(each) for each in candidates if isinstance(each, e.Literal))
            return api.In((names[column.id],), values) if len(values) == len(candidates) else None
    return None
