"""Faults at seeded moments. `CLUSTER_SEEDS="1 2 3"` runs others, and `-s` shows how long each took to get over."""

import os
import random
import time

import pyarrow.parquet as pq
import pytest

from benchmarks import hosts
from sparksql.core.events import TaskEnded, TaskStarted
from sparksql.sql import SparkSession

SEEDS = os.environ.get("CLUSTER_SEEDS", "0").split()
ROWS, KEYS, PARTS = 240_000, 60_000, 12
SETTINGS = {"spark.sql.shuffle.partitions": PARTS, "spark.sql.autoBroadcastJoinThreshold": -1}


@pytest.fixture(scope="module")
def machines():
    with hosts.running(3) as running:
        yield running


@pytest.fixture
def spark(machines, tmp_path):
    builder = SparkSession.builder.master(hosts.MASTER).config(map=SETTINGS)
    with builder.config("spark.sql.warehouse.dir", str(tmp_path / "tables")).getOrCreate() as session:
        while session.sparkContext.defaultParallelism < 3:
            time.sleep(0.05)
        yield session


class Saboteur:
    """Strikes the host of a task of a later stage as that starts, when the host holds some of the stage's input."""

    def __init__(self, spark, machines, fault, seed):
        self.machines, self.fault, self.to_spare = machines, fault, random.Random(f"{fault}{seed}").randrange(1, 8)
        self.first_stage, self.holders, self.victim, self.failures = None, set(), None, 0
        spark._application.runtime.add_listener(self.hear)

    def hear(self, event):
        if isinstance(event, TaskEnded):
            self.first_stage = event.stage_id if self.first_stage is None else self.first_stage
            self.holders.add(event.place)
            self.failures += event.outcome == "failed"
        elif isinstance(event, TaskStarted) and self.first_stage not in (None, event.stage_id):
            victim = next((host for host in self.machines.all if f"@{host.address}:" in event.place), None)
            if victim and event.place in self.holders and self.victim is None:
                self.to_spare -= 1
                if not self.to_spare:
                    self.victim, self.struck = victim, time.monotonic()
                    others = [host for host in self.machines.all if host.process.poll() is None]
                    for host in others if self.fault == "isolate" else [victim]:
                        getattr(host, self.fault)()

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        assert self.victim is not None
        print(f"{self.fault}: the job ended {time.monotonic() - self.struck:.1f} s after the fault")
        if self.fault == "kill":
            self.machines.all.remove(self.victim)
            self.machines.add()
        for host in self.machines.all:
            host.mend()
        assert self.failures


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("fault", ["kill", "freeze", "cut", "isolate"])
def test_a_fault_during_a_shuffle(spark, machines, fault, seed):
    dealt = spark.range(0, ROWS, 1, PARTS).repartition(PARTS).selectExpr(f"id % {KEYS} AS key", "id")
    with Saboteur(spark, machines, fault, seed):
        found = dealt.groupBy("key").sum("id").orderBy("key").toArrow()
    assert found.column(0).to_pylist() == list(range(KEYS))
    assert found.column(1).to_pylist() == [sum(range(key, ROWS, KEYS)) for key in range(KEYS)]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("fault", ["kill", "freeze", "cut"])
def test_a_fault_during_a_write(spark, machines, fault, seed, tmp_path):
    with Saboteur(spark, machines, fault, seed):
        spark.range(0, ROWS, 1, PARTS).repartition(PARTS, "id").write.parquet(str(tmp_path / "out"))
    assert sorted(pq.read_table(tmp_path / "out").column(0).to_pylist()) == list(range(ROWS))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_kill_during_an_rdd_job_on_cached_rows(spark, machines, seed):
    seen = spark.sparkContext.accumulator(0)
    numbers = spark.sparkContext.parallelize(list(range(6000)), PARTS).map(lambda n: (seen.add(1), (n % 50, n))[1])
    with Saboteur(spark, machines, "kill", seed):
        found = numbers.cache().reduceByKey(lambda one, other: one + other, 2 * PARTS).collectAsMap()
    assert found == {key: sum(range(key, 6000, 50)) for key in range(50)}
    assert (numbers.count(), seen.value) == (6000, 6000)
