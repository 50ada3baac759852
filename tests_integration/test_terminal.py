"""The shells, typed at through tmux."""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
import urllib.request

import pytest

from benchmarks import servers

ENDLESS = "SELECT max(id % 7) FROM range(1000000000000000);"
IDLE = r"^sparksql>\Z"


class Terminal:
    def __init__(self, folder):
        self.folder = folder

    def tmux(self, *arguments):
        command = ["tmux", "-u", "-f", os.devnull, "-S", os.path.join(self.folder, "tmux"), *arguments]
        return subprocess.run(command, check=True, capture_output=True, encoding="utf-8", timeout=60).stdout

    def open(self, *arguments):
        command = shlex.join(["env", "SPARKSQL_HISTORY=history", sys.executable, "-m", "sparksql", *arguments])
        script = f'trap : INT; {command}; echo "status $?"; read _'
        self.tmux("new-session", "-d", "-x", "80", "-y", "50", "-c", self.folder, "sh", "-c", script)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def type(self, text):
        self.press("-H", *text.encode().hex(" ").split())

    def run(self, text):
        """On an empty screen, so that earlier output is not taken for its answer."""
        self.wait_for(IDLE)
        self.press("C-l")
        self.wait_for(r"\Asparksql>\Z")
        self.type(f"{text}\r")

    def wait_for(self, pattern, *flags):
        deadline = time.monotonic() + 60
        while not (found := re.search(pattern, screen := self.tmux("capture-pane", "-p", *flags).rstrip(), re.M)):
            assert time.monotonic() < deadline, f"no {pattern} in:\n{screen}"
            time.sleep(0.05)
        return found


@pytest.fixture
def terminal():
    with tempfile.TemporaryDirectory() as folder:  # short, as a socket's path must be
        yield (terminal := Terminal(folder))
        terminal.tmux("kill-server")


@pytest.fixture(params=["in process", "on a server"])
def shell(request, terminal):
    if request.param == "in process":
        terminal.open("sql", "--conf", "spark.ui.port=0")
        yield terminal
    else:
        with servers.sparksql_server("--conf", "spark.ui.port=0") as server:
            terminal.open("sql", "--connect", server.url)
            yield terminal


def fetch(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=60) as response:
        return json.load(response)


def test_a_session(shell):
    shell.run("CREATE TEMP VIEW people AS\rSELECT id AS age, repeat('日本', 90) AS motto FROM range(1000000000000000);")
    shell.wait_for(r"(?s)^        > SELECT id.*^Done in [\d.]+ s\.")

    shell.run(".rows 2")
    shell.wait_for(r"\.rows 2\nsparksql>")
    shell.type("SELECT * FROM peo\t")
    shell.wait_for("FROM people")
    shell.wait_for(r"\x1b\[\d+mSELECT\x1b", "-e")
    shell.type(" WHERE mot\t")
    shell.wait_for("WHERE motto")
    shell.type(" > '';\r")
    shell.wait_for(r"^│ +1 │ (日本)+日? ?… │\n╰─+┴─+╯\nThe first 2 rows in [\d.]+ s\.")
    assert len(shell.wait_for("^╰.*")[0]) == 80

    shell.run("SELECT 1,\r  agee FROM people;")
    shell.wait_for(r"^== SQL \(line 2, position 3\) ==\n  agee FROM people;?\n  \^\^\^\^$")

    shell.run(ENDLESS)
    shell.wait_for(r"^(\[Stage \d+:>.*\]|Running for) [\d.]+ s$")
    shell.press("C-c")
    assert "Stage" not in shell.wait_for(r"(?s)\A.*^Cancelled\.")[0]

    shell.run("SELECT '\\u001b[2J' || count(*) AS n FROM range(7);")
    shell.wait_for(r"^│ ␛\[2J7 +│$")

    shell.run("EXPLAIN ANALYZE SELECT * FROM range(7) WHERE id > 4;")
    shell.wait_for(r"Filter \(2 rows, [\d.]+ ms\)")

    shell.wait_for(IDLE)
    shell.press("C-d")
    shell.wait_for("^status 0$")


def test_history_outlives_the_shell_but_for_secrets(terminal):
    terminal.open("sql", "--conf", "spark.ui.enabled=false")
    for line in ("SELECT 6 * 7;", "SET my.token=hunter2;"):
        terminal.run(line)
        terminal.wait_for("1 row in")
    terminal.tmux("rename-session", "first")
    terminal.open("sql", "--conf", "spark.ui.enabled=false")
    assert "Web UI" not in terminal.wait_for(r"(?s)\Asparksql \d.*^sparksql>\Z")[0]
    terminal.press("Up", "Enter")
    terminal.wait_for(r"│ +42 │")


def test_the_web_ui_starts_with_the_shell(terminal):
    terminal.open("sql", "--conf", "spark.ui.port=0")
    url = terminal.wait_for(r"^Web UI: (http://127\.0\.0\.1:\S+/)$")[1]
    terminal.run("SELECT 6 * 7;")
    terminal.wait_for("1 row in")
    assert [query["text"] for query in fetch(f"{url}api/queries")] == ["SELECT 6 * 7"]


def test_the_web_ui_starts_with_the_python_shell(terminal):
    terminal.open("shell", "--conf", "spark.ui.port=0")
    url = terminal.wait_for(r"^Web UI: (http://127\.0\.0\.1:\S+/)\n>>>")[1]
    terminal.type("kept = sc.range(10, numSlices=2).cache(); kept.sum()\r")
    terminal.wait_for("^45$")
    assert [cached["partitions_kept"] for cached in fetch(f"{url}api/storage")["cached"]] == [2]
    assert sum(each["succeeded"] for each in fetch(f"{url}api/workers") if each["name"] != "driver") == 2


def test_ctrl_c_ends_a_script(terminal):
    terminal.open("sql", "-e", ENDLESS)
    terminal.wait_for(r"^\[Stage")
    terminal.press("C-c")
    terminal.wait_for("status 130$")
