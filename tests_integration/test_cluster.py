"""Runs the files of cluster/, each in namespaces of its own. They wait far more than they work, so they run at once."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.hosts import ISOLATED

RUNS = {
    "features": ["features.py"],
    "deploying": ["deploying.py"],
    "frozen": ["faults.py", "-k", "freeze or (kill and write)"],
    "cut-off": ["faults.py", "-k", "cut or (kill and shuffle)"],
    "cut-apart": ["faults.py", "-k", "isolate or rdd"],
}
PATIENCE_SECONDS = 240  # less than Dask takes to notice a frozen worker

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="network namespaces need root")


@pytest.fixture(scope="module")
def started(request, tmp_path_factory):
    chosen = [item.callspec.params["name"] for item in request.session.items if item.module is request.module]
    with contextlib.ExitStack() as running:
        runs = {}
        for name in chosen:
            folder, (file, *options) = tmp_path_factory.mktemp("cluster"), RUNS[name]
            command = [*ISOLATED, sys.executable, "-m", "pytest", Path(__file__).parent / "cluster" / file, *options]
            command += ["-p", "no:cacheprovider", "--noconftest", "--basetemp", folder / "tests"]
            with open(folder / "log", "w") as log:
                runs[name] = running.enter_context(subprocess.Popen(command, stdout=log, stderr=log)), folder / "log"
            running.callback(runs[name][0].kill)
        yield runs


@pytest.mark.parametrize("name", RUNS)
def test_on_a_cluster(started, name):
    process, log = started[name]
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(PATIENCE_SECONDS)
    assert process.returncode == 0, log.read_text()
