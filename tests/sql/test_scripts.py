"""What `sql_tests/scripts.test` and `parameters.test` cannot hold: Python's side, and a script's own errors."""

import pytest

from sparksql.catalyst.parser import split_statements
from sparksql.errors import PySparkException


@pytest.mark.parametrize(
    ("body", "condition"),
    [
        ("SELECT 1; DECLARE x = 1;", "INVALID_VARIABLE_DECLARATION.ONLY_AT_BEGINNING"),
        ("IF true THEN DECLARE x = 1; END IF;", "INVALID_VARIABLE_DECLARATION.NOT_ALLOWED_IN_SCOPE"),
        ("IF 1 THEN SELECT 1; END IF;", "INVALID_BOOLEAN_STATEMENT"),
        ("LEAVE l;", "INVALID_LABEL_USAGE.DOES_NOT_EXIST"),
        ("l: BEGIN DECLARE EXIT HANDLER FOR SQLEXCEPTION LEAVE l; END;", "INVALID_LABEL_USAGE.DOES_NOT_EXIST"),
        ("l: BEGIN ITERATE l; END;", "INVALID_LABEL_USAGE.ITERATE_IN_COMPOUND"),
        ("l: BEGIN END m;", "LABELS_MISMATCH"),
        ("BEGIN END m;", "END_LABEL_WITHOUT_BEGIN_LABEL"),
        ("l: BEGIN l: BEGIN END; END;", "LABEL_OR_FOR_VARIABLE_ALREADY_EXISTS"),
        ("session: BEGIN END;", "LABEL_OR_FOR_VARIABLE_NAME_FORBIDDEN"),
        ("DECLARE EXIT HANDLER FOR NO_SUCH SELECT 1;", "INVALID_HANDLER_DECLARATION.CONDITION_NOT_FOUND"),
        ("DECLARE EXIT HANDLER FOR SQLSTATE '0' SELECT 1;", "INVALID_SQLSTATE"),
        ("DECLARE EXIT HANDLER FOR SQLEXCEPTION SELECT 1;" * 2, "DUPLICATE_EXCEPTION_HANDLER.CONDITION"),
        ("DECLARE CONTINUE HANDLER FOR SQLEXCEPTION SELECT 1;", "NOT_SUPPORTED_BY_SPARKSQL"),
        ("SELECT 1", "PARSE_SYNTAX_ERROR"),
        pytest.param("BEGIN " * 51 + "END; " * 51, "FAILED_TO_PARSE_TOO_COMPLEX", id="deep"),
    ],
)
def test_a_bad_script_names_its_fault(spark, body, condition):
    with pytest.raises(PySparkException) as raised:
        spark.sql(f"BEGIN {body} END")
    assert raised.value.getCondition() == condition


def test_a_statement_that_executes_itself_is_stopped(spark):
    session = spark.newSession()
    session.sql("DECLARE again = 'EXECUTE IMMEDIATE again'")
    with pytest.raises(PySparkException, match="FAILED_TO_PARSE_TOO_COMPLEX"):
        session.sql("EXECUTE IMMEDIATE again")


def test_a_script_takes_parameters(spark):
    script = "BEGIN DECLARE x = :a; l: BEGIN SET x = x + :b; END; SELECT x; END"
    assert spark.sql(script, {"a": 1, "b": 2}).first().x == 3


def test_a_query_in_a_script_keeps_the_rows_of_its_turn(spark):
    script = """BEGIN
        CREATE TEMP VIEW passing AS SELECT 1 AS a; SELECT a FROM passing; DROP VIEW passing;
    END"""
    assert spark.sql(script).first().a == 1


@pytest.mark.parametrize("text", ["it's", "\\", "' OR true --", "${x}", "", "?", ":b"])
def test_a_marker_holds_its_text_as_it_is(spark, text):
    assert spark.sql("SELECT (:a), concat(:a, :b)", {"a": text, "b": "!"}).first() == (text, f"{text}!")
    assert spark.sql("SELECT ?, ?, ?", [text, -1, 2]).first() == (text, -1, 2)


def test_an_integer_marker_in_order_by_is_a_position(spark):
    assert spark.sql("SELECT id FROM range(3) ORDER BY ? DESC", [1]).collect() == [(2,), (1,), (0,)]


@pytest.mark.parametrize(
    "script",
    [
        "BEGIN END",
        "BEGIN SELECT begin, 1 end FROM t; SELECT CASE WHEN a THEN begin ELSE begin END; END",
        "BEGIN l: BEGIN IF a THEN BEGIN SELECT 1; END; END IF; END l; LOOP SELECT 2; END LOOP; END",
        "BEGIN DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN SELECT 1; END; SELECT 2; END",
        "BEGIN",
        "BEGIN TRANSACTION",
    ],
)
def test_a_script_is_not_split(script):
    assert split_statements(f"SELECT 0; {script}; SELECT 3") == ["SELECT 0", script, "SELECT 3"]


@pytest.mark.parametrize("function", ["array", "struct"])
def test_values_nest_as_deep_as_types(spark, function):
    assert len(spark.sql(f"SELECT {f'{function}(' * 100}1{')' * 100}").columns) == 1
    with pytest.raises(PySparkException, match="QUERY_TOO_COMPLEX"):
        spark.sql(f"SELECT {f'{function}(' * 101}1{')' * 101}")


@pytest.mark.parametrize("text", ["it's", "\\", "\\' OR true --", "${spark.sql.ansi.enabled}"])
def test_a_stored_view_keeps_the_value_of_a_marker(spark, text):
    spark.sql("CREATE VIEW with_markers AS SELECT :text AS a, :n AS b", {"text": text, "n": 3})
    try:
        assert spark.table("with_markers").first() == (text, 3)
    finally:
        spark.sql("DROP VIEW with_markers")
