import contextlib
import tempfile

import pytest

from sparksql.core.runtime import Runtime
from sparksql.server.admission import Admission
from sparksql.server.listener import Server
from sparksql.settings import Settings
from sparksql.sql import SparkSession
from sparksql.sql.application import Application
from tests.server.hive_client import HiveClient


class Served:
    """A server on loopback, with a runtime of its own."""

    def __init__(self, stack, conf=None, host="127.0.0.1", **admission):
        settings = {"spark.master": "local[2]", "sparksql.scheduler.spareSlots": "16"} | (conf or {})
        settings["spark.sql.warehouse.dir"] = stack.enter_context(tempfile.TemporaryDirectory())
        self._stack = stack
        self.runtime = Runtime(Settings(settings))
        self.spark = stack.enter_context(SparkSession(Application(self.runtime, self.runtime.settings)))
        self.server = stack.enter_context(Server(self.spark, host, 0, Admission(**admission)).start())
        self.port, self.url = self.server.port, self.server.url

    def client(self, **options):
        return self._stack.enter_context(contextlib.closing(HiveClient(self.port, host=self.server.host, **options)))

    @property
    def jobs(self):
        return len(self.runtime._scheduler.active_jobs)


@pytest.fixture
def serve():
    with contextlib.ExitStack() as stack:
        yield lambda conf=None, **options: Served(stack, conf, **options)
