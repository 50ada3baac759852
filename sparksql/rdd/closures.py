"""The user's functions and values as bytes, or an error that names the variable that cannot be pickled."""

from __future__ import annotations

import dis
import functools
import pickle
import threading
from collections.abc import Iterator
from itertools import islice
from types import CodeType, FunctionType, MethodType
from typing import Any

from sparksql.core.pickling import dumps
from sparksql.errors import error

_MOST_LEVELS = 20
_MOST_PARTS = 1000
_pickling = threading.local()


class Pickled:
    """A value as it was when this was made. In the driver, it keeps alive the broadcasts that the value refers to."""

    def __init__(self, value: Any, what: str) -> None:
        self.needed = _pickling.needed = list[object]()
        try:
            self.data = dumps(value)
        except Exception as failure:
            raise error("CANNOT_PICKLE", what=_culprit(value) or what, cause=failure) from None
        finally:
            _pickling.needed = None

    def load(self) -> Any:
        return pickle.loads(self.data)

    def __getstate__(self) -> dict[str, Any]:
        return {"data": self.data}


def keep_alive(value: object) -> None:
    """For as long as the `Pickled` that this thread is making, if any."""
    if (needed := getattr(_pickling, "needed", None)) is not None:
        needed.append(value)


def _culprit(value: Any) -> str | None:
    """Follows the parts that cannot be pickled either, and tells the last variable on the way."""
    name, function, seen = "", "", {id(value)}
    for _ in range(_MOST_LEVELS):
        parts = (part for part in islice(_parts(value), _MOST_PARTS) if id(part[1]) not in seen)
        found = next((part for part in parts if not _can_pickle(part[1])), None)
        if found is None:
            break
        if isinstance(value, FunctionType):
            is_ours = (value.__module__ or "").startswith("sparksql.")
            name, function = ("", "") if is_ours else (found[0], value.__qualname__)
        elif isinstance(value, MethodType):
            name, function = ("self", value.__qualname__) if found[0] else (name, function)
        elif name:
            name += found[0]
        value = found[1]
        seen.add(id(value))
        if name and type(value).__module__.startswith("sparksql."):
            break
    return f"the variable `{name}` ({type(value).__name__}), which `{function}` uses," if name else None


def _parts(value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, FunctionType):
        code = value.__code__
        yield from ((name, value.__globals__[name]) for name in _global_names(code) if name in value.__globals__)
        for name, cell in zip(code.co_freevars, value.__closure__ or ()):
            try:
                yield name, cell.cell_contents
            except ValueError:  # it has no value yet
                continue
        yield from zip(reversed(code.co_varnames[: code.co_argcount]), reversed(value.__defaults__ or ()))
        yield from (value.__kwdefaults__ or {}).items()
    elif isinstance(value, MethodType):
        yield from (("self", value.__self__), ("", value.__func__))
    elif isinstance(value, functools.partial):
        yield from (("", part) for part in (value.func, *value.args, *value.keywords.values()))
    elif isinstance(value, dict):
        yield from ((f"[{key!r}]", item) for key, item in value.items())
    elif isinstance(value, list | tuple):
        yield from ((f"[{place}]", item) for place, item in enumerate(value))
    else:
        yield from ((f".{name}", item) for name, item in getattr(value, "__dict__", {}).items())


def _global_names(code: CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname.endswith("_GLOBAL"))
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)


def _can_pickle(value: Any) -> bool:
    try:
        dumps(value)
    except Exception:
        return False
    return True
