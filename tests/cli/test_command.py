import os
import shlex
import subprocess
import sys

import pytest

ONE = "+---+\n|a  |\n+---+\n|1  |\n+---+\n"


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


def test_the_flags_of_spark_sql(run, tmp_path):
    (tmp_path / "first.sql").write_text("CREATE TEMP VIEW v AS SELECT ${hivevar:n} AS n")
    (tmp_path / "second.sql").write_text("CREATE TEMP VIEW w AS SELECT n - ${m} + nvl(n / 0, 0) AS a FROM v")
    flags = [
        "-S",
        "--database",
        "default",
        "--hivevar",
        "n=3",
        "-d",
        "m=2",
        "--hiveconf",
        "spark.sql.ansi.enabled=false",
    ]
    files = ["-i", tmp_path / "first.sql", "-i", tmp_path / "second.sql"]
    assert run("sql", *flags, *files, "-e", "SELECT int(a) AS a FROM w") == (0, ONE, "")
    status, output, message = run("sql", "--database", "no`pe", "-e", "SELECT 1")
    assert (status, output) == (1, "") and message.startswith("[SCHEMA_NOT_FOUND]")


def test_exit_ends_a_script_from_a_file_that_it_runs(run, tmp_path):
    (tmp_path / "my file.sql").write_text("SELECT 1 AS a; exit; SELECT 2")
    assert run("sql", "-e", f"source '{tmp_path}/my file.sql'; SELECT 3") == (0, ONE, "")


def test_an_error_names_the_file_that_holds_it(run, tmp_path):
    (tmp_path / "inner.sql").write_text("\n\nSELECT nope")
    (tmp_path / "outer.sql").write_text(f"source {tmp_path}/inner.sql;")
    status, _, message = run("sql", "-f", tmp_path / "outer.sql")
    assert status == 1 and message.endswith(f"^^^^\nThe statement starts on line 3 of {tmp_path}/inner.sql.\n")


def test_a_file_that_runs_itself_is_refused(run, tmp_path):
    (tmp_path / "loop.sql").write_text(f"source {tmp_path}/loop.sql;")
    status, _, message = run("sql", "-f", tmp_path / "loop.sql")
    assert status == 1 and "nested 32 deep" in message


def test_an_error_in_a_task_prints_no_header_and_no_control_codes(run):
    status, output, message = run("sql", "--format", "csv", "-e", "SELECT int('\x1b[2J' || id) FROM range(3)")
    assert (status, output) == (1, "")
    assert message.startswith("[CAST_INVALID_INPUT]") and "int('␛[2J" in message and "\x1b" not in message


def test_set_shows_a_secret_only_as_it_is_given(run):
    output = run("sql", "--format", "csv", "-e", "SET db.password=hunter2; SET db.password; SET; SET no.token")[1]
    assert output.count("hunter2") == 1 and output.count("db.password,*********(redacted)") == 2
    assert output.endswith("no.token,<undefined>\n")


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


def test_a_script_loads_no_terminal_library_and_no_web_server():
    program = """if True:
        import sys
        from sparksql.cli.main import main
        for format in ("table", "csv", "json"):
            main(["sql", "--format", format, "-e", "SELECT 1 AS a, array('b')"])
        sys.exit(str({"rich", "prompt_toolkit", "http.server", "pandas", "thrift"} & set(sys.modules)))"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=120).stderr == b"set()\n"


def test_an_endless_result_streams_until_its_reader_leaves():
    command = [
        sys.executable,
        "-m",
        "sparksql",
        "sql",
        "--format",
        "csv",
        "-e",
        "SELECT * FROM range(1000000000000000)",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert [process.stdout.readline() for _ in range(3)] == [b"id\n", b"0\n", b"1\n"]
        process.stdout.close()
        assert (process.wait(120), process.stderr.read()) == (141, b"")
