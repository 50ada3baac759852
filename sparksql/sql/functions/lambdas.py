"""Turns a Python function of Columns into a lambda, by calling it once on Columns that stand for its parameters."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from sparksql.catalyst.expressions import new_id
from sparksql.catalyst.lambdas import UnresolvedLambda
from sparksql.catalyst.unresolved import UnresolvedAttribute
from sparksql.errors import error
from sparksql.sql.column import Column


def lambda_from(function: Callable[..., Any]) -> UnresolvedLambda:
    name = getattr(function, "__name__", repr(function))
    parameters = inspect.signature(function).parameters.values()
    if any(p.kind not in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD) for p in parameters):
        raise error("UNSUPPORTED_PARAM_TYPE_FOR_HIGHER_ORDER_FUNCTION", name=name)
    if not 1 <= len(parameters) <= 3:
        raise error("WRONG_NUM_ARGS_FOR_HIGHER_ORDER_FUNCTION", name=name, count=len(parameters))
    # These names hide no column, and no parameter of a lambda around this one.
    names = tuple([f"{letter}#{new_id()}" for letter in "xyz"[: len(parameters)]])
    body = function(*[Column(UnresolvedAttribute((variable,))) for variable in names])
    if not isinstance(body, Column):
        raise error("HIGHER_ORDER_FUNCTION_SHOULD_RETURN_COLUMN", name=name, type=type(body).__name__)
    return UnresolvedLambda(names, body._expression)
