"""Functions of the file that a row came from."""

from __future__ import annotations

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression
from sparksql.catalyst.file_facts import LENGTH_PLACE, NAME_PLACE, START_PLACE, FileFact
from sparksql.catalyst.function import CallSite
from sparksql.functions.entries import rewrite


@rewrite("input_file_name", args={}, examples={"input_file_name()": ""})
def input_file_name(site: CallSite) -> Expression:
    """The URI of the row's file, or an empty string if it has none."""
    return FileFact("input_file_name", NAME_PLACE, t.STRING, origin=site.origin)


@rewrite("input_file_block_start", args={}, examples={"input_file_block_start()": -1})
def input_file_block_start(site: CallSite) -> Expression:
    """The byte at which the piece of the file that holds the row begins, or -1 if it has no file."""
    return FileFact("input_file_block_start", START_PLACE, t.LONG, origin=site.origin)


@rewrite("input_file_block_length", args={}, examples={"input_file_block_length()": -1})
def input_file_block_length(site: CallSite) -> Expression:
    """The bytes in the piece of the file that holds the row, or -1 if it has no file."""
    return FileFact("input_file_block_length", LENGTH_PLACE, t.LONG, origin=site.origin)
