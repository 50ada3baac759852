"""CAST and TRY_CAST: which casts are allowed, and the kernels that carry them out."""

from sparksql.functions.families.casts.kernels import cast_array
from sparksql.functions.families.casts.rules import resolve_cast

__all__ = ["cast_array", "resolve_cast"]
