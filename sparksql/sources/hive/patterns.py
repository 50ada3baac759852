"""RegexSerDe. Each group of a pattern that matches the whole line is a column."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import arrow_type, make_batch
from sparksql.columnar.values import from_fields, is_valid, numbers, only_where
from sparksql.errors import error
from sparksql.functions.families.patterns.matching import Regex, regex
from sparksql.functions.vectors import patched
from sparksql.sources.hive.properties import Properties, malformed
from sparksql.sources.hive.values import from_texts
from sparksql.sources.text.blocks import Block


class PatternParser:
    """Tasks get it pickled."""

    def __init__(self, properties: Properties, schema: t.StructType, wanted: t.StructType) -> None:
        self._properties, self._wanted = properties, wanted
        self._groups = [schema.names.index(name) + 1 for name in wanted.names]
        if regex(properties.pattern()).groups != len(schema):
            value = properties.pattern().partition("(?:")[2].removesuffix(r")\z")
            raise error("INVALID_FILE_OPTION", option="input.regex", value=value, expected="one group for each column")
        for field in schema:
            if isinstance(field.dataType, t.CONTAINER_TYPES):
                raise error(
                    "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE",
                    format="RegexSerDe",
                    column=field.name,
                    type=field.dataType.sql,
                )

    def __call__(self, blocks: Iterator[Block]) -> Iterator[pa.RecordBatch]:
        for block in blocks:
            lines = block.lines()
            columns = []
            if self._groups:
                captured = self._captured(regex(self._properties.pattern()), lines)
                if self._properties.is_strict and captured.null_count:
                    is_lost = ~is_valid(captured) & (numbers(pc.binary_length(lines)) > 0)
                    if is_lost.any():
                        raise malformed(block, int(is_lost.argmax()), "does not match input.regex")
                columns = [from_texts(*pair, self._properties, block) for pair in zip(captured.flatten(), self._wanted)]
            yield make_batch(columns, len(lines))

    def _captured(self, found: Regex, lines: pa.Array) -> pa.Array:
        """A struct of the wanted groups, which is NULL for a line that does not match."""
        form = t.StructType([t.StructField(f"g{group}", t.STRING) for group in self._groups])

        def exactly(line: str) -> tuple[str | None, ...] | None:
            return (match := found.python.search(line)) and tuple([match[group] for group in self._groups])

        def vectorised() -> pa.Array:
            assert found.re2 is not None
            # RE2 is the faster the fewer groups it has to keep.
            pattern = re.sub(r"\(\?P<(g\d+)>", lambda group: group[0] if group[1] in form.names else "(?:", found.re2)
            structs = pc.extract_regex(lines, pattern)
            valid, fields, is_unclear = is_valid(structs), [], np.zeros(len(lines), np.bool_)
            widths = re._parser.parse(found.python.pattern).state.groupwidths  # type: ignore[attr-defined]
            may_skip_groups = re.search(r"\||\)[?*{]", found.pattern) is not None
            for group in self._groups:  # Arrow gives an empty string also for a group that took no part in the match
                texts = structs.field(f"g{group}")
                is_empty = valid & (numbers(pc.binary_length(texts)) == 0)
                is_unclear |= is_empty & (may_skip_groups and not widths[group][0])
                fields.append(only_where(texts, ~is_empty) if widths[group][0] else texts)
            return patched(from_fields(fields, valid, arrow_type(form)), is_unclear, exactly, form, lines)

        return found.apply(lines, vectorised, exactly, form)
