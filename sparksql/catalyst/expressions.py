"""Resolved expressions.

Only what is lazy, or what the optimizer must reason about, has a class of its own. Everything else is a `Call`.
Equal expressions compute equal values, unless they are not `deterministic`.
"""

from __future__ import annotations

import enum
import itertools
import json
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import field
from typing import TYPE_CHECKING, Any, TypeAlias
from typing import Literal as OneOf

from sparksql.catalyst.tree import Node, derived
from sparksql.catalyst.types import BOOLEAN, INT, DataType, StructField

if TYPE_CHECKING:
    from sparksql.catalyst.function import Function

new_id = itertools.count(1).__next__

Options: TypeAlias = tuple[tuple[str, Hashable], ...]
ComparisonOperator: TypeAlias = OneOf["=", "<=>", "<", "<=", ">", ">="]


class Expression(Node):
    """Computes one value per row."""

    if TYPE_CHECKING:
        children: tuple[Expression, ...] = field(init=False)

        @property
        def data_type(self) -> DataType: ...

    @derived
    def nullable(self) -> bool:
        return any(child.nullable for child in self.children)

    @derived
    def references(self) -> frozenset[int]:
        """The ids of the input columns that it reads."""
        return frozenset().union(*[child.references for child in self.children])

    @derived
    def deterministic(self) -> bool:
        return all(child.deterministic for child in self.children)

    @derived
    def can_fail(self) -> bool:
        """Whether some row could make it raise. Such an expression must not meet rows that the query guards it from."""
        return any(child.can_fail for child in self.children)

    @derived
    def foldable(self) -> bool:
        """Whether it has one value, known before the query runs."""
        return self.deterministic and all(child.foldable for child in self.children)


class Unfoldable(Expression):
    """An expression that needs rows, even if its children do not."""

    @derived
    def foldable(self) -> bool:
        return False


class Predicate(Expression):
    """An expression whose type is always boolean."""

    @property
    def data_type(self) -> DataType:
        return BOOLEAN


class Literal(Expression):
    """A constant in internal form.

    Dates are days, timestamps and day-time intervals microseconds, and year-month intervals months. A decimal is a
    `Decimal` at its type's scale. An array or struct is a tuple, and a map a tuple of (key, value) pairs.
    """

    value: Any
    data_type: DataType

    @derived
    def nullable(self) -> bool:
        return self.value is None

    def _identity(self) -> tuple[Any, ...]:
        # Text tells 0.0 from -0.0, and finds NaN equal to itself.
        return repr(self.value) if isinstance(self.value, float | tuple) else self.value, self.data_type


class Attribute(Unfoldable):
    """A column, known by its id alone. The name and qualifier serve name resolution and display."""

    name: str
    data_type: DataType
    declared_nullable: bool
    id: int
    qualifier: tuple[str, ...] = ()
    metadata: str = ""  # the user's notes on the column, as JSON

    @derived
    def nullable(self) -> bool:
        return self.declared_nullable

    @derived
    def references(self) -> frozenset[int]:
        return frozenset((self.id,))

    @property
    def attribute(self) -> Attribute:
        return self

    @property
    def as_field(self) -> StructField:
        return StructField(self.name, self.data_type, self.nullable, json.loads(self.metadata or "{}"))

    def as_nullable(self) -> Attribute:
        return self if self.declared_nullable else self.replace(declared_nullable=True)

    def _identity(self) -> tuple[Any, ...]:
        return (self.id,)


class Alias(Unfoldable):
    """Defines a new column. It stands only at the top of a plan's expression."""

    child: Expression
    name: str
    id: int
    metadata: str | None = None  # None: that of the column which it renames

    @derived
    def data_type(self) -> DataType:
        return self.child.data_type

    @derived
    def attribute(self) -> Attribute:
        metadata = self.metadata
        if metadata is None:
            metadata = self.child.metadata if isinstance(self.child, Attribute) else ""
        return Attribute(self.name, self.data_type, self.nullable, self.id, (), metadata)


NamedExpression: TypeAlias = Attribute | Alias


class Mode(enum.Enum):
    """What an overflow or an invalid input leads to."""

    ANSI = "ansi"  # an error
    LEGACY = "legacy"  # wrapping around or NULL, as Spark does with ANSI mode off
    TRY = "try"  # NULL


class Cast(Expression):
    """Converts a value. `zone` is the session's time zone, where the conversion depends on one."""

    child: Expression
    data_type: DataType
    mode: Mode = Mode.ANSI
    zone: str | None = None

    @derived
    def nullable(self) -> bool:
        from sparksql.catalyst.coercion import cast_can_give_null

        return self.child.nullable or cast_can_give_null(self.child.data_type, self.data_type, self.mode)

    @derived
    def can_fail(self) -> bool:
        from sparksql.catalyst.coercion import cast_can_fail

        return cast_can_fail(self.child.data_type, self.data_type, self.mode) or self.child.can_fail


class Comparison(Predicate):
    """Compares two values of one type. `<=>` takes two NULLs as equal; "not equal" is `Not` of `=`."""

    operator: ComparisonOperator
    left: Expression
    right: Expression

    @derived
    def nullable(self) -> bool:
        return self.operator != "<=>" and (self.left.nullable or self.right.nullable)


class And(Predicate):
    """Three-valued AND. A term is not evaluated for a row on which an earlier one is false."""

    terms: tuple[Expression, ...]


class Or(Predicate):
    """Three-valued OR. A term is not evaluated for a row on which an earlier one is true."""

    terms: tuple[Expression, ...]


class Not(Predicate):
    child: Expression


class IsNull(Predicate):
    child: Expression

    @derived
    def nullable(self) -> bool:
        return False


class In(Predicate):
    """Three-valued membership. The value and the candidates have one type."""

    value: Expression
    candidates: tuple[Expression, ...]


class CaseWhen(Expression):
    """The result of the first true condition. Each part is evaluated only for the rows that reach it."""

    conditions: tuple[Expression, ...]
    results: tuple[Expression, ...]
    otherwise: Expression

    @derived
    def data_type(self) -> DataType:
        return self.otherwise.data_type

    @derived
    def nullable(self) -> bool:
        return self.otherwise.nullable or any(result.nullable for result in self.results)


class Coalesce(Expression):
    """The first term that is not NULL. Later terms are not evaluated."""

    terms: tuple[Expression, ...]

    @derived
    def data_type(self) -> DataType:
        return self.terms[0].data_type

    @derived
    def nullable(self) -> bool:
        return all(term.nullable for term in self.terms)


class Call(Expression):
    """Applies a scalar function. `options` are constants for its kernel, such as the mode or the time zone."""

    function: Function
    args: tuple[Expression, ...]
    data_type: DataType
    options: Options = ()

    @derived
    def nullable(self) -> bool:
        return self.function.is_nullable(self)

    @derived
    def deterministic(self) -> bool:
        return self.function.deterministic and all(arg.deterministic for arg in self.args)

    @derived
    def can_fail(self) -> bool:
        return self.function.can_fail(self) or any(arg.can_fail for arg in self.args)


class AggregateCall(Unfoldable):
    """Applies a primitive aggregate to the rows of a group for which `filter` holds.

    Over no rows `count` gives 0, `collect_list` an empty array, and every other primitive NULL.
    """

    function: Function
    args: tuple[Expression, ...]
    data_type: DataType
    options: Options = ()
    distinct: bool = False
    filter: Expression | None = None

    @derived
    def nullable(self) -> bool:
        return self.function.name not in ("count", "collect_list")

    @derived
    def value_when_empty(self) -> Literal:
        return Literal({"count": 0, "collect_list": ()}.get(self.function.name), self.data_type)


class SortOrder(Unfoldable):
    child: Expression
    ascending: bool = True
    nulls_first: bool = True

    @derived
    def data_type(self) -> DataType:
        return self.child.data_type


class OuterReference(Unfoldable):
    """Inside a subquery, a column of an enclosing query."""

    name: str
    data_type: DataType
    id: int

    @derived
    def nullable(self) -> bool:
        return True

    def _identity(self) -> tuple[Any, ...]:
        return (self.id,)


TRUE = Literal(True, BOOLEAN)
FALSE = Literal(False, BOOLEAN)


def int_literal(value: int) -> Literal:
    return Literal(value, INT)


def alias(child: Expression, name: str) -> Alias:
    """A new column."""
    return Alias(child, name, new_id(), origin=child.origin)


def metadata_text(metadata: Mapping[str, Any] | None) -> str:
    return json.dumps(metadata) if metadata else ""


def column_for(described: StructField) -> Attribute:
    """A new column."""
    metadata = metadata_text(described.metadata)
    return Attribute(described.name, described.dataType, described.nullable, new_id(), (), metadata)


def unalias(expression: Expression) -> Expression:
    return expression.child if isinstance(expression, Alias) else expression


def strict_order(node: Expression) -> range | None:
    """For a strict call or comparison, the places of its operands as they are evaluated. A NULL skips the rest."""
    if isinstance(node, Call) and node.function.strict:
        return range(len(node.args))[:: -1 if node.function.right_first else 1]
    return range(2) if isinstance(node, Comparison) and node.operator != "<=>" else None


def is_not_null(child: Expression) -> Expression:
    return Not(IsNull(child))


def conjuncts(condition: Expression | None) -> list[Expression]:
    """The terms that must all hold, in order of evaluation."""
    terms, pending = [], [] if condition is None else [condition]
    while pending:
        term = pending.pop()
        if isinstance(term, And):
            pending += term.terms[::-1]
        else:
            terms.append(term)
    return terms


def all_of(terms: Iterable[Expression]) -> Expression:
    found = tuple(terms)
    return And(found) if len(found) > 1 else found[0] if found else TRUE


def any_of(terms: Iterable[Expression]) -> Expression:
    found = tuple(terms)
    return Or(found) if len(found) > 1 else found[0] if found else FALSE


def references_of(expressions: Iterable[Expression]) -> frozenset[int]:
    return frozenset().union(*[expression.references for expression in expressions])


def substitute(expression: Expression, replacements: Mapping[int, Expression]) -> Expression:
    """Puts expressions in the place of columns. It does not look inside subqueries."""
    return expression.rewrite(
        up=lambda node: replacements.get(node.id, node) if node.__class__ is Attribute else node, needs=Attribute.kind
    )
