"""A group's values as one text."""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Cast, Expression, Literal, is_not_null
from sparksql.catalyst.function import CallSite
from sparksql.columnar.values import only_where, scalar_of
from sparksql.errors import error
from sparksql.functions.arguments import constant, types_differ
from sparksql.functions.entries import primitive, rewrite
from sparksql.functions.families.aggregates import collected, collected_in_order, only_rows
from sparksql.functions.signature import either, optional, require_order
from sparksql.functions.vectors import integers

_TEXT = either(t.STRING, t.BINARY)
_DELIMITER = _TEXT._replace(accepts=lambda found: found in (t.STRING, t.BINARY, t.NULL))
# Equal values of these types have equal texts, and the other way round.
_SPELLED_ONE_WAY = (
    *(t.IntegralType, t.DecimalType, t.BooleanType, t.DateType, t.TimestampNTZType, t.AnsiIntervalType),
    *t.BYTES_TYPES,
)


@primitive("listagg", gives_null=True)
def _joined(groups: pa.Array, *, delimiter: str | bytes | None, data_type: t.DataType) -> pa.Array:
    joined = pc.binary_join(groups, scalar_of(delimiter or "", data_type))
    return only_where(joined, integers(pc.list_value_length(groups)) > 0)


def _check_distinct(value: Expression, site: CallSite) -> None:
    """Distinct values have an order only if it follows from the values."""
    keys = {order.child for order in site.order}
    if keys != {value}:
        if not isinstance(value, Cast) or keys != {value.child}:
            raise error("INVALID_WITHIN_GROUP_EXPRESSION.MISMATCH_WITH_DISTINCT_INPUT", at=site.origin)
        if not isinstance(value.child.data_type, _SPELLED_ONE_WAY):
            condition = "INVALID_WITHIN_GROUP_EXPRESSION.MISMATCH_WITH_DISTINCT_INPUT_UNSAFE_CAST"
            raise error(condition, at=site.origin, type=value.child.data_type.sql)


def _declare(name: str) -> None:
    def build(site: CallSite, value: Expression, delimiter: Expression | None = None) -> Expression:
        """The values that are not NULL, joined by the delimiter, in the order of `WITHIN GROUP (ORDER BY ...)`."""
        delimiter = delimiter or Literal(None, t.NULL)
        between = constant(name, "delimiter", delimiter, site)
        if delimiter.data_type not in (value.data_type, t.NULL):
            raise types_differ("DATA_DIFF_TYPES", name, [value.data_type, delimiter.data_type], site)
        for order in site.order:
            require_order(name, order.data_type, site)
        if site.order and site.distinct:
            _check_distinct(value, site)
        if site.order:
            groups = collected_in_order(only_rows(site, is_not_null(value)), value, site.order)
        else:
            groups = collected(site, value)
        return _joined.call(site, [groups], value.data_type, delimiter=between)

    rewrite(
        name,
        args={"col": _TEXT, "delimiter": optional(_DELIMITER)},
        examples={f"{name}('a', ', ') WITHIN GROUP (ORDER BY 1)": "a"},
        display=lambda args: f"{name}({', '.join([*args, 'NULL'][:2])})",
        is_aggregate=True,
        takes_order=True,
    )(build)


_declare("listagg")
_declare("string_agg")
