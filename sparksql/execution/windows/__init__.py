"""Window functions: a shuffle on the partition keys, a sort, and then whole partitions a batch at a time."""

from sparksql.execution.windows.operator import plan_window

__all__ = ["plan_window"]
