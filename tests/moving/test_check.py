import json
import textwrap

import pytest

from sparksql.cli.main import main
from sparksql.moving import api


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    """Gives the exit status, and each line without its explanation."""
    monkeypatch.chdir(tmp_path)

    def run(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())
        try:
            status = main(["check", "."])
        except SystemExit as stop:
            status = stop.code
        return status, [line.split(" is ")[0].split(" needs ")[0] for line in capsys.readouterr().out.splitlines()]

    return run


def notebook(*sources):
    return json.dumps({"cells": [{"cell_type": "code", "source": text.splitlines(True)} for text in sources]})


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("import pyspark.pandas as ps; ps.range(1).head()", "pyspark.pandas"),
        ("from pyspark import pandas", "pyspark.pandas"),
        ("from pyspark.sql.connect.session import SparkSession", "pyspark.sql.connect"),
        ("from pyspark.sql.types import Nothing", "pyspark.sql.types.Nothing"),
        ("from py4j.protocol import Py4JJavaError", "py4j"),
        ("import pyspark; pyspark.sql.functions.nothing()", "pyspark.sql.functions.nothing"),
        ("from pyspark.sql import functions as F; F.col('a').desc()._jc", "Column._jc"),
        ("from pyspark.sql.functions import *; java_method('a')", "pyspark.sql.functions.java_method"),
        ("from pyspark import *; BasicProfiler()", "pyspark.BasicProfiler"),
        ("from pyspark.sql import SparkSession as S; s = S.builder.getOrCreate(); s.client", "SparkSession.client"),
        ("spark.read.parquet('x').where('a').pandas_api().head()", "DataFrame.pandas_api"),
        ("def f(spark): return spark.sparkContext._jvm.org", "SparkContext._jvm"),
        ("with sc as context: context.parallelize([]).map(str).withResources(1)", "RDD.withResources"),
        ("self.rows = self.spark.range(1); self.rows.pandas_api()", "DataFrame.pandas_api"),
        ("lambda unknown: unknown.saveAsHadoopFile('x')", "RDD.saveAsHadoopFile"),
        ("lambda unknown: unknown.withColumn('a', 1).pandas_api()", "DataFrame.pandas_api"),
        ("lambda unknown: unknown._jdf", "DataFrame._jdf"),
        pytest.param("spark.range(1)" + ".cache()" * 400 + ".pandas_api()", "DataFrame.pandas_api", id="long chain"),
    ],
)
def test_each_gap_is_reported_once(check, code, name):
    assert check({"job.py": code}) == (1, [f"job.py:1: {name}"])


def test_annotations_are_followed_and_a_chain_reports_the_line_of_the_name(check):
    code = """\
        from pyspark.sql.dataframe import DataFrame
        def load() -> "DataFrame": ...
        def convert(rows: DataFrame | None):
            return (rows
                .distinct()
                .pandas_api())
        load().pandas_api()
        rows.pandas_api()
    """
    assert check({"job.py": code}) == (1, ["job.py:6: DataFrame.pandas_api", "job.py:7: DataFrame.pandas_api"])


def test_code_that_works_is_neither_reported_nor_run(check):
    code = """\
        import pyspark.sql.functions as F, pyspark.version
        from pyspark.sql import SparkSession, UDFRegistration, types as T
        from pyspark.sql.functions import *
        raise SystemExit(9)
        spark = SparkSession.builder.config("a", 1).getOrCreate()
        spark.conf.set("a", pyspark.__version__), spark.catalog.listTables(), spark.tvf.explode(array(lit(1)))
        spark.range(1).client.field.alias("x"), T.StructField("a", T.LongType()).name, F.udf(str), sc.appName
        boto.client("s3"), spark.own_extension()
        class Mine:
            def withResources(self): ...
        Mine().withResources()
    """
    bad = "import pyspark.pandas"
    assert check({"job.py": code, ".git/a.py": bad, "env/pyvenv.cfg": "", "env/a.py": bad, "a.txt": bad}) == (0, [])


def test_notebooks_keep_names_between_cells_and_may_hold_magics(check):
    cells = notebook(
        "%pip install a \\\n  b\nfiles = !ls\nrows = spark.range(7\n% 2)\nrows?",
        "%%sql\nSELECT 'it",
        "%%time\nif True:\n    !ls\n    %time rows.pandas_api()",
    )
    assert check({"a.ipynb": cells}) == (1, ["a.ipynb:cell 3:4: DataFrame.pandas_api"])


def test_files_read_in_the_encoding_that_they_declare(check):
    files = {"a.py": b"\xef\xbb\xbf\r\nsc._jvm\r\n", "b.py": b"# coding: latin-1\nsc._jvm  # \xe9"}
    assert check(files) == (1, ["a.py:2: SparkContext._jvm", "b.py:2: SparkContext._jvm"])


def test_what_cannot_be_read_is_listed(check):
    status, lines = check({"a.py": "\nprint 1", "b.ipynb": "[]", "c.ipynb": notebook("1", "def"), "d.py": b"\xff\0"})
    assert status == 2
    assert [line.partition(": not checked")[0] for line in lines] == [
        "a.py:2",
        "b.ipynb:1",
        "c.ipynb:cell 2:1",
        "d.py:1",
    ]


def test_a_missing_path_is_an_error(tmp_path, capsys):
    assert main(["check", str(tmp_path / "gone")]) == 1
    assert "PATH_NOT_FOUND" in capsys.readouterr().err


def test_a_refusal_brings_its_advice():
    assert "df.explain()" in api.gap("pyspark.sql.DataFrame", "_jdf").problem
