"""Puts arguments that are given as `name => value` in the places of their parameters."""

from __future__ import annotations

from collections.abc import Sequence

from sparksql.catalyst.analysis.context import Analysis
from sparksql.catalyst.analysis.scope import nearest, quoted
from sparksql.catalyst.expressions import Expression
from sparksql.catalyst.unresolved import NamedArgument
from sparksql.errors import Origin, error


def by_position(
    analysis: Analysis, function: str, args: Sequence[Expression], at: Origin | None
) -> Sequence[Expression]:
    """If any argument has a name, those that are left out take their defaults."""
    first = next((place for place, arg in enumerate(args) if isinstance(arg, NamedArgument)), None)
    if first is None:
        return args
    parameters = _parameters(analysis, function, at)
    places = {analysis.key(name): place for place, (name, _) in enumerate(parameters)}
    given = dict(enumerate(args[:first]))
    for arg in args[first:]:
        if not isinstance(arg, NamedArgument):
            raise error("UNEXPECTED_POSITIONAL_ARGUMENT", at=arg.origin, function=function)
        place, name = places.get(analysis.key(arg.name)), quoted([arg.name])
        if place is None:
            near = nearest([arg.name], [(known,) for known, _ in parameters]) or "none"
            raise error("UNRECOGNIZED_PARAMETER_NAME", at=arg.origin, function=function, name=name, near=near)
        if place in given:
            detail = "BOTH_POSITIONAL_AND_NAMED" if place < first else "DOUBLE_NAMED_ARGUMENT_REFERENCE"
            raise error(f"DUPLICATE_ROUTINE_PARAMETER_ASSIGNMENT.{detail}", at=arg.origin, function=function, name=name)
        given[place] = arg.child
    arranged = []
    for place, (name, default) in enumerate(parameters):
        if (value := given.get(place, default)) is None:
            raise error("REQUIRED_PARAMETER_NOT_FOUND", at=at, function=function, name=quoted([name]))
        arranged.append(value)
    return arranged


def _parameters(analysis: Analysis, function: str, at: Origin | None) -> Sequence[tuple[str, Expression | None]]:
    if routine := analysis.routine(function):
        return [(parameter.name, default) for parameter, default in zip(routine.parameters, routine.defaults)]
    parameters = None if function == "range" else analysis.functions.named_parameters(function, analysis.at(at))
    if parameters is None:
        raise error("NAMED_PARAMETERS_NOT_SUPPORTED", at=at, function=function)
    return parameters
