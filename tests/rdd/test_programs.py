"""Whole programs, each in a process of its own."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
COMMAND = [sys.executable, "-m", "sparksql"]


def run(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=120, **options)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("word_count", " word\n"),
        ("log_mining", "errors: 12000\ntimeouts: 6000\n"),
        ("inverted_index", "postings: inverted_index.py\n"),
        ("logistic_regression", "weights: [2.0, -1.0, 0.5]\n"),
        ("page_rank", "0.150 about\n"),
    ],
)
def test_the_examples(name, expected):
    assert expected in run("submit", "--master", "local[2]", EXAMPLES / f"{name}.py").stdout


def test_submit_passes_settings_modules_and_arguments(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / "tools.py").write_text(
        "from pyspark import TaskContext\ndef where(_): return TaskContext.get().partitionId()"
    )
    (tmp_path / "defaults").write_bytes(b"\xef\xbb\xbf# ours\r\nspark.master local\r\nmy.a = 1\r\nmy.b: 1\r\n")
    (tmp_path / "job.py").write_text("""
import sys, tools
from pyspark import SparkConf, SparkContext
from pyspark.sql import SparkSession
sc = SparkContext(conf=SparkConf().set("my.c", "3"))
spark = SparkSession(sc)
assert SparkSession.builder.getOrCreate().sparkContext is sc
print(sys.argv[1:], [spark.conf.get("my." + key) for key in "abc"], sc.range(2).map(tools.where).collect(), flush=True)
sc.parallelize(["from a worker"], 1).foreach(print)
sc.range(1).map(lambda n: 1 / n).count()
""")
    options = "--master local[2] --properties-file defaults --conf my.b=2 --py-files lib/tools.py job.py --conf x"
    result = run("submit", *options.split(), cwd=tmp_path)
    assert (result.returncode, result.stdout) == (1, "['--conf', 'x'] ['1', '2', '3'] [0, 1]\nfrom a worker\n")
    assert result.stderr.count("sc.range(1).map(lambda n: 1 / n).count()") == 2


def test_the_shell_has_a_session_and_a_context():
    program = (
        "class Box:\n    size = 2\nprint(sc.range(3).map(lambda n: n * Box.size).sum(), spark.version == sc.version)"
    )
    assert run("shell", "--master", "local", input=program).stdout == "6 True\n"


def is_running(process_id):
    status = subprocess.run(["ps", "-o", "stat=", "-p", str(process_id)], capture_output=True, text=True).stdout
    return bool(status.strip()) and "Z" not in status


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_nothing_outlives_the_driver(tmp_path, how):
    """The tasks hold the interpreter's lock and never look up."""
    (tmp_path / "job.py").write_text("""
import itertools, os
from pyspark import SparkContext
def stuck(_):
    os.write(1, b"%d\\n" % os.getpid())
    return max(itertools.repeat(0))
SparkContext("local[2]").range(2).repartition(2).glom().map(stuck).saveAsTextFile("out")
""")
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(
        [*COMMAND, "submit", "job.py"], cwd=tmp_path, env=environment, stdout=subprocess.PIPE
    ) as driver:
        workers = [int(driver.stdout.readline()) for _ in range(2)]
        [scratch] = tmp_path.glob("sparksql-*")
        assert scratch.stat().st_mode & 0o777 == 0o700
        driver.send_signal(how)
    deadline = time.monotonic() + 60
    while any(map(is_running, workers)) or os.listdir(tmp_path) != ["job.py"]:
        assert time.monotonic() < deadline
        time.sleep(0.02)
