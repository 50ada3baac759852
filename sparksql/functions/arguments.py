"""Checks of arguments that a signature cannot express."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Call, Expression, Literal, Mode
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.lambdas import Lambda
from sparksql.errors import PySparkException, error
from sparksql.functions.entries import ENTRIES
from sparksql.functions.evaluator import evaluate_constant
from sparksql.functions.signature import ParameterLike

Args: TypeAlias = dict[str, ParameterLike]


def constant(function: str, parameter: str, arg: Expression, site: CallSite) -> Any:
    """The value of an argument that must be known before the query runs."""
    if not arg.foldable or arg.kinds & Lambda.kind:
        raise error("DATATYPE_MISMATCH.NON_FOLDABLE_INPUT", at=site.origin, function=function, parameter=parameter)
    return evaluate_constant(arg).value


def call_entry(name: str, site: CallSite, *args: Expression) -> Expression:
    """A call of another function, with its checks and implicit casts."""
    entry = ENTRIES[name]
    return entry.build(site, *entry.signature.bind(args, site))


def types_differ(condition: str, function: str, data_types: Sequence[t.DataType], site: CallSite) -> PySparkException:
    listed = ", ".join(dict.fromkeys(data_type.sql for data_type in data_types))
    return error(f"DATATYPE_MISMATCH.{condition}", at=site.origin, function=function, types=listed)


def wrong_count(function: str, expected: str, actual: int, site: CallSite) -> PySparkException:
    return error(
        "WRONG_NUM_ARGS.WITHOUT_SUGGESTION", at=site.origin, function=function, expected=expected, actual=actual
    )


def unless_ansi(call: Call) -> bool:
    """For `gives_null`, where invalid input is an error in ANSI mode and otherwise NULL."""
    return ("mode", Mode.ANSI) not in call.options


def size_varies(call: Call) -> bool:
    """For `fails`, where the second argument sets the result's size, which some row could make too large."""
    return not isinstance(call.args[1], Literal)
