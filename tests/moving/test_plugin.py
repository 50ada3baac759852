import os
import subprocess
import sys
import textwrap

import pytest


@pytest.fixture
def run_pytest(tmp_path):
    def run(files, *options):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(textwrap.dedent(text))
        command = [sys.executable, "-m", "pytest", "-p", "sparksql.pytest_plugin", *options]
        environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        return done.stdout + done.stderr

    return run


def test_a_suite_gets_the_alias_and_a_fixture_that_its_own_overrides(run_pytest, tmp_path):
    files = {
        "conftest.py": "from pyspark.sql import SparkSession",
        "test_ours.py": """
            import pyspark, sparksql
            def test_table(spark):
                spark.range(3).write.saveAsTable("numbers")
                assert spark.table("numbers").count() == 3
            def test_modules():
                import pyspark.core.rdd, pyspark.version, sparksql.core.rdd
                from pyspark.serializers import CloudPickleSerializer
                from pyspark.util import VersionUtils
                assert VersionUtils.majorMinorVersion(pyspark.__version__) == (4, 3)
                assert pyspark.version.__version__ == pyspark.__version__ != sparksql.__version__
                assert pyspark.core.rdd.RDD is pyspark.RDD and sparksql.core.rdd.__name__ == "sparksql.core.rdd"
                assert pyspark.sql.UDFRegistration is pyspark.sql.udf.UDFRegistration
                assert pyspark.conf.SparkConf is sparksql.SparkConf
                assert CloudPickleSerializer().loads(CloudPickleSerializer().dumps(lambda: 1))() == 1
            def test_stars():
                names = {}
                exec("from pyspark import *; from pyspark.sql import *", names)
                assert {"SparkContext", "Window"} <= names.keys() and not {"connect", "types"} & names.keys()
        """,
        "own/conftest.py": "import pytest\n@pytest.fixture\ndef spark(): return 'own'",
        "own/test_own.py": "def test_own(spark): assert spark == 'own'",
    }
    output = run_pytest(files, "--sparksql", "-Werror", f"--basetemp={tmp_path / '.tmp'}")
    assert "4 passed" in output, output
    assert not (tmp_path / "spark-warehouse").exists()


def test_without_the_flag_nothing_changes(run_pytest):
    code = """
        import sys, pytest, sparksql.alias
        def test_untouched(request):
            assert not sparksql.alias.is_aliased() and not {"pyarrow", "sparksql.sql"} & sys.modules.keys()
            pytest.register_assert_rewrite("sparksql")  # as pytest does for an installed wheel
            from sparksql import lazy
            assert "@pytest_ar" not in vars(lazy)
            with pytest.raises(pytest.FixtureLookupError):
                request.getfixturevalue("spark")
    """
    assert "1 passed" in run_pytest({"test_plain.py": code})


def test_a_plugin_that_imported_pyspark_is_a_usage_error(run_pytest):
    assert "comes too late" in run_pytest({"pyspark.py": ""}, "-p", "pyspark", "--sparksql")
