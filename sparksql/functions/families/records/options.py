"""The constant arguments of a function that reads or writes records: its schema and its options."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.parser import parse_data_type, parse_schema
from sparksql.errors import PySparkException, error, unsupported
from sparksql.functions.arguments import constant
from sparksql.functions.evaluator import evaluate_constant
from sparksql.functions.signature import ANY, optional, unexpected_type
from sparksql.settings import language

_FIELD_LIST = r"\s*(`|\w+\b\s*[^\s<(])"
OPTIONS = optional(ANY)


@dataclass(frozen=True)
class FormatOptions:
    """Names ignore case. As in Spark, an option that means nothing to the format is passed over."""

    given: tuple[tuple[str, str], ...]
    session_zone: str
    binary_style: str = language.BINARY_STYLE.default_text
    is_careful: bool = False  # whether to refuse what Spark would silently change

    def get(self, name: str) -> str | None:
        return dict(self.given).get(name.lower())

    def text(self, name: str, default: str) -> str:
        return dict(self.given).get(name.lower(), default)

    def flag(self, name: str, default: bool = False) -> bool:
        text = self.text(name, str(default))
        if text.lower() not in ("true", "false"):
            raise error("INVALID_FILE_OPTION", option=name, value=text, expected="true or false")
        return text.lower() == "true"

    @property
    def zone(self) -> str:
        return self.text("timeZone", self.session_zone)

    @property
    def fails_fast(self) -> bool:
        return self.text("mode", "").upper() == "FAILFAST"

    @property
    def corrupt_column(self) -> str:
        return self.text("columnNameOfCorruptRecord", "_corrupt_record")


def options_of(given: Expression | None, site: CallSite, fixed: Mapping[str, str | None]) -> FormatOptions:
    """`fixed` has the options of which only one value is supported, or none."""
    pairs: Iterable[tuple[str, str | None]] = ()
    if given is not None:
        if not isinstance(given.data_type, t.MapType) or not given.foldable:
            raise error("INVALID_OPTIONS.NON_MAP_FUNCTION", at=site.origin)
        pairs = evaluate_constant(given).value or ()
        if pairs and (given.data_type.keyType, given.data_type.valueType) != (t.STRING, t.STRING):
            raise error("INVALID_OPTIONS.NON_STRING_TYPE", at=site.origin, type=given.data_type.sql)
    named = tuple((name.lower(), value) for name, value in pairs if value is not None)
    options = FormatOptions(named, site.zone, site.settings[language.BINARY_STYLE])
    check_supported(options, fixed, site)
    return options


def check_supported(options: FormatOptions, fixed: Mapping[str, str | None], site: CallSite | None = None) -> None:
    for name, supported in {"locale": "en-us", "enableDateTimeParsingFallback": None, **fixed}.items():
        if (value := options.get(name)) is not None and value.lower() != supported:
            raise unsupported(f"the value '{value}' of the option {name}", site.origin if site else None)


def check_reading(function: str, data_type: t.DataType, options: FormatOptions, site: CallSite) -> None:
    if t.holds(data_type, t.SizedTextType):
        raise error("UNSUPPORTED_CHAR_OR_VARCHAR_AS_STRING", at=site.origin)
    if options.text("mode", "").upper() == "DROPMALFORMED":
        raise error("PARSE_MODE_UNSUPPORTED", at=site.origin, function=function)
    if site.settings[language.TIME_PARSER_POLICY] == "LEGACY" and any(
        isinstance(part, t.DatetimeType) for part in t.parts_of(data_type)
    ):
        raise unsupported(f"reading dates with {function} under {language.TIME_PARSER_POLICY.key}", site.origin)
    for field in data_type.fields if isinstance(data_type, t.StructType) else ():
        if field.name == options.corrupt_column and field.dataType != t.STRING:
            raise error("INVALID_CORRUPT_RECORD_TYPE", at=site.origin, column=field.name, type=field.dataType.sql)


def schema_of(given: Expression, site: CallSite) -> t.DataType:
    """From a type, a list of fields, or the JSON form of a type. NULL is allowed in every part."""
    text = evaluate_constant(given).value if given.foldable and given.data_type == t.STRING else None
    if text is None:
        raise error("INVALID_SCHEMA.NON_STRING_LITERAL", at=site.origin)
    if text.lstrip().startswith("{"):
        try:
            return t.from_json_value(json.loads(text)).toNullable()
        except (ValueError, KeyError, TypeError, AttributeError):
            raise error("INVALID_SCHEMA.PARSE_ERROR", at=site.origin, schema=text) from None
    try:
        return parse_data_type(text, site.settings).toNullable()
    except PySparkException:
        if not re.match(_FIELD_LIST, text):
            raise
    try:
        return parse_schema(text, site.settings).toNullable()
    except PySparkException as problem:
        if problem.getCondition() != "UNSUPPORTED_DATATYPE":
            raise
        near = f"the unknown type '{(problem.getMessageParameters() or {})['type']}'"
        raise error("PARSE_SYNTAX_ERROR", at=site.origin, near=near) from None


def sample_of(function: str, given: Expression, site: CallSite) -> str:
    """The record from which a schema is inferred."""
    text = constant(function, "sample", given, site)
    if text is None:
        raise error("DATATYPE_MISMATCH.UNEXPECTED_NULL", at=site.origin, what=f"The sample of `{function}`")
    if given.data_type != t.STRING:
        raise unexpected_type(function, 0, given, t.STRING.sql, site)
    return str(text)


def schema_text(data_type: t.DataType) -> str:
    """Unlike `DataType.sql`, it quotes the names that need it, so that it reads back."""
    if isinstance(data_type, t.ArrayType):
        return f"ARRAY<{schema_text(data_type.elementType)}>"
    if isinstance(data_type, t.StructType):
        return f"STRUCT<{', '.join(f'{t.quoted(f.name)}: {schema_text(f.dataType)}' for f in data_type.fields)}>"
    return data_type.sql
