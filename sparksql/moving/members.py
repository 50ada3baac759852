"""What classes and functions offer, read from their code without making an instance."""

from __future__ import annotations

import dis
import functools
import inspect
from itertools import pairwise
from types import FunctionType

from sparksql.errors import PySparkException

_ERROR_MAKERS = {"error", "unsupported"}
_LEFT_TO_SUBCLASSES = "NOT_IMPLEMENTED"


def function_of(member: object) -> FunctionType | None:
    """The function behind a method, property or decorator."""
    for holder in ("fget", "__func__", "func"):
        member = getattr(member, holder, None) or member
    return (
        found
        if isinstance(member, FunctionType) and isinstance(found := inspect.unwrap(member), FunctionType)
        else None
    )


@functools.cache
def own_members(kind: type) -> frozenset[str]:
    """The names that a class declares, and those that its methods set on `self`."""
    names = {*vars(kind), *inspect.get_annotations(kind)}
    for function in filter(None, map(function_of, vars(kind).values())):
        steps = list(dis.get_instructions(function))
        for before, step in pairwise(steps):
            owner = before.argval[-1] if isinstance(before.argval, tuple) and before.argval else before.argval
            if step.opname == "STORE_ATTR" and owner == "self":
                names.add(step.argval)
    return frozenset(names)


def refusal(member: object) -> PySparkException | None:
    """The error of a method or property that does nothing but raise it."""
    function = function_of(member)
    if function is None or not set(function.__code__.co_names) <= _ERROR_MAKERS:
        return None
    if any(step.opname.startswith("RETURN") for step in dis.get_instructions(function)):
        return None
    try:
        function(*[None] * function.__code__.co_argcount)
    except PySparkException as failure:
        return None if failure.getCondition() == _LEFT_TO_SUBCLASSES else failure
    except TypeError:
        return None  # it raises what it is given
    return None
