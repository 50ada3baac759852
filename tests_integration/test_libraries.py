"""Libraries that were written for PySpark give on sparksql what they give on Spark."""

import json
import os
import subprocess
import sys
from pathlib import Path


def test_libraries(check, request, tmp_path):
    runner = [] if request.config.getoption("--record") else ["-m", "sparksql", "submit"]
    command = [sys.executable, *runner, Path(__file__).with_name("library_tour.py")]
    environment = os.environ | {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    check(json.loads(subprocess.check_output(command, cwd=tmp_path, env=environment)))
