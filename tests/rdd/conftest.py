import pytest

from sparksql.core import events
from sparksql.core.runtime import Runtime
from sparksql.rdd.context import SparkContext
from sparksql.settings import Settings


@pytest.fixture
def sc(spark):
    return spark.sparkContext


@pytest.fixture
def start(tmp_path_factory):
    """Starts contexts with workers and settings of their own."""
    runtimes = []

    def start_context(master="local[2]", **settings):
        texts = {"spark.master": master, "spark.local.dir": str(tmp_path_factory.mktemp("local"))}
        runtimes.append(Runtime(Settings(texts | settings)))
        return SparkContext._of(runtimes[-1])

    yield start_context
    for runtime in runtimes:
        runtime.stop()


@pytest.fixture
def tasks_of():
    """Gives a list that fills with the context's ended tasks."""
    listening = []

    def listen(context):
        ended = []
        listening.append((context, lambda event: isinstance(event, events.TaskEnded) and ended.append(event)))
        context._runtime.add_listener(listening[-1][1])
        return ended

    yield listen
    for context, listener in listening:
        context._runtime.remove_listener(listener)
