"""From variants to JSON text. Generated code writes the usual values, and Python those that it leaves."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.columnar.values import from_internal_values, internal_values, is_valid, only_where, spread
from sparksql.errors import error
from sparksql.functions.families.casts.per_value import patched
from sparksql.functions.families.strings.text import Text, from_bytes
from sparksql.functions.families.variant.encoding import MOST_LEVELS, decode
from sparksql.functions.families.variant.json_text import write_json
from sparksql.functions.families.variant.parsing import FEW_BYTES


def print_each(variants: pa.Array, zone: str) -> pa.Array:
    """The slow way, which takes every variant."""
    pairs = internal_values(variants, t.VARIANT)
    return from_internal_values([pair and write_json(decode(*pair), zone) for pair in pairs], t.STRING)


def print_compiled(variants: pa.Array, masks: bool = False) -> pa.Array:
    """NULL for each variant that the generated code does not write. None may be NULL.

    If it `masks`, only the keys and the types of the values are kept, so that many variants get the same text.
    """
    from sparksql.functions.compiled.variant.printer import GROWTH, SPARE, print_variants

    values, metadata, rows = Text(variants.field(0)), Text(variants.field(1)), len(variants)
    out = np.empty(GROWTH * (len(values.data) + len(metadata.data)) + SPARE * rows, np.uint8)
    stack, ends = np.empty(2 * MOST_LEVELS, np.int64), np.zeros(rows + 1, np.int64)
    inputs = [array.ctypes.data for array in (values.data, values.offsets, metadata.data, metadata.offsets)]
    if print_variants(*inputs, rows, masks, *[array.ctypes.data for array in (stack, out, ends)]):
        raise error("MALFORMED_VARIANT")
    return only_where(from_bytes(ends, out[: ends[-1]].copy(), pa.string()), np.diff(ends) > 0)


def variant_json(variants: pa.Array, zone: str) -> pa.Array:
    """Each as JSON, in which a string has its quotes."""
    if variants.nbytes < FEW_BYTES:
        return print_each(variants, zone)
    present = variants.drop_null() if variants.null_count else variants
    usual = print_compiled(present)
    texts = patched(usual, ~is_valid(usual), present, lambda rest: print_each(rest, zone))
    return spread(texts, is_valid(variants)) if variants.null_count else texts
