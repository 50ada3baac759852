import pytest
from prompt_toolkit.application import create_app_session
from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.document import Document
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.output import DummyOutput

from sparksql.cli.backends import LocalBackend
from sparksql.cli.editing import SqlCompleter, SqlLexer
from sparksql.cli.history import PrivateHistory
from sparksql.cli.prompt import is_complete, run_prompt
from sparksql.cli.shell import Shell
from sparksql.cli.terminal import draw_error
from sparksql.errors import Origin


@pytest.fixture
def type_in(spark, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("SPARKSQL_HISTORY", str(tmp_path / "state" / "history"))

    def session(keys):
        with create_pipe_input() as keyboard, create_app_session(keyboard, DummyOutput()):
            keyboard.send_text(keys + "\x04")
            run_prompt(Shell(LocalBackend(spark), "csv", None, False))
        return capsys.readouterr()

    return session


def test_the_prompt_outlives_errors_and_ctrl_c(type_in):
    output, message = type_in("SELEC 1;\rSELECT 'half\r\x03\rSELECT length(';\r') -- ;\rAS a;\rexit\rSELECT 9;\r")
    assert output.split() == ["a", "2"] and "[PARSE_SYNTAX_ERROR]" in message


def test_directives(type_in):
    output, message = type_in(".format json\r.rows 1\r.rows many\rSELECT * FROM range(5)\x1b\r")
    assert output == '{"id":0}\n' and ".rows N" in message


def test_history_is_private_and_has_no_secrets(type_in, tmp_path):
    type_in("SET my.password=hunter2;\rSELECT\r1 AS password;\r")
    path = tmp_path / "state" / "history"
    assert path.read_text() == '"SELECT\\n1 AS password;"\n'
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)


def test_history_skips_damaged_lines_and_closes_an_open_file(tmp_path):
    (path := tmp_path / "history").write_bytes(b'"one"\n"tw\xff\n3\n')
    path.chmod(0o644)
    history = PrivateHistory(path, lambda _: False, pytest.fail)
    history.store_string("four")
    assert list(history.load_history_strings()) == ["four", "one"] and path.stat().st_mode & 0o777 == 0o600


def test_history_that_cannot_be_written_warns_once(tmp_path):
    warnings = []
    history = PrivateHistory(tmp_path, lambda _: False, warnings.append)
    history.append_string("one")
    history.append_string("two")
    assert len(warnings) == 1 and history.get_strings() == ["one", "two"]


@pytest.mark.parametrize(
    ("text", "complete"),
    [("", True), ("help", True), ("SELECT 1; -- x", True), ("SELECT ';", False), ("/* ;", False), ("a; b", False)],
)
def test_when_enter_runs_the_text(text, complete):
    assert is_complete(text) == complete


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("SELECT * FROM pe^", ["people", "pets"]),
        ("SELECT * FROM pets a, peo^", ["people"]),
        ("SELECT ^ FROM people", ["age", "`first name`"]),
        ("SELECT `fi^ FROM people", []),
        ("SELECT * FROM people WHERE `fi^", ["`first name`"]),
        ("SELECT b.^ FROM people a JOIN pets AS b", ["species"]),
        ("SELECT 1 FROM people; SELECT ^ FROM pets, missing; SELECT 1 FROM people", ["species"]),
        ("SELECT * FROM (SELECT * FROM pets) WHERE spe^", ["species"]),
        ("sele^", ["select"]),
        ("SELECT COALES^", ["coalesce("]),
        ("SELECT 'pe^", []),
        ("SET spark.sql.ansi.en^", ["spark.sql.ansi.enabled"]),
        ("SELECT * FROM parquet.`data/s^", ["sales"]),
    ],
)
def test_completion(spark, tmp_path, monkeypatch, text, expected):
    spark.sql("CREATE TEMP VIEW people AS SELECT 1 AS age, 2 AS `first name`")
    spark.sql("CREATE TEMP VIEW pets AS SELECT 1 AS species")
    (tmp_path / "data/sales").mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    document = Document(text.replace("^", ""), text.index("^"))
    found = SqlCompleter(LocalBackend(spark)).get_completions(document, CompleteEvent())
    assert [completion.text for completion in found] == expected


def test_highlighting_follows_strings_over_lines():
    line = SqlLexer().lex_document(Document("select abs(1), 'a\nfrom' x -- c"))
    styled = [(style[6:], text.strip()) for number in (0, 1) for style, text in line(number) if style and text.strip()]
    assert styled == [
        *[("keyword", "select"), ("function", "abs"), ("number", "1")],
        *[("string", "'a"), ("string", "from'"), ("comment", "-- c")],
    ]


def test_carets_stay_under_their_spot_on_a_narrow_terminal(monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "40")
    text = f"SELECT '{'日' * 50}', nope, '{'x' * 50}'"
    draw_error(f"[X] Wrong.\n{Origin(text, text.index('nope'), text.index('nope') + 4).excerpt()}")
    line, carets = capsys.readouterr().err.splitlines()[-2:]
    assert line.replace("日", "..").index("nope") == carets.index("^^^^") < 36
