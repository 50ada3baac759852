"""`sparksql submit` on Debian's Slurm, on a cluster with TLS, and of the libraries' examples."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from distributed import LocalCluster

from benchmarks import hosts

EXAMPLES = Path(__file__).parents[2] / "examples"
ON_LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
SCRIPT = """
import json, os, sys
from pyspark.sql import SparkSession
import helper

spark = SparkSession.builder.getOrCreate()
jobs = spark.sparkContext.range(4, numSlices=4).map(lambda _: os.environ.get("SLURM_JOB_NAME")).distinct().collect()
total = spark.range(0, 1000, 1, 4).repartition(3).rdd.map(lambda row: helper.double(row.id)).sum()
print(json.dumps([total, jobs, os.getppid(), sys.argv[1:]]))
sys.exit(3)
"""
SLURM_SETTINGS = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
StateSaveLocation={folder}
SlurmdSpoolDir={folder}
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
NodeName={host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=8000
PartitionName=main Nodes=ALL Default=YES State=UP
"""


@pytest.fixture(scope="module", autouse=True)
def loopback():
    hosts.check_isolated()
    subprocess.run(["ip", "address", "add", "127.0.0.2/8", "dev", "lo"], check=True)  # Slurm's look-ups need it


@pytest.fixture
def submit(tmp_path):
    (tmp_path / "job.py").write_text(SCRIPT)
    (tmp_path / "library").mkdir()
    (tmp_path / "library" / "helper.py").write_text("def double(n): return 2 * n")

    def run(*options):
        command = [sys.executable, "-m", "sparksql", "submit", "--py-files", "library/helper.py", *options]
        return subprocess.run([*command, "job.py", "--day", "1"], cwd=tmp_path, capture_output=True, text=True)

    return run


@pytest.fixture
def slurm(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("slurm")
    (folder / "slurm.conf").write_text(SLURM_SETTINGS.format(host=socket.gethostname().split(".")[0], folder=folder))
    monkeypatch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
    monkeypatch.setenv("DASK_JOBQUEUE__SLURM__WORKER_EXTRA_ARGS", '["--host", "127.0.0.1"]')
    with open(folder / "log", "w") as log:
        daemons = [subprocess.Popen([name, "-D"], stdout=log, stderr=log) for name in ("slurmctld", "slurmd")]
    while "idle" not in subprocess.getoutput("sinfo"):
        assert all(daemon.poll() is None for daemon in daemons), (folder / "log").read_text()
        time.sleep(0.1)
    yield "--master", "slurm", "--conf", "spark.driver.host=127.0.0.1", "--executor-memory", "2g"
    for daemon in daemons:
        daemon.kill()
        daemon.wait()


def test_slurm_runs_the_workers(submit, slurm):
    refused = submit(*slurm, "--queue", "absent")
    assert refused.returncode == 1 and "invalid partition" in refused.stderr.lower(), refused.stderr
    done = submit(*slurm, "--num-executors", "2", "--name", "daily job")
    assert done.returncode == 3, done.stderr
    assert json.loads(done.stdout) == [999_000, ["daily_job"], os.getpid(), ["--day", "1"]]
    assert subprocess.getoutput("squeue --noheader --states PENDING,RUNNING") == ""


def test_the_driver_runs_beside_a_worker_over_tls(submit, tmp_path, monkeypatch):
    sizes = {"n_workers": 1, "threads_per_worker": 2, "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(security=True, **sizes, **ON_LOOPBACK) as cluster:
        for part, name in {"ca_file": "CA_FILE", "cert": "CLIENT__CERT", "key": "CLIENT__KEY"}.items():
            (tmp_path / part).write_text(cluster.security.get_tls_config_for_role("client")[part])
            monkeypatch.setenv(f"DASK_DISTRIBUTED__COMM__TLS__{name}", str(tmp_path / part))
        done = submit("--master", cluster.scheduler_address.replace("tls", "dask"), "--deploy-mode", "cluster")
        assert done.returncode == 3, done.stderr
        assert json.loads(done.stdout) == [999_000, [None], cluster.workers[0].pid, ["--day", "1"]]


@pytest.fixture(scope="module")
def two_workers():
    with LocalCluster(n_workers=2, threads_per_worker=1, scheduler_kwargs={"dashboard": False}, **ON_LOOPBACK) as up:
        yield up.scheduler_address.replace("tcp", "dask")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("churn", ["area under the ROC curve: 0.89"]),
        ("follows", ["16.97536", "16.08763", "14.99589", "232 pairs"]),
        (
            "streaming_windows",
            ["12:00:00|cart|    1", "12:00:00|home|    2", "12:01:00|home|    1", "12:02:00|cart|    1"],
        ),
    ],
)
def test_a_librarys_example_runs_on_a_cluster(two_workers, name, expected, tmp_path):
    command = [sys.executable, "-m", "sparksql", "submit", "--master", two_workers, EXAMPLES / f"{name}.py"]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert [part for part in expected if part in printed] == expected, printed
