from decimal import Decimal

import pytest

from benchmarks.answers import Answer, difference

SQL = "select name, total from (select * from t order by name) order by\n total desc\nlimit 3"
COLUMNS = [("name", "string"), ("total", "decimal(10,4)")]
A, B, C = ("a", Decimal("2.0001")), ("b", Decimal("2.0001")), (None, Decimal("1.0000"))
SPARK = Answer([A, B, C], COLUMNS)


@pytest.mark.parametrize(
    ("answer", "right_for_us", "right_for_a_peer"),
    [
        (SPARK, True, True),
        (Answer([B, A, C], COLUMNS), True, True),
        (Answer([A, C, B], COLUMNS), False, False),
        (Answer([A, A, C], COLUMNS), False, False),
        (Answer([A, B], COLUMNS), False, False),
        (Answer([A, B, (None, Decimal("1.0001"))], COLUMNS), False, True),
        (Answer([A, B, (None, Decimal("1.1"))], COLUMNS), False, False),
        (Answer([A, B, (None, 1.0)], COLUMNS), False, True),
        (Answer([A, B, (None, None)], COLUMNS), False, False),
        (Answer([A, B, C], [("name", "string"), ("total", "decimal(11,4)")]), False, True),
        (Answer([A[:1], B[:1], C[:1]], COLUMNS[:1]), False, False),
    ],
)
def test_what_counts_as_sparks_answer(answer, right_for_us, right_for_a_peer):
    assert (difference(answer, SPARK, SQL, exact=True) is None) == right_for_us
    assert (difference(answer, SPARK, SQL, exact=False) is None) == right_for_a_peer


def test_a_limit_may_keep_any_row_that_ties_with_its_last():
    other = Answer([A, B, ("z", C[1])], COLUMNS)
    assert difference(other, SPARK, SQL, exact=True) is None
    assert difference(other, SPARK, SQL.replace("limit 3", "limit 4"), exact=True) is not None


def test_order_does_not_count_without_a_closing_order_by():
    assert difference(Answer([C, B, A], COLUMNS), SPARK, "select * from (select * from t order by 1)", True) is None


def test_ties_cannot_be_seen_under_a_key_that_is_no_column():
    assert "another order" in difference(Answer([B, A, C], COLUMNS), SPARK, "select * from t order by f(x)", True)
