"""Results as the text that Spark's `show` prints."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import cast_to
from sparksql.catalyst.expressions import Attribute, Mode
from sparksql.catalyst.function import CallSite
from sparksql.columnar.arrays import plain
from sparksql.functions.evaluator import evaluate
from sparksql.functions.families.casts.binary_styles import BINARY_STYLES
from sparksql.functions.families.variant.printing import variant_json
from sparksql.settings import Settings, language
from sparksql.sql.conversion.to_python import ColumnReader

_NARROWEST = 3
_ESCAPES = str.maketrans({"\n": r"\n", "\r": r"\r", "\t": r"\t", "\f": r"\f", "\b": r"\b", "\v": r"\v", "\a": r"\a"})
# Hangul, CJK and full-width forms take two cells, and so does whatever UTF-16 needs two units for.
_WIDE = re.compile(
    "[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe10-\ufe19\ufe30-\ufe6f\uff00-\uff60\uffe0-\uffe6"
    "\U00010000-\U0010ffff]"
)


class _TextReader(ColumnReader):
    null = "NULL"

    def __init__(self, settings: Settings) -> None:
        self._site = CallSite(settings)

    def opaque(self, array: pa.Array, data_type: t.OpaqueType) -> list[Any]:
        if isinstance(data_type, t.UserDefinedType):
            if data_type.scalaUDT():  # Spark prints the JVM's object, which its Python twin resembles
                return list(map(str, super().opaque(array, data_type)))
            return self.read(array, data_type.sqlType())
        if data_type == t.VARIANT:
            return super().leaves(variant_json(array, self._site.zone), t.STRING)
        return self.leaves(array, data_type)

    def structs(self, names: Sequence[str], rows: Iterable[tuple[Any, ...]]) -> list[Any]:
        return [f"{{{', '.join(row)}}}" for row in rows]

    def arrays(self, arrays: Iterable[list[Any]]) -> list[Any]:
        return [f"[{', '.join(elements)}]" for elements in arrays]

    def maps(self, maps: Iterable[list[tuple[Any, Any]]]) -> list[Any]:
        return [f"{{{', '.join(map(' -> '.join, entries))}}}" for entries in maps]

    def leaves(self, array: pa.Array, data_type: t.DataType) -> list[Any]:
        if data_type == t.BINARY:
            write = BINARY_STYLES[self._site.settings[language.BINARY_STYLE]]
            return [write(value or b"") for value in array.to_pylist()]
        column = Attribute("value", data_type, True, 0)
        [texts] = evaluate([cast_to(column, t.STRING, self._site, Mode.ANSI)], {column.id: array}, len(array))
        return super().leaves(plain(texts, t.STRING), t.STRING)


def _width(text: str) -> int:
    return len(text) if text.isascii() else len(text) + len(_WIDE.findall(text))


def _cut(text: str, most: int) -> str:
    if most <= 0 or len(text) <= most:
        return text
    return text[:most] if most < 4 else f"{text[: most - 3]}..."


def _padded(cells: list[str], to_right: bool = False, width: int = 0) -> tuple[list[str], int]:
    widths = list(map(_width, cells))
    width = max(_NARROWEST, width, *widths)
    gaps = [" " * (width - taken) for taken in widths]
    return list(map(str.__add__, *((gaps, cells) if to_right else (cells, gaps)))), width


def column_texts(table: pa.Table | pa.RecordBatch, schema: t.StructType, settings: Settings) -> list[list[str]]:
    reader = _TextReader(settings)
    return [reader.read(column, field.dataType) for column, field in zip(table.columns, schema)]


def table_text(
    table: pa.Table, schema: t.StructType, settings: Settings, truncate: int = 0, vertical: bool = False
) -> str:
    """Lines that each end in a line break. Values are cut to `truncate` characters if that is above zero."""
    titles = [name.translate(_ESCAPES) for name in schema.names]
    columns = [
        [_cut(text.translate(_ESCAPES), truncate) for text in texts] for texts in column_texts(table, schema, settings)
    ]
    lines = _records(titles, columns) if vertical else _grid(titles, columns, table.num_rows, truncate > 0)
    return "".join(f"{line}\n" for line in lines)


def _grid(titles: list[str], columns: list[list[str]], count: int, to_right: bool) -> list[str]:
    padded = [_padded([title, *cells], to_right) for title, cells in zip(titles, columns)]
    rule = f"+{'+'.join('-' * width for _, width in padded)}+"
    header, *rows = [f"|{'|'.join(row)}|" for row in zip(*[cells for cells, _ in padded])] or ["||"] * (count + 1)
    return [rule, header, rule, *rows, rule]


def _records(titles: list[str], columns: list[list[str]]) -> list[str]:
    titles, title_width = _padded(titles)
    width = max([_NARROWEST, *(_width(cell) for cells in columns for cell in cells)])
    lines = []
    for number, row in enumerate(zip(*[_padded(cells, width=width)[0] for cells in columns])):
        lines.append(f"-RECORD {number}".ljust(title_width + width + 5, "-"))
        lines += [f" {title} | {cell} " for title, cell in zip(titles, row)]
    return lines
