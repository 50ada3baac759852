import io
import signal
import subprocess
import sys

import sparksql
from sparksql.cli.main import main
from sparksql.server import passwords


def test_passwd_sets_and_removes_a_user(tmp_path, monkeypatch, capsys):
    users = str(tmp_path / "users")
    monkeypatch.setattr(sys, "stdin", io.StringIO(" open sesame\r\n"))
    assert main(["passwd", users, "ada"]) == 0
    assert passwords.is_right(users, "ada", b" open sesame")
    assert [main(["passwd", users, "ada", "--delete"]) for _ in range(2)] == [0, 1]
    assert "no user ada" in capsys.readouterr().err


def test_the_server_runs_its_script_serves_and_drains_on_sigterm(tmp_path):
    (tmp_path / "init.sql").write_text("SET answer=42;\r\nCREATE VIEW v AS SELECT id FROM range(400000);", "utf-8-sig")
    command = [sys.executable, "-m", "sparksql", "server", "--port", "0", "-i", "init.sql", "--conf", "spark.ui.port=0"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            with sparksql.connect(process.stdout.readline().removeprefix("Serving ")) as connection:
                cursor = connection.execute("SELECT ${answer} FROM v")
                process.send_signal(signal.SIGTERM)
                assert process.stderr.readline().startswith("Stopping")
                assert cursor.fetchall() == [(42,)] * 400_000
            assert process.wait(30) == 0
        finally:
            process.kill()
