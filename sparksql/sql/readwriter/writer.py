"""`df.write`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, Self

from sparksql.errors import error, unsupported
from sparksql.sql.arguments import expect, illegal, names_in, unpacked
from sparksql.sql.readwriter.options import FormatOptions, OptionValue, PathLike, given_options

if TYPE_CHECKING:
    from sparksql.sql.dataframe.base import Frame

_SAVE_MODES = {"errorifexists": "error", "default": "error"} | {
    mode: mode for mode in ("append", "overwrite", "ignore", "error")
}


def _refused(feature: str) -> Callable[..., NoReturn]:
    def method(*args: Any, **kwargs: Any) -> NoReturn:
        raise unsupported(feature)

    return method


class DataFrameWriter(FormatOptions):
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

    def csv(
        self,
        path: PathLike,
        mode: str | None = None,
        compression: OptionValue = None,
        sep: OptionValue = None,
        quote: OptionValue = None,
        escape: OptionValue = None,
        header: OptionValue = None,
        nullValue: OptionValue = None,
        escapeQuotes: OptionValue = None,
        quoteAll: OptionValue = None,
        dateFormat: OptionValue = None,
        timestampFormat: OptionValue = None,
        ignoreLeadingWhiteSpace: OptionValue = None,
        ignoreTrailingWhiteSpace: OptionValue = None,
        charToEscapeQuoteEscaping: OptionValue = None,
        encoding: OptionValue = None,
        emptyValue: OptionValue = None,
        lineSep: OptionValue = None,
    ) -> None:
        """Writes CSV files."""
        self.save(path, "csv", **given_options(locals()))

    def json(
        self,
        path: PathLike,
        mode: str | None = None,
        compression: OptionValue = None,
        dateFormat: OptionValue = None,
        timestampFormat: OptionValue = None,
        lineSep: OptionValue = None,
        encoding: OptionValue = None,
        ignoreNullFields: OptionValue = None,
    ) -> None:
        """Writes one JSON object per line."""
        self.save(path, "json", **given_options(locals()))

    def xml(
        self,
        path: PathLike,
        rowTag: OptionValue = None,
        mode: str | None = None,
        attributePrefix: OptionValue = None,
        valueTag: OptionValue = None,
        rootTag: OptionValue = None,
        declaration: OptionValue = None,
        arrayElementName: OptionValue = None,
        nullValue: OptionValue = None,
        dateFormat: OptionValue = None,
        timestampFormat: OptionValue = None,
        compression: OptionValue = None,
        encoding: OptionValue = None,
        validateName: OptionValue = None,
    ) -> None:
        """Writes one `rowTag` element per row."""
        self.save(path, "xml", **given_options(locals()))

    def text(
        self,
        path: PathLike,
        compression: OptionValue = None,
        lineSep: OptionValue = None,
    ) -> None:
        """Writes each value of the one string column as a line."""
        self.save(path, "text", **given_options(locals()))

    def orc(
        self,
        path: PathLike,
        mode: str | None = None,
        partitionBy: str | Sequence[str] | None = None,
        compression: OptionValue = None,
    ) -> None:
        """Writes ORC files."""
        self.save(path, "orc", **given_options(locals()))

    saveAsTable = insertInto = _refused("lasting tables; write to a path instead")
    bucketBy = sortBy = clusterBy = _refused("bucketed or clustered tables")
