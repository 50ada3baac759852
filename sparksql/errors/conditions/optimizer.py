"""Conditions of the optimizer."""

from sparksql.errors import exceptions as e
from sparksql.errors.catalog import Condition

CONDITIONS = {
    "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.UNSUPPORTED_CORRELATED_EXPRESSION_IN_JOIN_CONDITION": Condition(
        e.AnalysisException, "0A000", "A subquery in a join's condition cannot read both sides. Move it to WHERE."
    ),
    "PLAN_VALIDATION_FAILED_RULE_EXECUTOR": Condition(
        e.SparkException, "XXKD0", "The optimizer was given a broken plan: {problem}."
    ),
    "PLAN_VALIDATION_FAILED_RULE_IN_BATCH": Condition(
        e.SparkException, "XXKD0", "The rule {rule} of the batch '{batch}' is at fault: {problem}."
    ),
}
