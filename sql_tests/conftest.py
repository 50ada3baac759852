"""Makes each `.test` file a pytest test for each variant."""

import tempfile

import pytest

from sql_tests.runner import VARIANTS, check_file
from tests.conftest import pytest_configure as pytest_configure  # for runs of this folder alone
from tests.conftest import use_warehouse


def pytest_collect_file(file_path, parent):
    return SqlFile.from_parent(parent, path=file_path) if file_path.suffix == ".test" else None


class SqlFile(pytest.File):
    def collect(self):
        return [SqlRun.from_parent(self, name=variant) for variant in VARIANTS]


class SqlRun(pytest.Item):
    def runtest(self):
        from sparksql.sql import SparkSession

        spark = SparkSession.builder.getOrCreate()
        with tempfile.TemporaryDirectory() as warehouse:
            use_warehouse(spark, warehouse)
            reports = check_file(spark, self.path, self.name)
        if reports:
            pytest.fail("\n\n".join([f"{len(reports)} of the cases failed", *reports]), pytrace=False)

    def reportinfo(self):
        return self.path, None, f"{self.path.name}::{self.name}"
