"""What kind of vectorised function the type hints describe."""

from __future__ import annotations

import contextlib
import inspect
import re
import typing
from collections.abc import Callable
from typing import Any

_VECTORS = {
    "pandas": re.compile(r"\b(pandas|pd)\.[\w.]*\b(Series|DataFrame)\b"),
    "arrow": re.compile(r"\b(pyarrow|pa)\.[\w.]*Array\b"),
}
_ITERATOR = re.compile(r"[\w.]*\b(Iterator|Iterable|Generator)\[")
_COLLECTION = re.compile(r"[\w.]*\b([Ll]ist|[Dd]ict|[Tt]uple|Sequence)\[")


class Hints:
    """As text, so that reading them imports nothing and works for names that only a type checker sees."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.signature: inspect.Signature | None = None
        self.parameters: list[str | None] = []
        self.result: str | None = None
        try:
            self.signature = inspect.signature(function)
        except (TypeError, ValueError):  # some built-in functions have none
            return
        resolved: dict[str, Any] = {}
        with contextlib.suppress(Exception):
            resolved = typing.get_type_hints(function)

        def text(name: str, written: Any) -> str | None:
            return None if written is inspect.Parameter.empty else str(resolved.get(name, written))

        self.parameters = [text(name, each.annotation) for name, each in self.signature.parameters.items()]
        self.result = text("return", self.signature.return_annotation)

    @property
    def are_given(self) -> bool:
        return self.result is not None or any(self.parameters)

    @property
    def ends_in_iterator(self) -> bool:
        """Whether the last parameter is one."""
        return bool(self.parameters and _ITERATOR.match(self.parameters[-1] or ""))

    def kind(self, library: str) -> str | None:
        """The name of a constant of `PandasUDFType`."""
        vector = _VECTORS[library]
        if self.result is None or not self.parameters:
            return None
        if not all(hint and vector.search(hint) and not _COLLECTION.match(hint) for hint in self.parameters):
            return None
        gives_vectors, gives_iterator = bool(vector.search(self.result)), bool(_ITERATOR.match(self.result))
        if self.ends_in_iterator:
            if len(self.parameters) > 1 or gives_vectors != gives_iterator:
                return None
            return "SCALAR_ITER" if gives_iterator else "GROUPED_AGG_ITER"
        return None if gives_iterator else "SCALAR" if gives_vectors else "GROUPED_AGG"

    def takes(self, count: int) -> bool:
        """Whether it can be called with so many arguments."""
        try:
            return self.signature is None or self.signature.bind(*range(count)) is not None
        except TypeError:
            return False

    @property
    def positional(self) -> int:
        """How many parameters it has by position."""
        parameters = self.signature.parameters.values() if self.signature else ()
        return sum(each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD) for each in parameters)
