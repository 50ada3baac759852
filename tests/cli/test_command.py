import os
import shlex
import subprocess
import sys

import pytest

from sparksql.cli import shell
from sparksql.cli.main import main
from sparksql.sql import SparkSession

ONE = "+---+\n|a  |\n+---+\n|1  |\n+---+\n"


@pytest.fixture
def run(spark, monkeypatch, capsys):
    """Runs the command in this process, and leaves the tests' runtime running."""
    monkeypatch.setattr("sparksql.cli.main._session", lambda _: spark)
    monkeypatch.setattr(SparkSession, "stop", lambda _: None)
    return lambda *arguments: (main(list(map(str, arguments))), *capsys.readouterr())


def test_statements_print_tables_and_commands_print_nothing(run):
    assert run("sql", "-e", "CREATE TEMP VIEW v AS SELECT 1 AS a, ';' AS b; SELECT a FROM v; -- done") == (0, ONE, "")


def test_a_plan_is_printed_as_lines(run):
    assert run("sql", "-e", "EXPLAIN SELECT 1")[1].startswith("== Physical Plan ==\n")


def test_a_file_from_windows(run, tmp_path):
    (tmp_path / "q.sql").write_bytes(b"\xef\xbb\xbf-- caf\xc3\xa9\r\nSELECT length('\r\n') AS a;\r\n")
    assert run("sql", "-f", tmp_path / "q.sql") == (0, ONE, "")


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "No such file"), (b"SELECT\n'\xe9'", "line 2 is not UTF-8"), ("SELECT 1".encode("utf-16-le"), "UTF-16")],
)
def test_a_file_that_cannot_be_read(run, tmp_path, content, cause):
    if content:
        (tmp_path / "q.sql").write_bytes(content)
    status, output, message = run("sql", "-f", tmp_path / "q.sql")
    assert (status, output) == (1, "")
    assert "q.sql" in message and cause in message


def test_a_script_stops_at_an_error_and_names_its_line(run):
    status, output, message = run("sql", "-e", "SELECT 1 AS a;\n\nSELECT nope;\nSELECT 2")
    assert (status, output) == (1, ONE)
    assert message.startswith("[UNRESOLVED_COLUMN") and "line 3, position 8" in message


def test_the_prompt_outlives_errors_and_ctrl_c(spark, monkeypatch, capsys):
    typed = iter(
        ["SELEC 1;", "SELECT 'half", KeyboardInterrupt, "", "SELECT length(';", "') - 1 -- ;", "AS a;", "exit"]
    )

    def keyboard(prompt):
        if (line := next(typed)) is KeyboardInterrupt:
            raise line
        return line

    monkeypatch.setattr("builtins.input", keyboard)
    shell.run_prompt(spark)
    output, message = capsys.readouterr()
    assert output.count("+\n|a  |") == output.count(ONE) == 1
    assert message.startswith("[PARSE_SYNTAX_ERROR") and message.endswith("Interrupted.\n")


def test_the_example_answers_its_own_query_and_overwrites_nothing(run, tmp_path):
    status, output, _ = run("example", tmp_path / "my shop")
    assert status == 0
    assert sorted(path.name for path in (tmp_path / "my shop/orders").glob("year=*")) == [
        f"year={year}" for year in (2022, 2023, 2024)
    ]
    table = run(*shlex.split(output.splitlines()[-1])[1:])[1]
    assert sum(int(line.split("|")[2]) for line in table.splitlines()[3:-1]) == 20_000
    assert run("example", tmp_path / "my shop")[0] == 1


def test_standard_input_and_settings_in_a_real_process():
    command = [sys.executable, "-m", "sparksql", "sql", "--master", "local", "--conf", "spark.sql.ansi.enabled=false"]
    done = subprocess.run(
        command, input=b"\xef\xbb\xbfSELECT int(nvl(1 / 0, 1)) AS a", capture_output=True, timeout=120
    )
    assert (done.returncode, done.stdout.decode(), done.stderr) == (0, ONE, b"")


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "sparksql", "sql", "-e", "SELECT 1"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, timeout=120)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")
