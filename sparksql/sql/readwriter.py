"""`spark.read` and `df.write`."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, Self, TypeAlias

from sparksql.catalyst.plans import Scan
from sparksql.catalyst.types import StructType
from sparksql.errors import error, unsupported
from sparksql.sql.arguments import expect, illegal, names_in, option_text, unpacked
from sparksql.sql.conversion.sources import engine_type

if TYPE_CHECKING:
    from sparksql.sql.dataframe import DataFrame
    from sparksql.sql.dataframe.base import Frame
    from sparksql.sql.session import SparkSession

PathLike: TypeAlias = str | os.PathLike[str]

_SAVE_MODES = {"errorifexists": "error", "default": "error"} | {
    mode: mode for mode in ("append", "overwrite", "ignore", "error")
}


def _refused(feature: str) -> Callable[..., NoReturn]:
    def method(*args: Any, **kwargs: Any) -> NoReturn:
        raise unsupported(feature)

    return method


def _path_text(path: PathLike) -> str:
    expect("path", path, str, os.PathLike)
    return os.fspath(path)


class _Options:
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

    csv, json, orc = _refused("the format csv"), _refused("the format json"), _refused("the format orc")
    text, xml, jdbc = _refused("the format text"), _refused("the format xml"), _refused("the format jdbc")


class DataFrameReader(_Options):
    def __init__(self, spark: SparkSession) -> None:
        super().__init__()
        self._session = spark
        self._schema: StructType | None = None

    def schema(self, schema: StructType | str) -> Self:
        """Reads these columns with these types, instead of those that the files declare."""
        given = engine_type(schema)
        expect("schema", given, StructType)
        self._schema = given
        return self

    def load(
        self,
        path: PathLike | Sequence[PathLike] | None = None,
        format: str | None = None,
        schema: StructType | str | None = None,
        **options: Any,
    ) -> DataFrame:
        """Reads files, folders or globs."""
        from sparksql.sources.formats import open_source
        from sparksql.sql.dataframe import DataFrame

        if format is not None:
            self.format(format)
        if schema is not None:
            self.schema(schema)
        paths, others = self._with_paths([] if path is None else unpacked([path]), options)
        source = open_source(self._format, paths, others, self._schema, self._session._settings)
        return DataFrame(self._session, Scan.of(source))

    def parquet(self, *paths: PathLike, **options: Any) -> DataFrame:
        return self.load(unpacked(paths), "parquet", **options)

    def table(self, tableName: str) -> DataFrame:
        return self._session.table(tableName)


class DataFrameWriter(_Options):
    def __init__(self, df: Frame) -> None:
        super().__init__()
        self._frame = df
        self._mode = "error"
        self._partition_by: tuple[str, ...] = ()

    def mode(self, saveMode: str | None) -> Self:
        """What to do if the path exists: `error`, `append`, `overwrite` or `ignore`."""
        if saveMode is not None:
            expect("saveMode", saveMode, str)
            if saveMode.lower() not in _SAVE_MODES:
                raise error("INVALID_SAVE_MODE", mode=saveMode)
            self._mode = _SAVE_MODES[saveMode.lower()]
        return self

    def partitionBy(self, *cols: str | Sequence[str]) -> Self:
        """Writes one `column=value` folder for each value of these columns."""
        self._partition_by = names_in("cols", unpacked(cols))
        return self

    def save(
        self,
        path: PathLike | None = None,
        format: str | None = None,
        mode: str | None = None,
        partitionBy: str | Sequence[str] | None = None,
        **options: Any,
    ) -> None:
        from sparksql.execution.write import write_files

        self.mode(mode)
        if format is not None:
            self.format(format)
        if partitionBy is not None:
            self.partitionBy(partitionBy)
        paths, others = self._with_paths([] if path is None else [path], options)
        if not paths or not paths[0]:
            raise illegal("path", path, "the folder to write to")
        with self._frame._execution() as query:
            write_files(query, self._format, paths[0], self._mode, self._partition_by, others)
        self._frame._session.catalog.refreshByPath(paths[0])

    def parquet(
        self,
        path: PathLike,
        mode: str | None = None,
        partitionBy: str | Sequence[str] | None = None,
        compression: str | None = None,
    ) -> None:
        self.save(path, "parquet", mode, partitionBy, compression=compression)

    saveAsTable = insertInto = _refused("lasting tables; write to a path instead")
    bucketBy = sortBy = clusterBy = _refused("bucketed or clustered tables")
