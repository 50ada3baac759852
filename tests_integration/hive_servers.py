"""Starts a real Hive Metastore. It listens on every interface, so it runs only where there is none but loopback."""

import contextlib
import os
import socket
import subprocess
from pathlib import Path

import pytest

from benchmarks import servers
from tests_integration.store_servers import HOST, _free_ports, _running

QUICK_JVM = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Duser.timezone=UTC"]


def isolated(command):
    """The command in network and process namespaces of its own. Nothing that it starts outlives it."""
    unshare = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    unshare += ["--map-root-user"] * (os.geteuid() != 0)
    return [*unshare, "bash", "-c", 'ip link set lo up && "$@"', "bash", *command]


@contextlib.contextmanager
def metastore(folder, spark_home):
    """Gives the URI. Its warehouse is `folder / "warehouse"`."""
    links = subprocess.check_output(["ip", "-brief", "link", "show", "up"], text=True).splitlines()
    assert [link.split()[0] for link in links] == ["lo"], "run this through `isolated`"
    (port,) = _free_ports(1)
    settings = {
        "javax.jdo.option.ConnectionURL": "jdbc:derby:memory:db;create=true",
        "datanucleus.schema.autoCreateAll": "true",
        "datanucleus.connectionPoolingType": "HikariCP",
        "hive.metastore.schema.verification": "false",
        "hive.metastore.warehouse.dir": f"file://{folder}/warehouse",
        "hive.metastore.server.min.threads": 4,
        "hive.async.log.enabled": "false",
    }
    entries = "".join(f"<property><name>{k}</name><value>{v}</value></property>" for k, v in settings.items())
    (folder / "conf").mkdir()
    (folder / "conf/hive-site.xml").write_text(f"<configuration>{entries}</configuration>")
    command = ["java", *QUICK_JVM, "-cp", f"conf:{spark_home}/jars/*", Path(__file__).with_name("Metastore.java")]
    with _running([[*command, "-p", str(port)]], folder, lambda: socket.create_connection((HOST, port)).close()):
        yield f"thrift://{HOST}:{port}"


@contextlib.contextmanager
def real_spark(folder, spark_home, uri, warehouse):
    """A session of PySpark's on that metastore. It connects when a statement first needs the catalog."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.syspath_prepend(spark_home.parent)
        for key, value in servers.spark_environment(spark_home).items():
            patch.setenv(key, value)
        from pyspark.sql import SparkSession

        settings = {
            "spark.driver.host": HOST,
            "spark.driver.extraJavaOptions": " ".join(QUICK_JVM),
            "spark.hadoop.hive.metastore.uris": uri,
            "spark.sql.warehouse.dir": str(warehouse),
            "spark.sql.session.timeZone": "UTC",
            "spark.sql.shuffle.partitions": "1",
            "spark.sql.adaptive.enabled": "false",
            "spark.sql.codegen.wholeStage": "false",
            "spark.ui.enabled": "false",
            "hive.exec.dynamic.partition.mode": "nonstrict",
        }
        with SparkSession.builder.master("local[1]").config(map=settings).enableHiveSupport().getOrCreate() as spark:
            yield spark
