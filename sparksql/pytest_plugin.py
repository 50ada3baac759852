"""`pytest --sparksql` runs a PySpark test suite on sparksql. Without the flag, tests run as if this were absent."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder

import pytest

from sparksql.alias import alias_pyspark
from sparksql.version import SPARK_VERSION, __version__


class _PlainImporter:
    """pytest would rewrite the asserts in all of a package that brings a plugin, which makes importing ours slow."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, path) if name.startswith("sparksql.") else None


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--sparksql", action="store_true", help="make `import pyspark` give sparksql")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Runs before any `conftest.py`, which may import pyspark. Fixtures that are registered later win."""
    sys.meta_path.insert(0, importer := _PlainImporter())
    early_config.add_cleanup(lambda: sys.meta_path.remove(importer))
    if not early_config.known_args_namespace.sparksql:
        return
    from sparksql.errors import PySparkException

    try:
        alias_pyspark()
    except PySparkException:
        advice = "a plugin has imported PySpark itself already. Turn that plugin off with `-p no:NAME`"
        raise pytest.UsageError(f"--sparksql comes too late: {advice}.") from None
    plugins = early_config.pluginmanager
    plugins.register(_Header())
    if not any(hasattr(plugin, "spark") for plugin in plugins.get_plugins()):
        plugins.import_plugin("sparksql.moving.fixtures")


class _Header:
    def pytest_report_header(self) -> str:
        return f"pyspark: sparksql {__version__}, following Spark {SPARK_VERSION}"
