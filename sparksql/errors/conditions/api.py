"""Conditions of the Python API, of views and of commands."""

from sparksql.errors import exceptions as e
from sparksql.errors.catalog import Condition

_CALLS = {
    "NOT_EXPECTED_TYPE": Condition(e.PySparkTypeError, "42K09", "`{name}` must be {expected}, not {actual}."),
    "VALUE_NOT_ALLOWED": Condition(e.PySparkValueError, None, "`{name}` cannot be {value}: it takes {allowed}."),
    "ARGUMENT_REQUIRED": Condition(e.PySparkTypeError, None, "`{name}` is needed {when}."),
    "CANNOT_SET_TOGETHER": Condition(e.PySparkValueError, None, "Give {one} or {other}, not both."),
    "CANNOT_BE_EMPTY": Condition(e.PySparkValueError, None, "`{method}` needs at least one {item}."),
    "LENGTH_SHOULD_BE_THE_SAME": Condition(e.PySparkValueError, None, "`{one}` and `{other}` differ in length."),
    "ZERO_INDEX": Condition(e.PySparkIndexError, None, "Column positions count from 1 here."),
    "ATTRIBUTE_NOT_SUPPORTED": Condition(e.PySparkAttributeError, "0A000", "{owner} has no {kind} named `{name}`."),
    "NOT_IMPLEMENTED": Condition(e.PySparkNotImplementedError, "0A000", "{problem}"),
    "PACKAGE_NOT_INSTALLED": Condition(
        e.PySparkImportError, None, "{what} needs a package that is missing: pip install 'sparksql[{extra}]'."
    ),
    "PYSPARK_ALREADY_IMPORTED": Condition(
        e.PySparkRuntimeError, None, "PySpark itself is loaded. Call alias_pyspark() before any import of pyspark."
    ),
    "NO_ACTIVE_OR_DEFAULT_SESSION": Condition(
        e.PySparkRuntimeError, "08003", "No session is running. Start one with SparkSession.builder.getOrCreate()."
    ),
    "SQL_CONF_NOT_FOUND": Condition(e.SparkNoSuchElementException, "42K0I", "The setting {key} has no value."),
    "INVALID_CONF_VALUE.TIME_ZONE": Condition(
        e.IllegalArgumentException, "22022", "{key} takes a zone such as Europe/Oslo or +05:30, not '{value}'."
    ),
    "CANNOT_MODIFY_CONFIG": Condition(
        e.AnalysisException, "46110", "The setting {key} is read at start. Give it to SparkSession.builder.config."
    ),
    "INVALID_SAVE_MODE": Condition(
        e.AnalysisException, "42000", "There is no save mode '{mode}'. Use append, overwrite, ignore or error."
    ),
    "INVALID_SQL_ARG": Condition(e.AnalysisException, "42K08", "The parameter {name} must be a constant."),
}

_COLUMNS = {
    "CANNOT_CONVERT_COLUMN_INTO_BOOL": Condition(
        e.PySparkValueError, None, "A Column has no truth value. Write & for `and`, | for `or` and ~ for `not`."
    ),
    "CANNOT_APPLY_IN_FOR_COLUMN": Condition(
        e.PySparkValueError, None, "`in` does not work on a Column. Use `contains` or `array_contains`."
    ),
    "NOT_ITERABLE": Condition(e.PySparkTypeError, "42K09", "A Column cannot be iterated over."),
    "MISPLACED_WHEN_CLAUSE": Condition(
        e.IllegalArgumentException, None, "`{method}` can only follow `when`, and nothing can follow `otherwise`."
    ),
    "INVALID_ATTRIBUTE_NAME_SYNTAX": Condition(
        e.AnalysisException, "42601", "'{name}' is not a valid name. Put backticks around a part with a dot in it."
    ),
    "UNSUPPORTED_JOIN_TYPE": Condition(e.AnalysisException, "0A000", "There is no join type '{how}'. Use {known}."),
    "NOT_A_NUMERIC_COLUMN": Condition(e.AnalysisException, None, "`{method}` needs numbers, but `{name}` is {type}."),
    "MIXED_TYPE_REPLACEMENT": Condition(
        e.PySparkValueError, None, "The old and new values must all be numbers, all strings or all booleans."
    ),
}

_ROWS = {
    "READ_ONLY": Condition(e.PySparkRuntimeError, None, "A Row cannot be changed."),
    "KEY_NOT_EXISTS": Condition(e.PySparkKeyError, None, "There is no field named `{name}`."),
    "TOO_MANY_VALUES": Condition(e.PySparkValueError, None, "{actual} values were given for {expected} fields."),
    "CANNOT_CONVERT_TYPE": Condition(e.PySparkTypeError, None, "This Row has no field names, so it gives no dict."),
    "CANNOT_PARSE_DATATYPE": Condition(e.PySparkValueError, None, "{value} does not describe a data type."),
    "UNSUPPORTED_DATA_TYPE": Condition(e.PySparkTypeError, None, "No SQL type holds a Python {type}."),
    "CANNOT_INFER_EMPTY_SCHEMA": Condition(e.PySparkValueError, "42K09", "There are no rows, so give a schema."),
    "CANNOT_INFER_SCHEMA_FOR_TYPE": Condition(
        e.PySparkTypeError, "42K09", "A row must be a tuple, list, dict or Row, not {type}."
    ),
    "CANNOT_INFER_TYPE_FOR_FIELD": Condition(
        e.PySparkTypeError, "42K09", "No SQL type holds the Python {type} in `{field}`."
    ),
    "CANNOT_DETERMINE_TYPE": Condition(
        e.PySparkValueError, None, "`{field}` holds no value that shows its type, so give a schema."
    ),
    "CANNOT_MERGE_TYPE": Condition(e.PySparkTypeError, "42K09", "`{field}` holds both {one} and {other} values."),
    "FIELD_NOT_NULLABLE_WITH_NAME": Condition(e.PySparkValueError, None, "`{field}` is not nullable, but holds None."),
    "FIELD_DATA_TYPE_UNACCEPTABLE_WITH_NAME": Condition(
        e.PySparkTypeError, None, "`{field}` is of type {type}, so it cannot hold the {python_type} {value}."
    ),
    "FIELD_STRUCT_LENGTH_MISMATCH": Condition(
        e.PySparkValueError, None, "{owner} has {expected} fields, but {actual} values were given for it."
    ),
    "VALUE_OUT_OF_BOUNDS": Condition(e.PySparkValueError, None, "{value} does not fit `{field}`, of type {type}."),
    "AXIS_LENGTH_MISMATCH": Condition(
        e.PySparkValueError, None, "The schema has {expected} columns, but the data has {actual}."
    ),
}

_VIEWS = {
    "TEMP_TABLE_OR_VIEW_ALREADY_EXISTS": Condition(
        e.TempTableAlreadyExistsException, "42P07", "The temporary view `{name}` exists. Drop it or replace it."
    ),
    "TABLE_OR_VIEW_ALREADY_EXISTS": Condition(
        e.AnalysisException, "42P07", "`{name}` exists. Drop it, or use OR REPLACE, IF NOT EXISTS or another mode."
    ),
    "SCHEMA_NOT_FOUND": Condition(e.AnalysisException, "42704", "There is no database named `{name}`."),
    "INVALID_TEMP_OBJ_QUALIFIER": Condition(
        e.ParseException, "42602", "A temporary view belongs to no database, so it cannot be named `{name}`."
    ),
    "INVALID_TEMP_OBJ_REFERENCE": Condition(
        e.AnalysisException, "42K0F", "`{name}` uses `{other}`, which is temporary, so make it temporary too."
    ),
    "CREATE_VIEW_COLUMN_ARITY_MISMATCH.NOT_ENOUGH_DATA_COLUMNS": Condition(
        e.AnalysisException, "21S01", "The view `{name}` names {expected} columns, but its query gives only {actual}."
    ),
    "CREATE_VIEW_COLUMN_ARITY_MISMATCH.TOO_MANY_DATA_COLUMNS": Condition(
        e.AnalysisException, "21S01", "The view `{name}` names only {expected} columns, but its query gives {actual}."
    ),
    "RECURSIVE_VIEW": Condition(e.AnalysisException, "42K0H", "The view `{name}` would read itself."),
    "VIEW_EXCEED_MAX_NESTED_DEPTH": Condition(
        e.AnalysisException, "54K00", "`{name}` lies under more than {most} levels of views."
    ),
    "INCOMPATIBLE_VIEW_SCHEMA_CHANGE": Condition(
        e.AnalysisException, "51024", "The query of the view `{name}` no longer gives `{column}`. Create it again."
    ),
    "CANNOT_UP_CAST_DATATYPE": Condition(
        e.AnalysisException,
        "42846",
        "`{column}` of the view `{name}` is {target}, but its query now gives {source}. Create the view again.",
    ),
}

_COMMAND_LINE = {
    "CANNOT_READ_SCRIPT": Condition(e.IllegalArgumentException, None, "{name} cannot be read: {cause}."),
    "EXAMPLE_ALREADY_EXISTS": Condition(e.IllegalArgumentException, None, "{path} exists. Name another folder."),
}

CONDITIONS = _CALLS | _COLUMNS | _ROWS | _VIEWS | _COMMAND_LINE
