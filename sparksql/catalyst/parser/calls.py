"""Calls in which a bare word is an argument, or which go by another function's name."""

from __future__ import annotations

from collections.abc import Sequence

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression, Literal
from sparksql.catalyst.unresolved import UnresolvedAttribute
from sparksql.errors import ParseException, error

_TAKE_A_UNIT = {
    **dict.fromkeys(("timestampadd", "dateadd", "date_add"), "timestampadd"),
    **dict.fromkeys(("timestampdiff", "datediff", "date_diff", "timediff"), "timestampdiff"),
}
_UNITS = (
    *("YEAR", "QUARTER", "MONTH", "WEEK", "DAY", "DAYOFYEAR"),
    *("HOUR", "MINUTE", "SECOND", "MILLISECOND", "MICROSECOND"),
)


def keyword_call(name: str, args: Sequence[Expression]) -> tuple[str, tuple[Expression, ...]]:
    """The name and arguments of a call such as `POSITION(a IN b)`, whose arguments are separated by words."""
    if name == "extract":
        if (field := _bare_word(args[0])) is None:
            origin = args[0].origin
            raise error("PARSE_SYNTAX_ERROR", at=origin, near=f"'{origin.fragment if origin else name}'")
        return name, (field, *args[1:])
    return {"position": "locate", "substr": "substring"}.get(name, name), tuple(args)


def plain_call(name: str, args: Sequence[Expression]) -> tuple[str, tuple[Expression, ...]]:
    if name in _TAKE_A_UNIT and len(args) == 3:
        first = args[0]
        if isinstance(first, Literal) and first.data_type == t.STRING:
            condition = "INVALID_PARAMETER_VALUE.DATETIME_UNIT"  # in SQL, the unit takes no quotes
            raise error(condition, at=first.origin, raises=ParseException, function=name, unit=first.value)
        if (unit := _bare_word(first)) is not None and unit.value.upper() in _UNITS:
            return _TAKE_A_UNIT[name], (unit, *args[1:])
    return name, tuple(args)


def _bare_word(argument: Expression) -> Literal | None:
    if isinstance(argument, UnresolvedAttribute) and len(argument.parts) == 1:
        return Literal(argument.parts[0], t.STRING, origin=argument.origin)
    return None
