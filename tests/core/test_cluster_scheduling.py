"""The scheduler with hosts that come and go, played by an executor that runs nothing."""

import itertools
from collections import Counter
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparksql.core.codecs import ARROW
from sparksql.core.jobs import DRIVER, Job
from sparksql.core.masters import master_text, needs_cluster
from sparksql.core.policy import Policy
from sparksql.core.rdd import BaseRDD
from sparksql.core.remote import Written
from sparksql.core.scheduler import Scheduler
from sparksql.core.shuffle import ShuffleDependency, SinglePartitioner
from sparksql.core.task import FetchFailed, WorkerLost
from sparksql.errors import PySparkException


class Hosts:
    """A task's output is the set of the leaves' outputs that went into it. Unless `steady`, each of those is new."""

    def __init__(self, count, steady):
        self.slots, self.steady, self.hosts = {DRIVER: 2}, steady, []
        self.running, self.history, self.made = [], [], {}
        self.scheduler = Scheduler(self, Policy(max_failures=100))
        self.scheduler.cluster = self
        self.new_name = itertools.count().__next__
        for _ in range(count):
            self.join()

    def join(self):
        self.hosts.append(f"host{self.new_name()}")
        self.scheduler.host_joined(self, {self.hosts[-1]: 1}, {})

    def lose(self, host):
        self.hosts.remove(host)
        lost = [task for task in self.running if task.place == host]
        self.running = [task for task in self.running if task not in lost]
        self.scheduler.host_lost(host, dict.fromkeys(lost, WorkerLost("gone")))

    def launch(self, task):
        assert task.place == DRIVER or task.place in self.hosts
        self.running.append(task)
        self.history.append((task.stage.rdd.name, task.partition))

    def kill(self, *_):
        pass

    drop_shuffle = peers_in_driver = kill

    def submit(self, rdd, in_driver=False):
        job = Job(rdd, None, range(rdd.num_partitions))
        job.in_driver = in_driver
        self.scheduler.job_submitted(job)
        return job

    def end(self, task):
        self.running.remove(task)
        made = set() if task.inputs else {(task.stage.rdd.name, task.partition, 0 if self.steady else task.id)}
        for shuffle_id, table in task.inputs.items():
            for number, output in enumerate(table):
                if output is None or output[0] not in self.hosts:
                    return self.scheduler.task_failed(task, FetchFailed(shuffle_id, number))
                made |= self.made[output[1]]
        made = self.made[task.id] = frozenset(made)
        self.scheduler.task_succeeded(task, Written({}, hash(made)) if task.shuffle else made, Counter())

    def drain(self):
        while self.running:
            self.end(self.running[0])


def stage(name, partitions, *inputs):
    return BaseRDD(
        name, partitions, [each if isinstance(each, ShuffleDependency) else shuffle(each) for each in inputs]
    )


def shuffle(rdd):
    return ShuffleDependency(rdd, SinglePartitioner(), ARROW)


def after_losing_a_host_halfway(steady, in_driver=False):
    hosts = Hosts(2, steady)
    job = hosts.submit(stage("result", 4, stage("leaf", 2)), in_driver)
    while not job.results:
        hosts.end(hosts.running[0])
    hosts.lose("host1")
    hosts.drain()
    return job, Counter(hosts.history)


def test_only_what_was_lost_is_computed_again():
    job, runs = after_losing_a_host_halfway(steady=True)
    assert job.failure is None and len(job.results) == 4
    assert (runs["leaf", 0], runs["leaf", 1], runs["result", 0]) == (1, 2, 1)


def test_an_output_that_comes_back_different_undoes_its_readers():
    job, runs = after_losing_a_host_halfway(steady=False)
    assert job.failure is None and len(set(job.results.values())) == 1
    assert (runs["leaf", 0], runs["result", 0]) == (1, 2)


def test_what_an_action_in_the_driver_has_taken_is_not_given_to_it_again():
    job, runs = after_losing_a_host_halfway(steady=False, in_driver=True)
    assert job.finished.is_set() and job.failure.getCondition() == "CLUSTER_BLOCK_LOST"
    assert runs["result", 0] == 1


def test_the_outputs_of_a_finished_job_are_undone_too():
    hosts, shared = Hosts(2, steady=False), shuffle(stage("leaf", 2))
    middle = shuffle(stage("middle", 2, shared))
    hosts.submit(stage("first", 1, middle))
    hosts.drain()
    hosts.lose("host1")
    for rdd in (stage("second", 1, shared), stage("third", 1, middle)):
        job = hosts.submit(rdd)
        hosts.drain()
    assert len(job.results[0]) == 2


def test_a_job_waits_for_a_host():
    hosts = Hosts(0, steady=True)
    job = hosts.submit(stage("result", 2))
    assert not hosts.running
    hosts.join()
    hosts.drain()
    assert len(job.results) == 2


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.randoms(use_true_random=True), st.booleans())
def test_no_result_mixes_two_versions_of_an_output(random, steady):
    hosts, shared = Hosts(3, steady), shuffle(stage("leaf", 3))
    middle = shuffle(stage("middle", 3, shared, stage("other", 2)))
    jobs = [hosts.submit(stage("one", 4, stage("upper", 2, middle), shared)), hosts.submit(stage("two", 3, middle))]
    for _ in range(60):
        if random.random() < 0.12:
            hosts.lose(random.choice(hosts.hosts))
            hosts.join()
        elif hosts.running:
            hosts.end(random.choice(hosts.running))
    hosts.drain()
    for job in jobs:
        assert job.finished.is_set() and job.failure is None
        assert len(frozenset.union(*job.results.values())) == 5


@pytest.mark.parametrize("master", ["spark://host:7077", "yarn", "mesos://host:5050", "k8s://https://host"])
def test_sparks_managers_are_refused_with_the_dask_way(master):
    with pytest.raises(PySparkException, match=r"dask.*then use dask://HOST:8786"):
        needs_cluster(master)


def test_a_client_stands_for_its_cluster():
    class Client:
        scheduler = SimpleNamespace(address="tls://host:8786")

    assert master_text(Client()) == "dask://host:8786"
