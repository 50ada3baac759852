"""How `show` writes binary values."""

import pytest


@pytest.mark.parametrize(("style", "row"), [("BASE64", "|Yf8|[AA]|"), ("BASIC", "|[97, -1]|[[0]]|")])
def test_show_follows_the_setting(spark, capsys, style, row):
    session = spark.newSession()
    session.conf.set("spark.sql.binaryOutputStyle", style)
    session.sql("SELECT X'61FF' AS a, array(X'00') AS b").show()
    assert row in capsys.readouterr().out
