"""The rules, in the order in which they run."""

from sparksql.catalyst.optimizer import (
    anti_joins,
    casts,
    distinct,
    early_grouping,
    empty,
    join_order,
    limits,
    logic,
    nested,
    operators,
    pruning,
    pushdown,
    python,
    recursion,
    reduction,
    sorts,
    subqueries,
    values,
)
from sparksql.catalyst.optimizer.rules import Batch

BATCHES = (
    Batch(
        "Simplify",
        (
            operators.remove_table_aliases,
            operators.remove_idle_projections,
            values.fold_constants,
            values.propagate_nulls,
            values.simplify_conditionals,
            logic.push_negations,
            logic.flatten_connectives,
            logic.simplify_connectives,
            logic.factor_disjunctions,
            logic.collect_equalities,
            logic.simplify_comparisons,
            logic.simplify_lists,
            casts.remove_idle_casts,
            casts.unwrap_compared_casts,
        ),
    ),
    Batch("Subqueries", (subqueries.subqueries_to_joins, recursion.limit_recursions)),
    Batch(
        "Push down",
        (
            operators.flatten_unions,
            pushdown.push_down_predicates,
            anti_joins.find_anti_joins,
            pruning.prune_columns,
            sorts.remove_useless_sorts,
        ),
    ),
    Batch("Joins", (join_order.order_joins, reduction.reduce_aggregate_inputs, pruning.narrow_join_inputs)),
    Batch("Early grouping", (early_grouping.group_early,)),
    Batch("Aggregates", (distinct.rewrite_distinct_aggregates,)),
    Batch(
        "Operators",
        (
            empty.remove_constant_filters,
            empty.propagate_empty_relations,
            operators.merge_filters,
            operators.merge_projections,
            operators.remove_idle_projections,
            operators.remove_idle_grouping,
            limits.limit_uncorrelated_subqueries,
            limits.push_down_limits,
        ),
    ),
    Batch("Nested fields", (nested.prune_nested_fields,)),
    Batch("Python", (python.arrange_python_calls,)),
)
