"""The parameters of a function: how many, of which types, and the implicit casts that follow."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import can_cast_implicitly, cast_to, common_type
from sparksql.catalyst.display import expression_text
from sparksql.catalyst.expressions import Expression, Literal
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.lambdas import OpenLambda
from sparksql.catalyst.subqueries import Subquery
from sparksql.errors import PySparkException, error


class TypeClass(NamedTuple):
    """A family of types. An argument outside it is cast to the first of `fallbacks` that it converts to."""

    name: str
    accepts: Callable[[t.DataType], bool]
    fallbacks: tuple[t.DataType, ...] = ()
    for_null: t.DataType | None = None  # the type that a bare NULL takes, if there are no fallbacks
    mismatch: str | None = None  # the subcondition of DATATYPE_MISMATCH for other types, if it is not the usual one


def either(*choices: t.DataType) -> TypeClass:
    return TypeClass(" or ".join(choice.sql for choice in choices), choices.__contains__, choices)


ANY = TypeClass("any type", lambda _: True)
LAMBDA = TypeClass("a lambda", lambda _: True)
NUMERIC = TypeClass("a number", lambda found: isinstance(found, t.NumericType), (t.DOUBLE,))
TEXT = TypeClass("STRING", t.STRING.__eq__, for_null=t.STRING)  # with no cast from other types
TRUE_OR_FALSE = TypeClass("BOOLEAN", t.BOOLEAN.__eq__, for_null=t.BOOLEAN)
ONLY_INT = TypeClass("INT", t.INT.__eq__, for_null=t.INT)
INTEGRAL = TypeClass("an integer", lambda found: isinstance(found, t.IntegralType), for_null=t.INT)
ARRAY = TypeClass("an array", lambda found: isinstance(found, t.ArrayType), for_null=t.ArrayType(t.NULL))
MAP = TypeClass("a map", lambda found: isinstance(found, t.MapType))


class Parameter(NamedTuple):
    accepted: t.DataType | TypeClass
    required: bool = True
    default: Literal | None = None
    repeats: bool = False
    uniform: bool = False


ParameterLike: TypeAlias = t.DataType | TypeClass | Parameter


def _parameter(declared: ParameterLike) -> Parameter:
    return declared if isinstance(declared, Parameter) else Parameter(declared)


def optional(declared: ParameterLike, default: Literal | None = None) -> Parameter:
    """May be left out. The default, if there is one, then takes its place."""
    return _parameter(declared)._replace(required=False, default=default)


def repeated(declared: ParameterLike, required: bool = True) -> Parameter:
    """Takes all remaining arguments."""
    return _parameter(declared)._replace(repeats=True, required=required)


def uniform(declared: ParameterLike) -> Parameter:
    """Reaches the kernel as one Python value, as a pattern should. Given a column, the kernel runs once per value."""
    return _parameter(declared)._replace(uniform=True)


class Signature:
    def __init__(self, function: str, parameters: Mapping[str, ParameterLike]) -> None:
        self.function = function
        self.names = tuple(parameters)
        self.parameters = tuple(map(_parameter, parameters.values()))

    def parameter(self, position: int) -> Parameter:
        return self.parameters[min(position, len(self.parameters) - 1)]

    def bind(self, args: Sequence[Expression], site: CallSite) -> list[Expression]:
        """The arguments with their defaults and implicit casts."""
        least = sum(parameter.required for parameter in self.parameters)
        unbounded = bool(self.parameters) and self.parameters[-1].repeats
        if len(args) < least or (len(args) > len(self.parameters) and not unbounded):
            most = len(self.parameters)
            expected = f"at least {least}" if unbounded else least if least == most else f"{least} to {most}"
            condition = "WRONG_NUM_ARGS.WITHOUT_SUGGESTION"
            raise error(condition, at=site.origin, function=self.function, expected=expected, actual=len(args))
        bound = [self._coerce(position, arg, site) for position, arg in enumerate(args)]
        return bound + [p.default for p in self.parameters[len(args) :] if p.default is not None]

    def _takes_lambda(self) -> bool:
        return any(parameter.accepted is LAMBDA for parameter in self.parameters)

    def _coerce(self, position: int, arg: Expression, site: CallSite) -> Expression:
        accepted = self.parameter(position).accepted
        if arg.kinds & Subquery.kind and self._takes_lambda():
            raise error("UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.HIGHER_ORDER_FUNCTION", at=site.origin)
        if accepted is LAMBDA:  # it has no type until its function closes it
            return arg
        if isinstance(arg, OpenLambda) and not self._takes_lambda():
            raise error("INVALID_LAMBDA_FUNCTION_CALL.NON_HIGHER_ORDER_FUNCTION", at=arg.origin, function=self.function)
        if isinstance(accepted, TypeClass) and accepted.accepts(arg.data_type):
            return arg
        if isinstance(accepted, TypeClass) and accepted.for_null is not None and arg.data_type == t.NULL:
            return cast_to(arg, accepted.for_null, site)
        for target in accepted.fallbacks if isinstance(accepted, TypeClass) else (accepted,):
            if can_cast_implicitly(arg.data_type, target, site.ansi):
                return cast_to(arg, target, site)
        if isinstance(accepted, TypeClass) and accepted.mismatch:
            types = f"{arg.data_type.sql} in the place of {accepted.name}"
            raise error(f"DATATYPE_MISMATCH.{accepted.mismatch}", at=site.origin, function=self.function, types=types)
        expected = accepted.name if isinstance(accepted, TypeClass) else accepted.sql
        raise unexpected_type(self.function, position, arg, expected, site)


def unify(function: str, args: Sequence[Expression], site: CallSite, promote_strings: bool = True) -> list[Expression]:
    """The arguments, cast to their common type."""
    common = common_type([arg.data_type for arg in args], site.ansi, promote_strings)
    if common is None:
        found = ", ".join(dict.fromkeys(arg.data_type.sql for arg in args))
        raise error("DATATYPE_MISMATCH.DATA_DIFF_TYPES", at=site.origin, function=function, types=found)
    return [cast_to(arg, common, site) for arg in args]


def require_order(function: str, data_type: t.DataType, site: CallSite) -> None:
    if not t.is_orderable(data_type):
        raise error("DATATYPE_MISMATCH.INVALID_ORDERING_TYPE", at=site.origin, function=function, type=data_type.sql)


def mismatched_operands(operator: str, left: t.DataType, right: t.DataType, site: CallSite) -> PySparkException:
    if left == right:
        return error("DATATYPE_MISMATCH.BINARY_OP_WRONG_TYPE", at=site.origin, operator=operator, type=left.sql)
    condition = "DATATYPE_MISMATCH.BINARY_OP_DIFF_TYPES"
    return error(condition, at=site.origin, operator=operator, left=left.sql, right=right.sql)


def unexpected_type(function: str, position: int, arg: Expression, expected: str, site: CallSite) -> PySparkException:
    return error(
        "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE",
        at=site.origin,
        function=function,
        position=position + 1,
        expected=expected,
        argument=expression_text(arg, ids=False),
        actual=arg.data_type.sql,
    )
