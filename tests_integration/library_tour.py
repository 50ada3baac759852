"""A PySpark program that calls each public function of chispa and quinn, and prints what they give as JSON."""

import contextlib
import datetime
import io
import json
import tempfile
from pathlib import Path

import chispa
import quinn
from chispa import dataframe_comparer, schema_comparer
from pyspark.sql import SparkSession
from pyspark.sql import functions as F
from quinn import math, schema_helpers, transformations


def shown(call):
    printed = io.StringIO()
    try:
        with contextlib.redirect_stdout(printed):
            result = call()
            if hasattr(result, "collect"):
                result = result.schema, result.collect()
    except Exception as failure:
        is_theirs = type(failure).__module__.startswith(("chispa", "quinn", "builtins"))
        return f"{type(failure).__name__}: {failure if is_theirs else ''}"
    return f"{printed.getvalue()}{result!r}"


def chispa_calls(spark):
    def frame(*rows, schema="n int, x double, s string"):
        return spark.createDataFrame(list(rows), schema)

    one, two, nan = (1, 1.0, "a"), (2, 2.0, None), (3, float("nan"), "c")
    both, near = frame(one, two), frame(one, (2, 2.05, None))
    strict = frame(one, two, schema="n int not null, x double, s string")
    nested = "p struct<a:int,b:array<string>>, m map<string,int>"
    deep = [((2, ["x"]), {"k": 1}), ((1, []), {})]
    noted = both.withMetadata("n", {"unit": "m"})
    equal, close = chispa.assert_df_equality, chispa.assert_approx_df_equality
    return {
        "equal": lambda: equal(both, frame(one, two)),
        "other rows": lambda: equal(both, near),
        "underlined": lambda: equal(both, near, underline_cells=True),
        "fewer rows": lambda: equal(both, frame(one)),
        "other types": lambda: equal(both, both.withColumn("n", F.col("n").cast("long"))),
        "nullability": lambda: equal(both, strict),
        "any nullability": lambda: equal(both, strict, ignore_nullable=True),
        "any order": lambda: equal(both, frame(two, one).select("s", "x", "n"), False, None, False, True, True),
        "nested in any order": lambda: equal(
            frame(*deep, schema=nested), frame(*deep[::-1], schema=nested), ignore_row_order=True
        ),
        "nan": lambda: equal(frame(nan), frame(nan)),
        "nan allowed": lambda: equal(frame(nan), frame(nan), allow_nan_equality=True),
        "metadata": lambda: equal(both, noted),
        "any metadata": lambda: equal(both, noted, ignore_metadata=True),
        "without a column": lambda: equal(both, near, ignore_columns=["x"]),
        "transformed": lambda: equal(both, near, transforms=[lambda df: df.withColumn("x", F.floor("x"))]),
        "close": lambda: close(both, near, 0.1),
        "not close": lambda: close(both, near, 0.01),
        "columns": lambda: chispa.assert_column_equality(both, "n", "x"),
        "other columns": lambda: chispa.assert_column_equality(near, "n", "x"),
        "close columns": lambda: chispa.assert_approx_column_equality(near, "n", "x", 0.1),
        "far columns": lambda: chispa.assert_approx_column_equality(near, "n", "x", 0.01),
        "rows": lambda: chispa.assert_basic_rows_equality(both.collect(), near.collect()),
        "are equal": lambda: [dataframe_comparer.are_dfs_equal(both, other) for other in (both, near, strict)],
        "object": lambda: chispa.Chispa().assert_df_equality(both, near),
        "schemas": lambda: schema_comparer.assert_schema_equality(both.schema, frame(schema=nested).schema),
        "schema tree": lambda: schema_comparer.create_schema_comparison_tree(
            frame(schema=nested).schema, both.schema, False, False
        ),
    }


def quinn_calls(spark, folder):
    rows = [
        (1, " a  b c! ", True, datetime.date(2024, 2, 29), [1, 5], 2.0),
        (2, " ", False, datetime.date(2023, 12, 31), [], 0.0),
        (3, None, None, None, [7], None),
    ]
    df = spark.createDataFrame(rows, "id int, `Some Text` string, ok boolean, day date, ns array<int>, x double")
    text, day, key, x = F.col("Some Text"), F.col("day"), F.col("id"), F.col("x")
    deep = spark.createDataFrame(
        [(1, (2, ("c", 3)), {"k": 1}, [(5, 4)])],
        "z int, p struct<y:int,q:struct<d:string,c:int>>, m map<string,int>, l array<struct<b:int,a:int>>",
    )
    names = spark.createDataFrame([("a-b",), ("c-",), (None,)], "name string")
    pair, triple = (spark.createDataFrame([(name,)], "name string") for name in ("a-b", "a-b-c"))
    (listing := Path(folder, "schema.csv")).write_text("name,type,nullable,metadata\nid,int,false,\ns,string,true,\n")
    columns = {
        **{
            name: lambda name=name: getattr(quinn, name)(text)
            for name in ("single_space", "remove_all_whitespace", "anti_trim", "remove_non_word_characters", "uuid5")
        },
        **{
            name: lambda name=name: getattr(quinn, name)(F.col("ok"))
            for name in ("is_falsy", "is_truthy", "is_false", "is_true")
        },
        "is_null_or_blank": lambda: quinn.is_null_or_blank(text),
        "exists": lambda: quinn.exists(lambda n: n > 4)(F.col("ns")),
        "forall": lambda: quinn.forall(lambda n: n > 4)(F.col("ns")),
        "multi_equals": lambda: quinn.multi_equals(2)(key, key),
        "week_start_date": lambda: quinn.week_start_date(day, "Mon"),
        "week_end_date": lambda: quinn.week_end_date(day),
        "approx_equal": lambda: quinn.approx_equal(key, x, F.lit(1.5)),
        "array_choice": lambda: quinn.array_choice(F.array(key, key), 7),
        "is_not_in": lambda: quinn.is_not_in(key, [1, 3]),
        "null_between": lambda: quinn.null_between(key, x, F.lit(2)),
        "rand_laplace": lambda: math.rand_laplace(0.0, 1.0, 3).isNotNull(),
        "div_or_else": lambda: math.div_or_else(key, x, -1.0),
    }
    return {
        **{name: lambda make=make: df.select(make().alias("out")).collect() for name, make in columns.items()},
        "business_days_between": lambda: (
            df.select(day.alias("start_date"), F.date_add(day, 40).alias("end_date"))
            .select(quinn.business_days_between(F.col("start_date"), F.col("end_date")).alias("out"))
            .collect()
        ),
        "append": lambda: quinn.append_if_schema_identical(names, names),
        "append another": lambda: quinn.append_if_schema_identical(names, df),
        "column_to_list": lambda: [quinn.column_to_list(df, name) for name in ("id", "day")],
        "two_columns_to_dictionary": lambda: quinn.two_columns_to_dictionary(df, "id", "ns"),
        "to_list_of_dictionaries": lambda: quinn.to_list_of_dictionaries(deep),
        "print_athena_create_table": lambda: quinn.print_athena_create_table(df, "t", "s3://bucket/t"),
        "show_output_to_df": lambda: quinn.show_output_to_df(shown(names.show).removesuffix("None"), spark),
        "create_df": lambda: quinn.create_df(spark, [(1,)], [("n", df.schema["id"].dataType, False)]),
        "validate_presence_of_columns": lambda: quinn.validate_presence_of_columns(df, ["id", "gone"]),
        "validate_absence_of_columns": lambda: quinn.validate_absence_of_columns(df, ["id", "gone"]),
        "validate_schema": lambda: quinn.validate_schema(df, df.select("x", "id").schema, ignore_nullable=True),
        "validate another schema": lambda: quinn.validate_schema(df, deep.schema),
        "print_schema_as_code": lambda: quinn.print_schema_as_code(deep.crossJoin(df).schema),
        "schema_from_csv": lambda: schema_helpers.schema_from_csv(spark, str(listing)),
        "complex_fields": lambda: schema_helpers.complex_fields(deep.schema),
        "split_col": lambda: quinn.split_col(names, "name", "-", ["first", "last"], default="none"),
        "split_col strictly": lambda: quinn.split_col(pair, "name", "-", ["first", "last"], "strict"),
        "split_col fails": lambda: quinn.split_col(triple, "name", "-", ["first", "last"], "strict"),
        "with_columns_renamed": lambda: df.transform(quinn.with_columns_renamed(str.upper)),
        "with_some_columns_renamed": lambda: quinn.with_some_columns_renamed(str.upper, lambda n: n < "o")(df),
        "snake_case_col_names": lambda: quinn.snake_case_col_names(df),
        "sort_columns": lambda: quinn.sort_columns(df, "desc"),
        "sort nested columns": lambda: quinn.sort_columns(deep, "asc", sort_nested=True),
        "flatten_struct": lambda: transformations.flatten_struct(deep, "p"),
        "flatten_map": lambda: transformations.flatten_map(deep, "m"),
        "flatten_dataframe": lambda: transformations.flatten_dataframe(deep, sanitized_columns=True),
    }


def tour(spark):
    with tempfile.TemporaryDirectory() as folder:
        calls = {"chispa": chispa_calls(spark), "quinn": quinn_calls(spark, folder)}
        return {f"{library}: {name}": shown(call) for library, each in calls.items() for name, call in each.items()}


if __name__ == "__main__":
    print(json.dumps(tour(SparkSession.builder.master("local[2]").getOrCreate())))
