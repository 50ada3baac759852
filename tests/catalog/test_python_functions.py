"""CREATE FUNCTION name AS 'module.callable'."""

import sys
import uuid

import pytest

from sparksql.errors import PySparkException

CODE = """
import pyarrow as pa
import pyarrow.compute as pc
from sparksql.sql import functions as F

def lengths(text: str | None) -> list[int] | None:
    return text and [len(word) for word in text.split()]

@F.arrow_udf("long")
def total(values: pa.Array) -> int:
    return pc.sum(values).as_py()

@F.udtf(returnType="word string")
class Words:
    def eval(self, text):
        yield from zip(text.split())

def vague() -> object: ...
"""


@pytest.fixture
def module(tmp_path, monkeypatch):
    name = f"tools_{uuid.uuid4().hex}"
    (tmp_path / f"{name}.py").write_text(CODE)
    monkeypatch.syspath_prepend(tmp_path)
    yield name
    sys.modules.pop(name, None)


def test_scalar_aggregate_and_table_functions_last(spark, module):
    for name in ("lengths", "total", "Words"):
        spark.sql(f"CREATE FUNCTION {name} AS '{module}.{name}'")
    spark.sql("CREATE VIEW v AS SELECT total(lengths(word)[0]) AS n FROM words('a bb ccc')")
    del sys.modules[module]
    other = spark.newSession()
    assert other.sql("SHOW USER FUNCTIONS").count() == 3
    assert other.catalog.functionExists("total") and module not in sys.modules
    assert other.table("v").collect() == [(6,)]
    other.sql("CREATE OR REPLACE FUNCTION total AS 'string.capwords'")
    assert spark.sql("SELECT total('a b')").collect() == [("A B",)]


def test_a_temporary_one_is_the_sessions_own(spark):
    spark.sql("CREATE TEMPORARY FUNCTION title AS 'string.capwords'")
    assert spark.sql("SELECT title('a')").collect() == [("A",)]
    assert not spark.newSession().catalog.functionExists("title")
    with pytest.raises(PySparkException, match="ROUTINE_ALREADY_EXISTS"):
        spark.sql("CREATE TEMPORARY FUNCTION title AS 'string.capwords'")


def test_one_whose_module_is_gone_can_be_dropped(spark, module, tmp_path):
    spark.sql(f"CREATE FUNCTION f AS '{module}.lengths'")
    del sys.modules[module]
    (tmp_path / f"{module}.py").write_text("raise SystemExit")
    with pytest.raises(PySparkException, match="CANNOT_LOAD_FUNCTION_CLASS"):
        spark.sql("SELECT f('a')")
    spark.sql("DROP FUNCTION f")
    assert not spark.catalog.functionExists("f")


@pytest.mark.parametrize(
    ("rest", "problem"),
    [
        ("'org.example.Lower'", "Java classes do not run here. Name a Python function"),
        ("'com.example.Lower' USING JAR 'a.jar'", "in a jar"),
        ("'math.pi'", "not callable"),
        ("'os:getpid'", "not a dotted name"),
        ("'{}.vague'", "udf must give one"),
        ("'{}.lengths' USING FILE 'a.py'", "addPyFile"),
    ],
)
def test_refusals(spark, module, rest, problem):
    with pytest.raises(PySparkException, match=problem):
        spark.sql(f"CREATE FUNCTION f AS {rest.format(module)}")
    assert not spark.catalog.functionExists("f")
