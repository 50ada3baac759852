"""What readers and writers share: a format, options and paths."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any, Self, TypeAlias

from sparksql.errors import error
from sparksql.sql.arguments import expect, names_in, option_text, unpacked

PathLike: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = PathLike | Sequence[PathLike]
OptionValue: TypeAlias = str | bool | int | float | None


def _path_text(path: PathLike) -> str:
    expect("path", path, str, os.PathLike)
    return os.fspath(path)


def given_options(arguments: Mapping[str, Any], *others: str) -> dict[str, Any]:
    """The options among a method's `locals()`, in which PySpark's signatures spell out each one."""
    return {name: value for name, value in arguments.items() if name not in ("self", "path", "paths", *others)}


class FormatOptions:
    """The format and the options, whose names do not depend on case."""

    def __init__(self) -> None:
        self._format = "parquet"
        self._options: dict[str, str] = {}

    def format(self, source: str) -> Self:
        expect("source", source, str)
        self._format = source.lower()
        return self

    def option(self, key: str, value: Any) -> Self:
        expect("key", key, str)
        if value is None:
            self._options.pop(key.lower(), None)
        else:
            self._options[key.lower()] = option_text(value)
        return self

    def options(self, **options: Any) -> Self:
        for key, value in options.items():
            self.option(key, value)
        return self

    def _with_paths(self, paths: Sequence[PathLike], options: dict[str, Any]) -> tuple[list[str], dict[str, str]]:
        """The paths, which may also come as the option `path`, and the other options."""
        others = dict(self.options(**{key: value for key, value in options.items() if value is not None})._options)
        option = others.pop("path", None)
        if option is not None and paths:
            raise error("CANNOT_SET_TOGETHER", one="a path", other="the option `path`")
        return list(map(_path_text, paths)) if option is None else [option], others


class WriterOptions(FormatOptions):
    """What the writers of batches and of streams share."""

    def __init__(self) -> None:
        super().__init__()
        self._has_format = False
        self._partition_by: tuple[str, ...] = ()
        self._cluster_by: tuple[str, ...] = ()

    def format(self, source: str) -> Self:
        self._has_format = True
        return super().format(source)

    def partitionBy(self, *cols: str | Sequence[str]) -> Self:
        """Writes one `column=value` folder for each value of these columns."""
        self._partition_by = names_in("cols", unpacked(cols))
        return self

    def clusterBy(self, *cols: str | Sequence[str]) -> Self:
        """A new table's description keeps the columns. As in Spark, they do not change its files."""
        self._cluster_by = names_in("cols", unpacked(cols))
        return self
