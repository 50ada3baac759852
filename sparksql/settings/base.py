"""Typed settings over a mapping of strings."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any, Generic, NamedTuple, TypeVar

from sparksql.errors import error

T = TypeVar("T")


class Kind(NamedTuple, Generic[T]):
    """How a setting's text is read. `parse` raises `ValueError` or `KeyError` for text that it does not take."""

    description: str
    parse: Callable[[str], T]


def _count(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def _size(text: str) -> int:
    match = re.fullmatch(r"(-?\d+)\s*([kmgtp]?)(?:i?b)?", text.strip().lower())
    if not match:
        raise ValueError(text)
    return int(match[1]) * 1024 ** " kmgtp".index(match[2] or " ")


def one_of(*choices: str) -> Kind[str]:
    return Kind(" or ".join(choices), lambda text: {choice.lower(): choice for choice in choices}[text.strip().lower()])


BOOLEAN = Kind("true or false", lambda text: {"true": True, "false": False}[text.strip().lower()])
COUNT = Kind("a whole number above zero", _count)
INTEGER: Kind[int] = Kind("a whole number", int)
NUMBER: Kind[float] = Kind("a number", float)
SIZE = Kind("a size such as 512m or 4g", _size)
TEXT: Kind[str] = Kind("text", str)

DECLARED: dict[str, Setting[Any]] = {}


class Setting(Generic[T]):
    """One declared setting. A default that depends on the machine is a function."""

    def __init__(self, key: str, kind: Kind[T], default: str | Callable[[], str], doc: str) -> None:
        self.key, self.kind, self.default, self.doc = key, kind, default, doc
        DECLARED[key] = self

    @property
    def default_text(self) -> str:
        return self.default if isinstance(self.default, str) else self.default()

    def parse(self, text: str) -> T:
        try:
            return self.kind.parse(text)
        except (ValueError, KeyError):
            raise error(
                "INVALID_CONF_VALUE.TYPE_MISMATCH", key=self.key, value=text, expected=self.kind.description
            ) from None


class Settings:
    """An immutable set of values, so that a running query never sees a change. Undeclared keys are kept as text."""

    def __init__(self, texts: Mapping[str, str] | None = None) -> None:
        self.texts: Mapping[str, str] = dict(texts or {})
        self._values = {key: DECLARED[key].parse(text) for key, text in self.texts.items() if key in DECLARED}

    def __getitem__(self, setting: Setting[T]) -> T:
        if setting.key not in self._values:
            self._values[setting.key] = setting.parse(setting.default_text)
        return self._values[setting.key]

    def is_set(self, setting: Setting[Any]) -> bool:
        return setting.key in self.texts

    def updated(self, texts: Mapping[str, str]) -> Settings:
        return Settings({**self.texts, **texts})

    def without(self, key: str) -> Settings:
        return Settings({name: text for name, text in self.texts.items() if name != key})
