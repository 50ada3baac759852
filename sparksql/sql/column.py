"""An expression under construction."""

from __future__ import annotations

import enum
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

from sparksql.catalyst.display import expression_text
from sparksql.catalyst.expressions import Alias, Expression, Literal, SortOrder, metadata_text, new_id
from sparksql.catalyst.parser import parse_name
from sparksql.catalyst.subqueries import InSubquery
from sparksql.catalyst.types import DataType
from sparksql.catalyst.unresolved import (
    MaybeOuter,
    MultiAlias,
    Star,
    UnresolvedAttribute,
    UnresolvedCast,
    UnresolvedExtract,
    UnresolvedFunction,
    fields_of,
)
from sparksql.catalyst.windows import FrameBound, UnresolvedWindow, WindowDefinition
from sparksql.errors import error, unsupported
from sparksql.sql.arguments import expect, names_in, unpacked, wrong_type
from sparksql.sql.conversion.from_python import to_literal
from sparksql.sql.conversion.sources import engine_type

if TYPE_CHECKING:
    from sparksql.sql.window import WindowSpec

ColumnOrName: TypeAlias = "Column | str"

_SHOWN_NAMES = {"not": "!", "isnull": "isNull", "isnotnull": "isNotNull", "isnan": "isNaN"}


def named(name: str) -> Expression:
    """The column, or the columns, that a name stands for."""
    expect("col", name, str)
    if name == "*" or name.endswith(".*"):
        return Star(parse_name(name[:-2]) if name != "*" else ())
    return UnresolvedAttribute(parse_name(name))


def column_of(item: ColumnOrName) -> Expression:
    """Takes a string as a column's name."""
    if isinstance(item, Column):
        return item._expression
    if not isinstance(item, str):
        raise wrong_type("col", "Column or str", item)
    return named(item)


def expanded(items: Sequence[Any]) -> list[Any]:
    """The items, with each `df["*"]` as that DataFrame's columns."""
    found: list[Any] = []
    for item in items:
        found += map(Column, item._expansion) if isinstance(item, Column) and item._expansion is not None else [item]
    return found


def columns_of(items: Sequence[Any]) -> tuple[Expression, ...]:
    return tuple(map(column_of, expanded(unpacked(items))))


def value_of(item: Any) -> Expression:
    """Takes a string as a value."""
    if isinstance(item, Column):
        return item._expression
    if isinstance(item, list | tuple):
        return UnresolvedFunction("array", tuple(map(value_of, item)))
    return to_literal(item.value if isinstance(item, enum.Enum) else item)


def call(function: str, *args: Any) -> Column:
    return Column(UnresolvedFunction(function, tuple(map(value_of, args))))


def _binary(function: str, reflected: bool = False) -> Callable[[Any, Any], Column]:
    return lambda self, other: call(function, other, self) if reflected else call(function, self, other)


def _order(ascending: bool, nulls_first: bool) -> Callable[[Any], Column]:
    def order(self: Column) -> Column:
        key = self._expression
        return Column(SortOrder(key.child if isinstance(key, SortOrder) else key, ascending, nulls_first))

    return order


class Column:
    """A column of a DataFrame, or something computed from columns. Operators and methods give new ones."""

    def __init__(self, expression: Expression, expansion: tuple[Expression, ...] | None = None) -> None:
        self._expression = expression
        self._expansion = expansion  # the columns that `df["*"]` stands for in a list of columns

    __add__ = __radd__ = _binary("+")
    __sub__, __rsub__ = _binary("-"), _binary("-", reflected=True)
    __mul__ = __rmul__ = _binary("*")
    __truediv__, __rtruediv__ = _binary("/"), _binary("/", reflected=True)
    __mod__, __rmod__ = _binary("%"), _binary("%", reflected=True)
    __pow__, __rpow__ = _binary("power"), _binary("power", reflected=True)
    __and__ = __rand__ = _binary("and")
    __or__ = __ror__ = _binary("or")
    __lt__, __le__, __gt__, __ge__ = _binary("<"), _binary("<="), _binary(">"), _binary(">=")
    __div__, __rdiv__ = __truediv__, __rtruediv__
    __array_ufunc__ = None  # so that `numpy_number + column` comes here

    def __eq__(self, other: Any) -> Column:  # type: ignore[override]
        return call("=", self, other)

    def __ne__(self, other: Any) -> Column:  # type: ignore[override]
        return ~(self == other)

    def __neg__(self) -> Column:
        return call("negative", self)

    def __invert__(self) -> Column:
        return call("not", self)

    eqNullSafe = _binary("<=>")
    bitwiseAND, bitwiseOR, bitwiseXOR = _binary("&"), _binary("|"), _binary("^")
    contains, startswith, endswith = _binary("contains"), _binary("startswith"), _binary("endswith")
    like, ilike, rlike = _binary("like"), _binary("ilike"), _binary("rlike")

    asc = asc_nulls_first = _order(ascending=True, nulls_first=True)
    asc_nulls_last = _order(ascending=True, nulls_first=False)
    desc = desc_nulls_last = _order(ascending=False, nulls_first=False)
    desc_nulls_first = _order(ascending=False, nulls_first=True)

    def isNull(self) -> Column:
        return call("isnull", self)

    def isNotNull(self) -> Column:
        return call("isnotnull", self)

    def isNaN(self) -> Column:
        return call("isnan", self)

    def isin(self, *cols: Any) -> Column:
        """Takes values, one list of them, or a DataFrame. A `struct` is looked for among a DataFrame's rows."""
        from sparksql.sql.dataframe.base import Frame

        if len(cols) == 1 and isinstance(cols[0], Frame):
            return Column(InSubquery(cols[0]._leaf, fields_of(self._expression)))
        return call("in", self, *unpacked(cols))

    def outer(self) -> Column:
        """Lets a DataFrame that will be a subquery read this column of the DataFrame around it."""
        return Column(MaybeOuter(self._expression))

    def between(self, lowerBound: Any, upperBound: Any) -> Column:
        """Both bounds are included."""
        return (self >= lowerBound) & (self <= upperBound)

    def substr(self, startPos: int | Column, length: int | Column) -> Column:
        """`startPos` counts from 1."""
        expect("startPos", startPos, int, Column)
        expect("length", length, int, Column)
        return call("substr", self, startPos, length)

    def getItem(self, key: Any) -> Column:
        """An array's element, counted from 0, a map's value or a struct's field."""
        return Column(UnresolvedExtract(self._expression, value_of(key)))

    def getField(self, name: Any) -> Column:
        return self.getItem(name)

    def withField(self, fieldName: str, col: Column) -> Column:
        """This struct with a field added or replaced. Dots in the name lead into inner structs."""
        expect("fieldName", fieldName, str)
        expect("col", col, Column)
        return call("with_field", self, fieldName, col)

    def dropFields(self, *fieldNames: str) -> Column:
        """This struct without the named fields. Those that do not exist are ignored."""
        return call("drop_fields", self, *names_in("fieldNames", fieldNames))

    def __getitem__(self, key: Any) -> Column:
        """As in PySpark, a slice's two numbers are the start and the length of `substr`."""
        if not isinstance(key, slice):
            return self.getItem(key)
        if key.step is not None:
            raise error("VALUE_NOT_ALLOWED", name="step", value=key.step, allowed="None")
        return self.substr(key.start, key.stop)

    def __getattr__(self, name: str) -> Column:
        if name.startswith(("__", "_ipython_", "_repr_")) or name in ("_expression", "_expansion"):
            raise AttributeError(name)
        if name == "_jc":
            raise error(
                "JVM_ATTRIBUTE_NOT_SUPPORTED", name=name, advice="Use str(column), or df.select(column).columns."
            )
        return self.getItem(name)

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        # An unknown method reads as a struct's field, until it is called.
        key = self._expression.key if isinstance(self._expression, UnresolvedExtract) else None
        if key is None:
            raise TypeError("A Column cannot be called")
        raise unsupported(f"the Column method {expression_text(key)}")

    def alias(self, *alias_: str, metadata: dict[str, Any] | None = None) -> Column:
        expect("metadata", metadata, dict, type(None))
        names, inner = names_in("alias", alias_), self._expression
        if not names:
            raise error("ARGUMENT_REQUIRED", name="alias", when="to name a column")
        if len(names) != 1 and metadata is not None:
            raise error("CANNOT_SET_TOGETHER", one="`metadata`", other="several names")
        notes = inner.metadata if isinstance(inner, Alias) else None
        notes = notes if metadata is None else metadata_text(metadata)
        inner = inner.child if isinstance(inner, Alias | MultiAlias) else inner
        return Column(Alias(inner, names[0], new_id(), notes) if len(names) == 1 else MultiAlias(inner, names))

    name = alias

    def cast(self, dataType: DataType | str) -> Column:
        return Column(UnresolvedCast(self._expression, engine_type(dataType)))

    astype = cast

    def try_cast(self, dataType: DataType | str) -> Column:
        """Gives NULL where `cast` would raise."""
        return Column(UnresolvedCast(self._expression, engine_type(dataType), is_try=True))

    def when(self, condition: Column, value: Any) -> Column:
        expect("condition", condition, Column)
        return self._with_branch("when", condition, value)

    def otherwise(self, value: Any) -> Column:
        return self._with_branch("otherwise", value)

    def _with_branch(self, method: str, *parts: Any) -> Column:
        case = self._expression
        if not isinstance(case, UnresolvedFunction) or case.name != "when" or len(case.args) % 2:
            raise error("MISPLACED_WHEN_CLAUSE", method=method)
        return Column(case.replace(args=(*case.args, *map(value_of, parts))))

    def over(self, window: WindowSpec) -> Column:
        """This aggregate or window function, computed for each row over its window."""
        from sparksql.sql.window import WindowSpec

        expect("window", window, WindowSpec)
        return Column(UnresolvedWindow(self._expression, window._definition))

    def transform(self, f: Callable[[Column], Column]) -> Column:
        return f(self)

    def __bool__(self) -> NoReturn:
        raise error("CANNOT_CONVERT_COLUMN_INTO_BOOL")

    def __contains__(self, item: object) -> NoReturn:
        raise error("CANNOT_APPLY_IN_FOR_COLUMN")

    def __iter__(self) -> NoReturn:
        raise error("NOT_ITERABLE")

    def __repr__(self) -> str:
        return f"Column<'{written_text(self._expression)}'>"


def written_text(expression: Expression) -> str:
    return expression.fold(_text)


def _text(node: Expression, parts: list[str]) -> str:
    match node:
        case UnresolvedAttribute():
            return ".".join(node.parts)
        case UnresolvedFunction("when"):
            branches = "".join(f"WHEN {test} THEN {value} " for test, value in zip(parts[::2], parts[1::2]))
            return f"CASE {branches}{f'ELSE {parts[-1]} ' * (len(parts) % 2)}END"
        case UnresolvedFunction():
            return f"{_SHOWN_NAMES.get(node.name, node.name)}({'DISTINCT ' * node.distinct}{', '.join(parts)})"
        case Literal(str(text)):
            return f"'{text}'"
        case MultiAlias():
            return f"{parts[0]} AS ({', '.join(node.names)})"
        case FrameBound(side, offset):
            return parts[0] if offset else side if side == "CURRENT ROW" else f"UNBOUNDED {side}"
        case WindowDefinition(keys, orders, bounds, by_range):
            clauses = (
                keys and f"PARTITION BY {', '.join(parts[: len(keys)])}",
                orders and f"ORDER BY {', '.join(parts[len(keys) : len(keys) + len(orders)])}",
                bounds and f"{'RANGE' if by_range else 'ROWS'} BETWEEN {parts[-2]} AND {parts[-1]}",
            )
            return " ".join(clause for clause in clauses if isinstance(clause, str))
        case UnresolvedCast():
            return f"{'TRY_' * node.is_try}CAST({parts[0]} AS {node.target.sql})"
        case UnresolvedExtract():
            return f"{parts[0]}[{parts[1]}]"
        case UnresolvedWindow():
            return f"{parts[0]} OVER ({parts[1]})"
        case Alias():
            return f"{parts[0]} AS {node.name}"
        case SortOrder():
            return f"{parts[0]} {'ASC' if node.ascending else 'DESC'} NULLS {'FIRST' if node.nulls_first else 'LAST'}"
    return expression_text(node, ids=False)
