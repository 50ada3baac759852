"""Makes each `.test` file a pytest test for each variant."""

import pytest

from sql_tests.runner import VARIANTS, check_file
from tests.conftest import pytest_configure as pytest_configure  # for runs of this folder alone


def pytest_collect_file(file_path, parent):
    return SqlFile.from_parent(parent, path=file_path) if file_path.suffix == ".test" else None


class SqlFile(pytest.File):
    def collect(self):
        return [SqlRun.from_parent(self, name=variant) for variant in VARIANTS]


class SqlRun(pytest.Item):
    def runtest(self):
        from sparksql.sql import SparkSession

        if reports := check_file(SparkSession.builder.getOrCreate(), self.path, self.name):
            pytest.fail("\n\n".join([f"{len(reports)} of the cases failed", *reports]), pytrace=False)

    def reportinfo(self):
        return self.path, None, f"{self.path.name}::{self.name}"
