import json
import os
import sys
from pathlib import Path

import pytest

from benchmarks import servers
from tests.server.protocol_tour import read_answers


def pytest_addoption(parser):
    parser.addoption("--record", action="store_true", help="ask Spark's Thrift server, and keep what it answers")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--record"):
        items[:] = [item for item in items if "check" in item.fixturenames]


@pytest.fixture(scope="session")
def spark_home():
    return Path(os.environ.get("SPARK_HOME") or servers.spark_home(sys.executable))


@pytest.fixture(scope="session")
def server(request, spark_home):
    with servers.spark_server(spark_home) if request.config.getoption("--record") else servers.sparksql_server() as up:
        yield up


@pytest.fixture
def check(request):
    """Compares what a client saw with what it saw of Spark's server."""

    def compare(seen, path=None):
        name = request.node.name.removeprefix("test_").replace("[", "_").removesuffix("]")
        path = path or Path(__file__).parent / "expected" / f"{name}.json"
        if request.config.getoption("--record"):
            path.write_text(json.dumps(seen, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
        assert seen == read_answers(path)

    return compare
