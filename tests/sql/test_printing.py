import textwrap


def printed(capsys):
    return "\n" + textwrap.indent(capsys.readouterr().out, "    ")


def test_show_formats_every_kind_of_value(spark, capsys):
    spark.sql(
        r"""SELECT 'a\tb' AS `x y`, X'00ff' AS raw, array(1e10, NULL) AS xs, map('k', 0.00000001) AS m,
            named_struct('f', NULL, 'g', DATE'2031-02-03') AS s, CAST(NULL AS INT) AS n, '漢字' AS w"""
    ).show()
    assert printed(capsys) == (
        r"""
    +----+-------+--------------+-----------------+------------------+----+----+
    | x y|    raw|            xs|                m|                 s|   n|   w|
    +----+-------+--------------+-----------------+------------------+----+----+
    |a\tb|[00 FF]|[1.0E10, NULL]|{k -> 0.00000001}|{NULL, 2031-02-03}|NULL|漢字|
    +----+-------+--------------+-----------------+------------------+----+----+

"""
    )


def test_show_cuts_values_and_rows(spark, capsys):
    frame = spark.createDataFrame([("abcdefghijklmnopqrstuvwxyz",), ("b",)], ["letters"])
    frame.show(1)
    frame.show(truncate=False)
    frame.show(1, truncate=5, vertical=True)
    frame.limit(0).show(vertical=True)
    assert [line.rstrip() for line in capsys.readouterr().out.splitlines()] == [
        "+--------------------+",
        "|             letters|",
        "+--------------------+",
        "|abcdefghijklmnopq...|",
        "+--------------------+",
        "only showing top 1 row",
        "+--------------------------+",
        "|letters                   |",
        "+--------------------------+",
        "|abcdefghijklmnopqrstuvwxyz|",
        "|b                         |",
        "+--------------------------+",
        "",
        "-RECORD 0--------",
        " letters | ab...",
        "only showing top 1 row",
        "(0 rows)",
    ]


def test_vertical_show_ends_in_an_empty_line(spark, capsys):
    spark.range(1).show(vertical=True)
    assert capsys.readouterr().out == "-RECORD 0--\n id  | 0   \n\n"


def test_show_uses_the_sessions_zone(spark, capsys):
    frame = spark.sql("SELECT TIMESTAMP'2030-01-01 00:00:00Z' AS t")
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    frame.show()
    assert "|2030-01-01 09:00:00|" in printed(capsys)


def test_print_schema(spark, capsys):
    frame = spark.createDataFrame([], "n bigint NOT NULL, m map<string, array<decimal(5,1)>>")
    frame.printSchema()
    frame.printSchema(1)
    assert printed(capsys) == (
        """
    root
     |-- n: long (nullable = false)
     |-- m: map (nullable = true)
     |    |-- key: string
     |    |-- value: array (valueContainsNull = true)
     |    |    |-- element: decimal(5,1) (containsNull = true)

    root
     |-- n: long (nullable = false)
     |-- m: map (nullable = true)

"""
    )


def test_reprs(spark):
    frame = spark.range(1)
    assert repr(frame) == "DataFrame[id: bigint]"
    assert repr((frame.id + 1).cast("int").alias("n")) == "Column<'CAST(+(id, 1) AS INT) AS n'>"


def test_explain_modes(spark, capsys):
    frame = spark.range(9).groupBy("id").count()
    titles = {}
    for mode in ("simple", True, "rdd"):
        frame.explain(mode)
        titles[mode] = [line.strip("= ") for line in capsys.readouterr().out.splitlines() if line.startswith("== ")]
    assert titles == {
        "simple": ["Physical Plan"],
        True: ["Parsed Logical Plan", "Analyzed Logical Plan", "Optimized Logical Plan", "Physical Plan"],
        "rdd": ["Physical Plan", "RDD Stages"],
    }
