"""Attaches an emitter to the primitive whose kernel it must agree with."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from sparksql.codegen.program import Emitter
from sparksql.functions.entries import primitive_named

F = TypeVar("F", bound=Callable[..., Any])


def emitter(name: str, **more: Any) -> Callable[[F], F]:
    def attach(emit: F) -> F:
        primitive_named(name).compiled_form = Emitter(emit, **more)
        return emit

    return attach
