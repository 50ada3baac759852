"""The expression that gives strings a collation, or takes it from them."""

from __future__ import annotations

import enum

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression, Literal
from sparksql.settings import Settings

# Set while the query of a view or a new table with a DEFAULT COLLATION is analyzed. A view keeps it.
DEFAULT_KEY = "sparksql.internal.defaultCollation"
DEFAULT_PROPERTY = "collation"  # of a database, table or view


class Strength(enum.IntEnum):
    """Where strings meet, the collation of the strongest is used."""

    DEFAULT = enum.auto()  # of a literal, or a string made from another type
    IMPLICIT = enum.auto()  # of a column
    EXPLICIT = enum.auto()  # from COLLATE


class Collate(Expression):
    """The child's value, in a type that differs from its own in collations alone. The optimizer never sees it."""

    child: Expression
    data_type: t.DataType
    strength: Strength = Strength.IMPLICIT


def uncollated(value: Expression) -> Expression:
    """The value with plain strings. Other tags stay, so that a grouping key is still found inside it."""
    inner = value
    while isinstance(inner, Collate):
        inner = inner.child
    if isinstance(inner, Literal) and (inner is not value or inner.data_type.is_collated):
        return inner.replace(data_type=t.without_collations(inner.data_type))
    if not value.data_type.is_collated:
        return value
    return Collate(value, t.without_collations(value.data_type), origin=value.origin)


def tagged(value: Expression) -> Expression:
    """For a value that is collated by a declared type, as a variable's or `from_json`'s is. It counts like a column."""
    if not value.data_type.is_collated or isinstance(value, Collate):
        return value
    return Collate(value, value.data_type, origin=value.origin)


def default_text(settings: Settings) -> t.StringType:
    """The type of literals, and of STRING without COLLATE."""
    name = settings.texts.get(DEFAULT_KEY)
    return t.STRING if name is None else t.StringType(name)


def written_type(data_type: t.DataType, settings: Settings) -> t.DataType:
    """What a type in a query means."""
    return t.with_default_collation(data_type, default_text(settings))


def in_default_collation(literal: Literal, settings: Settings) -> Expression:
    if DEFAULT_KEY not in settings.texts or literal.data_type != t.STRING:
        return literal
    return Collate(literal, default_text(settings), Strength.DEFAULT, origin=literal.origin)
