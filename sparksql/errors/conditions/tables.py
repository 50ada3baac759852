"""Conditions of databases, lasting tables and the statements about them."""

from sparksql.errors import exceptions as e
from sparksql.errors.catalog import Condition

_FEATURE = "UNSUPPORTED_FEATURE"
_DATA = "INCOMPATIBLE_DATA_FOR_TABLE"
_COUNTS = "The table `{name}` takes {expected} columns here, but the query gives {actual}."

_OF_ANALYSIS = {
    "CATALOG_NOT_FOUND": ("42P08", "There is no catalog named `{name}`. The only one is spark_catalog."),
    "SCHEMA_ALREADY_EXISTS": ("42P06", "The database `{name}` exists already. Add IF NOT EXISTS to let it be."),
    "SCHEMA_NOT_EMPTY": ("2BP01", "The database `{name}` is not empty. Add CASCADE to drop all that it holds."),
    "RESERVED_DATABASE_NAME": ("42939", "`{name}` holds the global temporary views, and can only qualify their names."),
    "REQUIRES_SINGLE_PART_NAMESPACE": ("42K05", "`{name}` has too many parts. Databases do not nest."),
    "INVALID_SCHEMA_OR_RELATION_NAME": (
        "42602",
        "`{name}` cannot name anything lasting. Use up to 128 ASCII letters, digits and underscores.",
    ),
    f"{_FEATURE}.DROP_DATABASE": ("0A000", "The database `{name}` cannot be dropped."),
    f"{_FEATURE}.TABLE_OPERATION": ("0A000", "A table of plain files does not support {operation}."),
    f"{_FEATURE}.ANALYZE_VIEW": ("0A000", "`{name}` is a view, and only tables can be analyzed."),
    f"{_FEATURE}.ANALYZE_UNSUPPORTED_COLUMN_TYPE": ("0A000", "The column `{column}` of type {type} has no statistics."),
    f"{_FEATURE}.ALTER_TABLE_SERDE_FOR_DATASOURCE_TABLE": (
        "0A000",
        "`{name}` is not a Hive table, so it has no SerDe.",
    ),
    f"{_FEATURE}.TEMPORARY_VIEW_WITH_SCHEMA_BINDING_MODE": ("0A000", "WITH SCHEMA is only for lasting views."),
    "UNSUPPORTED_SHOW_CREATE_TABLE.ON_DATA_SOURCE_TABLE_WITH_AS_SERDE": (
        "0A000",
        "`{name}` is not a Hive table. Leave out AS SERDE.",
    ),
    "EXPECT_TABLE_NOT_VIEW.NO_ALTERNATIVE": ("42809", "`{name}` is a view, and this statement needs a table."),
    "EXPECT_TABLE_NOT_VIEW.USE_ALTER_VIEW": ("42809", "`{name}` is a view. Use ALTER VIEW."),
    "EXPECT_VIEW_NOT_TABLE.NO_ALTERNATIVE": ("42809", "`{name}` is a table, and this statement needs a view."),
    "EXPECT_VIEW_NOT_TABLE.USE_ALTER_TABLE": ("42809", "`{name}` is a table. Use ALTER TABLE."),
    "EXPECT_PERMANENT_VIEW_NOT_TEMP": ("42809", "`{name}` is temporary, and this statement needs a lasting view."),
    "WRONG_COMMAND_FOR_OBJECT_TYPE": ("42809", "`{name}` is a table. Use DROP TABLE."),
    "FORBIDDEN_OPERATION": ("42809", "{operation} cannot be applied to `{name}`."),
    "CANNOT_TRUNCATE_EXTERNAL_TABLE": (
        "0A000",
        "`{name}` is an external table, so TRUNCATE does not delete its files.",
    ),
    "CREATE_EXTERNAL_TABLE_WITHOUT_LOCATION": ("42601", "An external table needs a LOCATION."),
    "CREATE_PERMANENT_VIEW_WITHOUT_ALIAS": ("0A000", "Each computed column of the lasting view `{name}` needs a name."),
    "RENAME_TABLE_SOURCE_DESTINATION_DATABASE_MISMATCH": ("3F000", "`{name}` cannot be renamed into another database."),
    "SHOW_COLUMNS_WITH_CONFLICT_NAMESPACE": ("42K05", "SHOW COLUMNS names two databases, `{one}` and `{other}`."),
    "COLUMN_NOT_DEFINED_IN_TABLE": ("42703", "The table has no column `{column}`. Its columns: {columns}."),
    "COLUMN_NOT_FOUND": ("42703", "The table has no column `{column}`."),
    "INVALID_TABLE_LAYOUT": ("42908", "{problem}."),
    "INVALID_BUCKET_COUNT": ("22003", "A table has from 1 to {most} buckets, not {number}."),
    "TABLE_LAYOUT_MISMATCH": ("42P10", "The {what} of the table `{name}` is {own}, but the writer gives {given}."),
    "UNSUPPORTED_OVERWRITE.TABLE": ("42902", "The query reads `{name}`, which it would overwrite. Use REPLACE TABLE."),
    "TABLE_WAS_REPLACED": ("42K03", "The table `{name}` was replaced after this query or DataFrame was made."),
    "CANNOT_ALTER_PARTITION_COLUMN": ("428FR", "`{column}` is a partition column of `{name}`, and cannot be altered."),
    "NOT_SUPPORTED_CHANGE_COLUMN": ("0A000", "The column `{column}` must stay {type}, which its files hold."),
    "DEFAULT_UNSUPPORTED": ("42623", "The columns of a table of the format {format} cannot have defaults."),
    "DEFAULT_PLACEMENT_INVALID": ("42608", "DEFAULT must stand alone, in the place of a column's value."),
    "INVALID_DEFAULT_VALUE.NOT_CONSTANT": ("42623", "The default of `{column}` is not a constant."),
    "INVALID_DEFAULT_VALUE.NON_DETERMINISTIC": ("42623", "The default of `{column}` is not the same for all rows."),
    "INVALID_DEFAULT_VALUE.DATA_TYPE": ("42623", "The {source} default of `{column}` is no value of type {target}."),
    "INSERT_COLUMN_ARITY_MISMATCH.NOT_ENOUGH_DATA_COLUMNS": ("21S01", _COUNTS),
    "INSERT_COLUMN_ARITY_MISMATCH.TOO_MANY_DATA_COLUMNS": ("21S01", _COUNTS),
    "INSERT_PARTITION_COLUMN_ARITY_MISMATCH": ("21S01", f"{_COUNTS} Leave out those that have values in PARTITION."),
    f"{_DATA}.CANNOT_SAFELY_CAST": ("KD000", "The column `{column}` takes {target}, not {source}. Add a CAST."),
    f"{_DATA}.CANNOT_FIND_DATA": ("KD000", "The query has nothing for `{column}`."),
    f"{_DATA}.EXTRA_COLUMNS": ("KD000", "The table `{name}` takes no column `{column}` here."),
    f"{_DATA}.EXTRA_STRUCT_FIELDS": ("KD000", "The struct for `{column}` has too many fields."),
    f"{_DATA}.STRUCT_MISSING_FIELDS": ("KD000", "The struct for `{column}` has too few fields."),
    "NOT_A_PARTITIONED_TABLE": ("42809", "The table `{name}` has no partition columns."),
    "INVALID_PARTITION_OPERATION.PARTITION_SCHEMA_IS_EMPTY": ("42601", "The table `{name}` has no partition columns."),
    "INVALID_PARTITION_SPEC": ("42601", "The PARTITION clause does not fit the table `{name}`. {problem}."),
    "PARTITIONS_NOT_FOUND": ("428FT", "The table `{name}` has no partition {partition}."),
    "PARTITIONS_ALREADY_EXIST": ("428FT", "The table `{name}` has the partition {partition} already."),
    "SORT_BY_WITHOUT_BUCKETING": ("42601", "sortBy needs bucketBy."),
}
_OF_PARSING = {
    f"{_FEATURE}.SET_TABLE_PROPERTY": ("0A000", "`{key}` is not a property that a statement can set."),
    f"{_FEATURE}.SET_NAMESPACE_PROPERTY": ("0A000", "`{key}` is not a property that a statement can set."),
    f"{_FEATURE}.DESC_TABLE_COLUMN_PARTITION": ("0A000", "DESCRIBE takes a column or a partition, not both."),
    f"{_FEATURE}.DESC_TABLE_COLUMN_JSON": ("0A000", "A column cannot be described AS JSON."),
    "DESCRIBE_JSON_NOT_EXTENDED": ("0A000", "AS JSON needs DESCRIBE EXTENDED."),
    "REF_DEFAULT_VALUE_IS_NOT_ALLOWED_IN_PARTITION": ("42601", "DEFAULT cannot stand in a PARTITION clause."),
    "INVALID_SQL_SYNTAX.ANALYZE_TABLE_UNEXPECTED_NOSCAN": ("42000", "Only NOSCAN or FOR may follow STATISTICS."),
}

CONDITIONS = {
    **{name: Condition(e.AnalysisException, *entry) for name, entry in _OF_ANALYSIS.items()},
    **{name: Condition(e.ParseException, *entry) for name, entry in _OF_PARSING.items()},
    "UNSUPPORTED_PARTITION_TRANSFORM": Condition(
        e.UnsupportedOperationException, "0A000", "A table is partitioned by its columns, not by {transform}."
    ),
    "LOCATION_ALREADY_EXISTS": Condition(
        e.SparkRuntimeException, "42710", "The table `{name}` cannot have the folder {path}, which holds files already."
    ),
    "EXCEED_LIMIT_LENGTH": Condition(
        e.SparkRuntimeException, "54006", "A value is longer than the {limit} characters that its column holds."
    ),
    "CAST_OVERFLOW_IN_TABLE_INSERT": Condition(
        e.ArithmeticException, "22003", "A {source} value does not fit the {target} column `{column}`."
    ),
    "CATALOG_STORE.TOO_NEW": Condition(
        e.SparkRuntimeException,
        "58030",
        "The catalog at {path} has format {found}, and this sparksql knows only those up to {known}. Upgrade sparksql.",
    ),
    "CATALOG_STORE.UNUSABLE": Condition(
        e.SparkRuntimeException, "58030", "The catalog at {path} is unusable: {cause}."
    ),
}
