"""From SQL text to unresolved plans, expressions, commands and types.

`lexer` cuts the text into tokens. Commands, types and literals have small grammars of their own. For a query or an
expression, `outline` prepares the tokens for sqlglot, and `structure` runs its parser and converts the tree. sqlglot is
imported only then, and its classes never leave this package.
"""

from __future__ import annotations

import re
from collections.abc import Mapping

from sparksql.catalyst.commands import Command
from sparksql.catalyst.expressions import Expression, Literal
from sparksql.catalyst.parser.configuration import substitute_variables
from sparksql.catalyst.parser.cursor import Cursor
from sparksql.catalyst.parser.data_types import read_schema, read_type
from sparksql.catalyst.parser.identifiers import Constants, only_literals, replace_identifiers
from sparksql.catalyst.parser.lexer import split_statements
from sparksql.catalyst.parser.markers import bind_markers
from sparksql.catalyst.parser.scripts import read_statement_or_script
from sparksql.catalyst.parser.spellings import respell
from sparksql.catalyst.plans import LogicalPlan
from sparksql.catalyst.types import DataType, StructType
from sparksql.collector import collector_paused
from sparksql.errors import error
from sparksql.settings import Settings

__all__ = ["parse_data_type", "parse_expression", "parse_name", "parse_schema", "parse_statement", "split_statements"]

_DEFAULTS = Settings()
_NAME_PART = r"`(?:[^`]|``)*+`|[^.`]++"
_DOTTED_NAME = re.compile(rf"(?:{_NAME_PART})(?:\.(?:{_NAME_PART}))*+")


def parse_statement(
    text: str,
    settings: Settings,
    constants: Constants = only_literals,
    parameters: Mapping[str | int, Literal] | None = None,
) -> LogicalPlan | Command:
    """`constants` computes the arguments of IDENTIFIER."""
    with collector_paused():
        cursor = Cursor(substitute_variables(text, settings), settings)
        if parameters:
            bind_markers(cursor, parameters)
        respell(cursor)
        return read_statement_or_script(cursor, constants)


def parse_expression(text: str, settings: Settings) -> Expression:
    """One item of a select list, so it may be an `Alias` or a `Star`."""
    from sparksql.catalyst.parser.structure import read_expression

    cursor = Cursor(substitute_variables(text, settings), settings)
    if "SELECT" in cursor.keys or "FROM" in cursor.keys:
        respell(cursor)
    replace_identifiers(cursor, only_literals)
    return read_expression(cursor)


def parse_data_type(text: str, settings: Settings = _DEFAULTS) -> DataType:
    cursor = Cursor(text, settings)
    data_type = read_type(cursor)
    cursor.expect_end()
    return data_type


def parse_schema(text: str, settings: Settings = _DEFAULTS) -> StructType:
    """`a INT, b STRING` or `struct<a: int, b: string>`."""
    cursor = Cursor(text, settings)
    schema = read_schema(cursor)
    cursor.expect_end()
    return schema


def parse_name(text: str) -> tuple[str, ...]:
    """Splits a name as the DataFrame API takes it, where only dots and backticks have a meaning."""
    if "." not in text and "`" not in text:
        return (text,)
    if not _DOTTED_NAME.fullmatch(text):
        raise error("INVALID_ATTRIBUTE_NAME_SYNTAX", name=text)
    return tuple([part[1:-1].replace("``", "`") if part[0] == "`" else part for part in re.findall(_NAME_PART, text)])
