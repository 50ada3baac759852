"""Conditions of functions that are written in Python."""

from sparksql.errors import exceptions as e
from sparksql.errors.catalog import Condition

CONDITIONS = {
    "INVALID_PANDAS_UDF": Condition(e.PySparkValueError, None, "The function cannot be used here: {problem}."),
    "INVALID_PANDAS_UDF_TYPE": Condition(e.PySparkTypeError, None, "`functionType` cannot be {value}."),
    "INVALID_RETURN_TYPE_FOR_PANDAS_UDF": Condition(
        e.PySparkTypeError, None, "`{method}` gives rows, so it needs a struct type and not {type}."
    ),
    "UNSUPPORTED_SIGNATURE": Condition(
        e.PySparkNotImplementedError, None, "The type hints {signature} fit no kind of `{maker}`."
    ),
    "CANNOT_SPECIFY_RETURN_TYPE_FOR_UDF": Condition(
        e.PySparkTypeError, None, "`{name}` has a return type already, so `register` takes none."
    ),
    "INVALID_UDF_EVAL_TYPE": Condition(
        e.PySparkTypeError, None, "`{name}` maps whole groups, so only `groupBy(...).apply` takes it."
    ),
    "UDF_RETURN_TYPE": Condition(e.PySparkTypeError, None, "`{name}` must give {expected}, but gave {actual}."),
    "RESULT_ROWS_MISMATCH": Condition(
        e.PySparkRuntimeError, None, "`{name}` must give one value per row, but gave {actual} for {expected}."
    ),
    "RESULT_COLUMN_NAMES_MISMATCH": Condition(
        e.PySparkRuntimeError, None, "The function gave the columns {actual}, but its schema has {expected}."
    ),
    "RESULT_COLUMN_SCHEMA_MISMATCH": Condition(
        e.PySparkRuntimeError, None, "The function gave {actual} columns, but its schema has {expected}."
    ),
    "CANNOT_REGISTER_UDTF": Condition(e.PySparkTypeError, None, "`{name}` must be made by `udtf` or `arrow_udtf`."),
    "INVALID_UDTF_HANDLER_TYPE": Condition(e.PySparkTypeError, None, "A table function is a class, not a {type}."),
    "INVALID_UDTF_NO_EVAL": Condition(e.PySparkAttributeError, None, "`{name}` needs a method `eval`."),
    "INVALID_UDTF_RETURN_TYPE": Condition(
        e.PySparkAttributeError, None, "`{name}` needs a `returnType` or a static method `analyze`."
    ),
    "INVALID_UDTF_BOTH_RETURN_TYPE_AND_ANALYZE": Condition(
        e.PySparkAttributeError, None, "`{name}` has both a `returnType` and a method `analyze`. Leave out one."
    ),
    "INVALID_ARROW_UDTF_WITH_ANALYZE": Condition(
        e.PySparkAttributeError, None, "`{name}` is an Arrow table function, so it cannot have a method `analyze`."
    ),
    "UDTF_RETURN_TYPE_MISMATCH": Condition(
        e.PySparkTypeError, None, "`{name}` gives rows, so it needs a struct type and not {type}."
    ),
    "UDTF_RETURN_NOT_ITERABLE": Condition(
        e.PySparkRuntimeError, None, "`{name}` must yield its rows or return an iterable, but returned {type}."
    ),
    "UDTF_INVALID_OUTPUT_ROW_TYPE": Condition(
        e.PySparkRuntimeError, None, "A row of `{name}` must be a tuple, list or dict, not {type}. Write `yield (x,)`."
    ),
    "UDTF_RETURN_SCHEMA_MISMATCH": Condition(
        e.PySparkRuntimeError, None, "`{name}` gave a row of {actual} values, but its schema has {expected}."
    ),
    "TABLE_VALUED_FUNCTION_FAILED_TO_ANALYZE_IN_PYTHON": Condition(
        e.AnalysisException, "38000", "The method `analyze` of `{name}` failed. {problem}"
    ),
    "TABLE_VALUED_FUNCTION_TOO_MANY_TABLE_ARGUMENTS": Condition(
        e.AnalysisException, "54023", "`{name}` is given {count} tables, but may take only one."
    ),
    "TABLE_VALUED_FUNCTION_REQUIRED_METADATA_INCOMPATIBLE_WITH_CALL": Condition(
        e.AnalysisException, "22023", "`{name}` divides its table by itself, so the call must not."
    ),
    "TABLE_VALUED_FUNCTION_REQUIRED_METADATA_INVALID": Condition(
        e.AnalysisException, "22023", "The method `analyze` of `{name}` asks for {problem}."
    ),
    "UDTF_INVALID_REQUESTED_SELECTED_EXPRESSION_FROM_ANALYZE_METHOD_REQUIRES_ALIAS": Condition(
        e.AnalysisException, "42802", "`{name}` selects `{text}`, which is no column and so needs an alias."
    ),
    "LATERAL_JOIN_WITH_ARROW_UDTF_UNSUPPORTED": Condition(
        e.AnalysisException, "0A000", "`{name}` takes whole batches, so it cannot read columns in a lateral join."
    ),
    "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.UNSUPPORTED_TABLE_ARGUMENT": Condition(
        e.AnalysisException, "0A000", "Only a table function that is written in Python takes a table as an argument."
    ),
}
