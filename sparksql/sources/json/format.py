"""From JSON documents to a schema, and to batches."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import BATCH_ROWS
from sparksql.errors import error
from sparksql.functions.compiled.json import layout
from sparksql.functions.compiled.json.layout import Allowed
from sparksql.functions.families.json.conversions import FIXED_OPTIONS, check_single_variant
from sparksql.functions.families.records.inference import merged, settled
from sparksql.functions.json.inference import Inference, Path
from sparksql.functions.json.reading import Reader
from sparksql.functions.json.tape import Tape, allowed_by
from sparksql.settings.base import BOOLEAN
from sparksql.sources.json.documents import Documents
from sparksql.sources.json.flat import flat_records
from sparksql.sources.options import Options
from sparksql.sources.records import RecordRules
from sparksql.sources.text.blocks import Block

_BATCH_VALUES = 1 << 23


class Findings(NamedTuple):
    """Of some documents. See `Inference` for the paths."""

    data_type: t.DataType
    repeated: set[Path]
    inexact: set[Path]


def check_types(schema: t.StructType, format: str = "JSON") -> None:
    for field in schema:
        if t.CALENDAR_INTERVAL in t.parts_of(field.dataType):
            raise error(
                "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", format=format, column=field.name, type=field.dataType.sql
            )


def _kept_exact(data_type: t.DataType, inexact: set[Path], path: Path = ()) -> t.DataType:
    """With STRING for each DOUBLE that would round an integer."""
    if isinstance(data_type, t.StructType):
        return t.StructType(
            [t.StructField(f.name, _kept_exact(f.dataType, inexact, (*path, f.name))) for f in data_type]
        )
    if isinstance(data_type, t.ArrayType):
        return t.ArrayType(_kept_exact(data_type.elementType, inexact, (*path, None)))
    return t.STRING if data_type == t.DOUBLE and path in inexact else data_type


class JsonFormat:
    """Tasks get it pickled."""

    def __init__(self, options: Options, schema: t.StructType | None, is_decoded: bool) -> None:
        """Spark spells a value anew for a STRING column where it reads text that `is_decoded`, and not bytes."""
        self._rules = rules = RecordRules(options, FIXED_OPTIONS, schema)
        self.is_whole = options.parsed("multiLine", BOOLEAN, False)
        self._allowed = allowed_by(rules.options) | Allowed.MANY_VALUES * rules.options.is_careful
        self._is_verbatim = rules.options.is_careful or not is_decoded
        self._variant_column = options.text("singleVariantColumn")

    def _documents(self, texts: Block | pa.Array) -> Documents:
        if isinstance(texts, Block):
            return Documents.of_block(texts, self.is_whole, self._allowed)
        return Documents(Tape.of(texts, self._allowed))

    def inferred(self, survey: Callable[[], list[Findings]], options: Options) -> t.StructType:
        if self._variant_column is not None:
            return t.StructType([t.StructField(self._variant_column, t.VARIANT)])
        return self._schema_of(survey(), options)

    def check(self, schema: t.StructType) -> None:
        check_types(schema)
        check_single_variant(schema, self._rules.options)
        for part in t.parts_of(schema):
            if isinstance(part, t.MapType) and part.keyType != t.STRING:
                raise error("INVALID_JSON_SCHEMA_MAP_TYPE", type=part.sql)

    def survey(self, parts: Iterable[Block | pa.Array]) -> Findings:
        rules, inference = self._rules, Inference(self._rules.options, self._rules.timestamp)
        found: t.DataType = t.StructType()
        may_be_flat = not self.is_whole and not rules.samples
        for part in parts:
            flat = flat_records(part) if may_be_flat and isinstance(part, Block) else None
            if flat and (struct := inference.struct_of_kinds(flat.kinds)) is not None:
                found = merged(found, struct)
                continue
            may_be_flat, documents = False, self._documents(part)
            sampled, records = rules.sample(len(documents)), documents.values
            broken = documents.broken(layout.OBJECTS | layout.NULLS) & sampled
            if broken.any() and rules.fails:
                raise documents.fault(int(broken.argmax()))
            if broken.any() and not rules.drops:
                found = merged(found, t.StructType([t.StructField(rules.options.corrupt_column, t.STRING)]))
            if not (used := sampled & ~broken).all():
                records = records[used[documents.owners(records)]]
            found = merged(found, inference.struct_of(records))
        return Findings(found, inference.repeated, inference.inexact)

    def _schema_of(self, findings: list[Findings], options: Options) -> t.StructType:
        for path in sorted({path for found in findings for path in found.repeated}, key=str):
            raise error("COLUMN_ALREADY_EXISTS", name=".".join(filter(None, path)))
        found = functools.reduce(merged, [part.data_type for part in findings] or [t.NULL])
        if self._rules.options.is_careful and (inexact := {path for part in findings for path in part.inexact}):
            found = _kept_exact(found, inexact)
        schema = settled(found, self._rules.options.flag("dropFieldIfAllNull"))
        schema = schema if isinstance(schema, t.StructType) else t.StructType()
        for part in t.parts_of(schema):
            options.check_distinct(part.names if isinstance(part, t.StructType) else ())
        return schema

    def batches(
        self, wanted: t.StructType, schema: t.StructType, parts: Iterable[Block | pa.Array]
    ) -> Iterator[pa.RecordBatch]:
        parsed = self._rules.parsed_fields(wanted, schema)
        step = min(BATCH_ROWS, max(1, _BATCH_VALUES // len(list(t.parts_of(parsed)))))
        may_be_flat = not self.is_whole and self._variant_column is None
        for part in parts:
            flat = self._flat_batches(part, wanted, parsed, step) if may_be_flat and isinstance(part, Block) else None
            may_be_flat = flat is not None  # what follows is likely to be of the same sort
            yield from self._general_batches(self._documents(part), wanted, parsed, step) if flat is None else flat

    def _new_reader(self) -> Reader:
        return Reader(self._rules.options, self._is_verbatim, self._rules.is_strict)

    def _flat_batches(
        self, block: Block, wanted: t.StructType, parsed: t.StructType, step: int
    ) -> list[pa.RecordBatch] | None:
        """None unless all records are flat and none is malformed."""
        if (flat := flat_records(block, parsed.names)) is None:
            return None
        batches = []
        for start in range(0, flat.rows, step):
            members = flat.members if flat.rows <= step else [nodes[start : start + step] for nodes in flat.members]
            fields, malformed = self._new_reader().columns(members, min(step, flat.rows - start), parsed)
            if malformed.any():
                return None
            batches.append(self._rules.batch(wanted, fields, malformed, None))
        return batches

    def _general_batches(
        self, documents: Documents, wanted: t.StructType, parsed: t.StructType, step: int
    ) -> Iterator[pa.RecordBatch]:
        rules = self._rules
        all_records = documents.records() if self._variant_column is None else documents.roots()
        for start in range(0, len(all_records), step):
            records, reader = all_records[start : start + step], self._new_reader()
            (fields, malformed), corrupt = reader.records(records, parsed), None
            if malformed.any() and rules.corrupt_column in wanted.names:
                # As in Spark, all records of a document get its text if one of them is malformed.
                owners = documents.owners(records)
                corrupt = documents.texts(owners, np.isin(owners, owners[malformed]))
            yield rules.batch(wanted, fields, malformed, corrupt)
            if rules.fails and malformed.any():
                first = records[[malformed.argmax()]]
                if first.kinds & layout.VALUES:
                    raise documents.misfit(min(reader.misfits, key=lambda misfit: misfit.start))
                raise documents.fault(int(documents.owners(first)[0]))
