"""The runner and the recorder, against an engine whose answers each test scripts."""

import datetime
from decimal import Decimal
from types import SimpleNamespace

import pytest

from sparksql.catalyst import types as t
from sparksql.errors import PySparkException
from sql_tests.cases import read_cases
from sql_tests.record import record
from sql_tests.runner import check_file

INT, DOUBLE, STRING = t.IntegerType(), t.DoubleType(), t.StringType()


class Engine:
    """Gives the same answer to every query."""

    def __init__(self, answer):
        self.answer, self.settings = answer, {}
        self.conf = SimpleNamespace(set=self.settings.__setitem__)

    def newSession(self):
        return self

    def sql(self, text):
        if isinstance(self.answer, Exception):
            raise self.answer
        return self.answer


def column(data_type, *values, name="c"):
    schema = t.StructType([t.StructField(name, data_type)])
    return Engine(SimpleNamespace(schema=schema, collect=lambda: [(value,) for value in values]))


def raising(condition):
    return Engine(PySparkException("It failed.", condition))


@pytest.fixture
def recorded(tmp_path):
    def write(text, engine):
        path = tmp_path / "cases.test"
        path.write_text(text, encoding="utf-8")
        record(engine, path)
        return path

    return write


@pytest.mark.parametrize(
    ("spark_gives", "we_give"),
    [
        (column(STRING, None), column(STRING, "NULL")),
        (column(STRING, ""), column(STRING)),
        (column(STRING, "a\nb"), column(STRING, "a\\nb")),
        (column(STRING, "a\tb "), column(STRING, "a\tb")),
        (column(STRING, "0.1"), column(STRING, "0.10000000000000002")),
        (column(t.ArrayType(STRING), ["a", "b"]), column(t.ArrayType(STRING), ["a', 'b"])),
        (column(t.ArrayType(INT), []), column(t.ArrayType(INT), [None])),
        (column(t.DecimalType(38, 30), Decimal(1)), column(t.DecimalType(38, 30), Decimal("1." + "0" * 29 + "1"))),
        (column(t.DecimalType(5, 1), Decimal("1.0")), column(t.DecimalType(5, 1), Decimal("1.01"))),
        (column(DOUBLE, 0.0), column(DOUBLE, -0.0)),
        (column(DOUBLE, 1.0), column(DOUBLE, 1.000000001)),
        (column(DOUBLE, float("nan")), column(DOUBLE, None)),
        (column(t.DateType(), datetime.date(2024, 1, 1)), column(t.DateType(), "2024-01-01")),
        (column(INT, 1), column(t.LongType(), 1)),
        (column(INT, 1), column(INT, 1, name="d")),
        (column(INT, 1, 1, 2), column(INT, 1, 2, 2)),
        (column(INT, 1), raising("CAST_OVERFLOW")),
        (raising("CAST_OVERFLOW"), column(INT, 1)),
        (raising("CAST_OVERFLOW"), raising("CAST_OVERFLOW_IN_TABLE_INSERT")),
        (raising("DATATYPE_MISMATCH.ONE"), raising("DATATYPE_MISMATCH.OTHER")),
        (raising("CAST_OVERFLOW"), Engine(KeyError("CAST_OVERFLOW"))),
    ],
)
def test_a_different_answer_fails(recorded, spark_gives, we_give):
    path = recorded("# A comment.\nSELECT c FROM t", spark_gives)
    assert check_file(spark_gives, path, "kernels") == []
    [report] = check_file(we_give, path, "kernels")
    assert report.startswith(f"{path}:2: ")


@pytest.mark.parametrize(
    ("sql", "order_counts"),
    [
        ("SELECT c FROM t order\nby c", True),
        ("SELECT c FROM (SELECT c FROM t ORDER BY abs(c))", False),
        ("SELECT 'ORDER BY' FROM t -- ORDER BY c", False),
        ("query rowsort\nSELECT c FROM t ORDER BY ties", False),
    ],
)
def test_order_counts_under_an_outermost_order_by(recorded, sql, order_counts):
    path = recorded(sql, column(INT, 1, 2))
    assert bool(check_file(column(INT, 2, 1), path, "kernels")) == order_counts


@pytest.mark.parametrize(("header", "fails"), [("query", False), ("query exact", True)])
def test_the_last_bit_of_a_float_counts_only_if_asked(recorded, header, fails):
    path = recorded(f"{header}\nSELECT c FROM t", column(DOUBLE, 10.0, 5.0))
    assert bool(check_file(column(DOUBLE, 5.0, 9.999999999999998), path, "kernels")) == fails


def test_a_gap_is_strict_and_holds_for_its_variants(recorded):
    right, wrong = column(INT, 1), column(INT, 2)
    path = recorded("gap compiled: rounds down\nSELECT c FROM t", right)
    assert check_file(wrong, path, "compiled") == check_file(right, path, "kernels") == []
    assert "remove its gap: rounds down" in check_file(right, path, "compiled")[0]
    assert check_file(wrong, path, "kernels")


def test_recording_again_keeps_what_the_author_wrote(recorded):
    text = "# Alone.\n\n# Above.\ngap: not yet\nquery error DATATYPE_MISMATCH\nSELECT 1,\n  2\n"
    assert recorded(text, raising("DATATYPE_MISMATCH.ONE")).read_text() == text


def test_semicolons_end_cases_and_set_is_a_statement(recorded):
    path = recorded("SET a=b;\n# Why;\nSELECT\n';';\nSELECT 2", column(STRING, "a;"))
    assert [(case.header, case.sql) for case in read_cases(path)] == [
        (["statement"], "SET a=b"),
        (["query", "rowsort"], "SELECT\n';'"),
        (["query", "rowsort"], "SELECT 2"),
    ]


def test_only_new_keeps_recorded_results(recorded):
    path = recorded("SELECT 1", column(INT, 1))
    path.write_text(path.read_text() + "\nSELECT 2\n")
    assert "no result yet" in check_file(column(INT, 1), path, "kernels")[0]
    assert record(column(INT, 2), path, only_new=True) == []
    assert [case.result[1] for case in read_cases(path)] == ["1", "2"]


@pytest.mark.parametrize("text", ["gap:\nSELECT 1", "query sorted\nSELECT 1", "statement"])
def test_a_malformed_case_names_its_line(recorded, text):
    with pytest.raises(ValueError, match=r"cases\.test:3: "):
        recorded(f"SELECT 1\n\n{text}", column(INT, 1))
