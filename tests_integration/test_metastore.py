import subprocess
import sys
from pathlib import Path

from tests_integration.hive_servers import isolated


def test_a_real_metastore_shared_with_spark(spark_home, monkeypatch):
    """The checks run in a network of their own, since a metastore listens on every interface."""
    monkeypatch.setenv("SPARK_HOME", str(spark_home))
    monkeypatch.setenv("TZ", "UTC")
    checks = Path(__file__).with_name("metastore_checks.py")
    command = isolated([sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "--tb=short", checks])
    done = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout[-12000:] + done.stderr[-2000:]
