"""CAST and TRY_CAST: which casts are allowed, and the kernels that carry them out."""

from sparksql.functions.families.casts.rules import resolve_cast

__all__ = ["resolve_cast"]
