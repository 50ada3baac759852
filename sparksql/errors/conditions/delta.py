"""Delta tables, and the statements that change rows."""

from sparksql.errors import exceptions as e
from sparksql.errors.catalog import Condition

_OF_ANALYSIS = {
    "DELTA_CANNOT_MODIFY_APPEND_ONLY": ("42809", "{path} has delta.appendOnly, so its rows cannot be changed."),
    "DELTA_CONFLICT_SET_COLUMN": ("42701", "`{column}` is given two values."),
    "DELTA_CREATE_TABLE_SCHEME_MISMATCH": ("42KD7", "The Delta table at {path} has other {what}: {own}."),
    "DELTA_FAILED_TO_MERGE_FIELDS": ("22005", "`{column}` is {own} in the table, so it cannot take {given}. Cast it."),
    "DELTA_METADATA_MISMATCH": ("42KDG", "The table {problem}."),
    "DELTA_MISSING_DELTA_TABLE": ("42P01", "{path} is not a Delta table."),
    "DELTA_PATH_EXISTS": ("42K04", "{path} {problem}."),
    "DELTA_TIMESTAMP_EARLIER_THAN_COMMIT_RETENTION": ("42816", "The table's earliest version is of {known} UTC."),
    "DELTA_TIMESTAMP_GREATER_THAN_COMMIT": ("42816", "The table's latest version is of {known} UTC."),
    "DELTA_UNSUPPORTED_DATA_TYPES": ("0AKDC", "A Delta table cannot hold `{column}`, which has the type {type}."),
    "DELTA_VERSION_NOT_FOUND": ("22003", "The table has no version {version}. It has {first} to {last}."),
    "INVALID_TIME_TRAVEL_SPEC": ("42K0E", "Give a version or a timestamp, not both."),
    "INVALID_TIME_TRAVEL_TIMESTAMP_EXPR.INPUT": ("42K0E", "AS OF needs a constant {kind}."),
    "NO_MERGE_ACTION_SPECIFIED": ("42K0E", "mergeInto needs whenMatched, whenNotMatched or whenNotMatchedBySource."),
    "UNSUPPORTED_FEATURE.TIME_TRAVEL": ("0A000", "`{name}` is not a Delta table, so it has no versions."),
    "UNSUPPORTED_MERGE_CONDITION.AGGREGATE": (
        "42K0E",
        "A condition or a new value must be computed from one row, with no aggregate, window or generator.",
    ),
}
_OF_PARSING = {
    "MERGE_INSERT_VALUE_COUNT_MISMATCH": ("21S01", "INSERT needs one value for each column that it names."),
    "MERGE_WITHOUT_WHEN": ("42601", "MERGE needs at least one WHEN clause."),
    **{
        f"NON_LAST_{kind}_CLAUSE_OMIT_CONDITION": ("42613", "Only the last WHEN clause of a kind may lack a condition.")
        for kind in ("MATCHED", "NOT_MATCHED_BY_TARGET", "NOT_MATCHED_BY_SOURCE")
    },
}
_OF_RUNNING = {
    "DELTA_CONCURRENT_WRITE": ("2D521", "Another writer has changed {what} of {path}. Nothing was written; try again."),
    "DELTA_LOG_FAILED": ("58030", "The Delta log of {path} could not be {verb}: {cause}"),
    "DELTA_MULTIPLE_SOURCE_ROW_MATCHING_TARGET_ROW_IN_MERGE": (
        "21506",
        "Several rows of the source would change one row of the target.",
    ),
    "DELTA_NOT_NULL_CONSTRAINT_VIOLATED": ("23502", "`{column}` is NOT NULL, but a row has NULL there."),
    "DELTA_REPLACE_WHERE_MISMATCH": ("44000", "A new row does not meet the condition {condition}."),
    "DELTA_VACUUM_RETENTION_PERIOD_TOO_SHORT": (
        "22003",
        "Running readers and writers may need files that young. If there are none, set {setting} to false.",
    ),
    "DELTA_VIOLATE_CONSTRAINT_WITH_VALUES": ("23001", "A row breaks the table's constraint {condition}."),
}

CONDITIONS = {
    name: Condition(exception, *entry)
    for exception, entries in (
        (e.AnalysisException, _OF_ANALYSIS),
        (e.ParseException, _OF_PARSING),
        (e.SparkException, _OF_RUNNING),
    )
    for name, entry in entries.items()
}
