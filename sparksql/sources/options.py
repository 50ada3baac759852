"""The options of a reader or writer."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TypeVar

from sparksql.errors import error, unsupported
from sparksql.settings import Setting, Settings, language
from sparksql.settings.base import Kind

T = TypeVar("T")


class Options:
    """Names ignore case. As in Spark, an option that means nothing to the format is passed over."""

    def __init__(self, given: Mapping[str, object], settings: Settings) -> None:
        self.texts = {name.lower(): str(value) for name, value in given.items() if value is not None}
        self.settings = settings

    def text(self, name: str) -> str | None:
        return self.texts.get(name.lower())

    def parsed(self, name: str, kind: Kind[T], default: T) -> T:
        text = self.text(name)
        try:
            return default if text is None else kind.parse(text)
        except (ValueError, KeyError):
            raise error("INVALID_FILE_OPTION", option=name, value=text, expected=kind.description) from None

    def or_setting(self, name: str, setting: Setting[T]) -> T:
        return self.parsed(name, setting.kind, self.settings[setting])

    def refuse(self, names: Iterable[str]) -> None:
        for name in names:
            if self.text(name) is not None:
                raise unsupported(f"the option {name}")

    def folded(self, column: str) -> str:
        """Equal for two names of one column."""
        return column if self.settings[language.CASE_SENSITIVE] else column.lower()

    def check_distinct(self, columns: Iterable[str]) -> None:
        seen = set()
        for column in map(self.folded, columns):
            if column in seen:
                raise error("COLUMN_ALREADY_EXISTS", name=column)
            seen.add(column)
