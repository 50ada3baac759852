"""Runs one operation through its emitter, for the evaluator. Decimal arithmetic exists in no other form."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import pyarrow as pa

from sparksql.catalyst.expressions import Attribute, Expression
from sparksql.codegen.loop import LoopBuilder
from sparksql.codegen.output import OutputLoop, OutputRun
from sparksql.columnar.arrays import concat_columns, make_batch, plain
from sparksql.errors import PySparkException


@functools.lru_cache(maxsize=512)
def _loop_for(node: Expression, data_types: tuple[object, ...]) -> OutputLoop:
    """`data_types` completes the key, since attributes are equal by id alone."""
    return OutputLoop(LoopBuilder(node.find_all(Attribute)), [node.replace(origin=None)])


def run_compiled(node: Expression, args: Sequence[pa.Array]) -> pa.Array:
    """The plain result of a `Call` or `Cast`, given the values of its children."""
    data_types = tuple([child.data_type for child in node.children])
    inputs = [Attribute("", data_type, True, position) for position, data_type in enumerate(data_types)]
    run = OutputRun(_loop_for(node.with_children(inputs), data_types))
    try:
        parts = [batch.column(0) for batch in run.process(make_batch(args, len(args[0])))]
    except PySparkException as failure:
        raise failure.located(node.origin) from None
    return plain(concat_columns(parts, node.data_type), node.data_type)
