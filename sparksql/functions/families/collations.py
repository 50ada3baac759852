"""Giving a string a collation, and asking for it."""

from __future__ import annotations

from sparksql.catalyst import types as t
from sparksql.catalyst.collations.tags import Collate, Strength
from sparksql.catalyst.expressions import Expression, Literal
from sparksql.catalyst.function import CallSite
from sparksql.errors import error
from sparksql.functions.entries import rewrite
from sparksql.functions.evaluator import evaluate_constant
from sparksql.functions.signature import ANY, TypeClass

_ANY_TEXT = TypeClass("STRING", lambda found: isinstance(found, t.StringType), for_null=t.STRING)


@rewrite(
    "collate",
    args={"col": _ANY_TEXT, "collation": ANY},
    display=lambda args: f"collate({args[0]}, {args[1].rpartition('.')[2]})",
    examples={"collate('Oslo', 'UTF8_LCASE') = 'OSLO'": True, "'a ' COLLATE UTF8_BINARY_RTRIM = 'a'": True},
)
def collate(site: CallSite, col: Expression, collation: Expression) -> Expression:
    """The string with another collation, which overrules those of the strings that it meets."""
    if not collation.foldable or not isinstance(collation.data_type, t.StringType | t.NullType):
        raise error("NON_FOLDABLE_ARGUMENT", at=site.origin, function="collate", parameter="collation", type="STRING")
    if (name := evaluate_constant(collation).value) is None:
        raise error(
            "UNEXPECTED_INPUT_TYPE", at=site.origin, function="collate", position=2, expected="a name", value="NULL"
        )
    return Collate(col, t.StringType(name), Strength.EXPLICIT, origin=site.origin)


@rewrite("collation", args={"col": _ANY_TEXT}, examples={"collation('a')": "SYSTEM.BUILTIN.UTF8_BINARY"})
def collation_of(site: CallSite, col: Expression) -> Expression:
    """The full name of the string's collation."""
    text = col.data_type
    assert isinstance(text, t.StringType)
    prefix = t.COLLATION_QUALIFIER * (text != t.INDETERMINATE)
    return Literal(prefix + text.collation, t.STRING, origin=site.origin)
