"""The compiled forms of primitives. Importing this package attaches them."""

from sparksql.functions.compiled import accumulators, arithmetic, collections, dates, strings

__all__ = ["accumulators", "arithmetic", "collections", "dates", "strings"]
