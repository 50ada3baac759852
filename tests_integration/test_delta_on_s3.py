"""A Delta table on moto's S3."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from sparksql.sql import SparkSession
from tests_integration import store_servers


@pytest.fixture
def spark(tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("no_proxy", "*")
    with store_servers.moto(tmp_path, ["data"]) as endpoint:
        settings = {
            "endpoint": endpoint,
            "endpoint.region": "us-east-1",
            "access.key": "tester",
            "secret.key": "hunter2",
        }
        prefixed = {f"spark.hadoop.fs.s3a.{key}": text for key, text in settings.items()}
        assert SparkSession.getActiveSession() is None, "a running application would not be pinned to loopback"
        with SparkSession.builder.master("local[2]").config(map=prefixed).getOrCreate() as session:
            yield session


def test_writes_changes_and_versions(spark):
    path = "s3a://data/my table"

    def append(number):
        spark.sql(f"SELECT {number} id, 'a:b' p").write.save(path, "delta", "append", "p")

    append(0)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(append, (1, 2, 3)))
    spark.sql(f"UPDATE delta.`{path}` SET id = id * 10 WHERE id > 1")
    assert sorted(spark.read.load(path, "delta").collect()) == [(number, "a:b") for number in (0, 1, 20, 30)]
    assert spark.sql(f"SELECT * FROM delta.`{path}` VERSION AS OF 0").count() == 1
    spark.conf.set("spark.databricks.delta.retentionDurationCheck.enabled", "false")
    assert spark.sql(f"VACUUM delta.`{path}` RETAIN 0 HOURS DRY RUN").count() == 2
