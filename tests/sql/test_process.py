"""What only a fresh process shows."""

import os
import signal
import subprocess
import sys
import textwrap


def start(code, **environment):
    command = [sys.executable, "-c", textwrap.dedent(code)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | environment)


def output_of(code, **environment):
    with start(code, **environment) as child:
        output = child.communicate(timeout=120)[0]
    assert child.returncode == 0
    return output.splitlines()


def test_heavy_packages_load_only_on_need(tmp_path):
    code = """
        import os, sys
        import sparksql
        print({"numpy", "pyarrow", "sqlglot", "llvmlite"} & set(sys.modules))
        spark = sparksql.sql.SparkSession.builder.getOrCreate()
        spark.createDataFrame([(1, "a"), (2, "b")], ["n", "s"]).write.parquet(os.environ["FOLDER"])
        frame = spark.sql(f"SELECT s, sum(n) + 0.5 FROM parquet.`{os.environ['FOLDER']}` WHERE n > 1 GROUP BY s")
        print(tuple(frame.orderBy("s").first()))
        frame.show()
        print("pandas" in sys.modules)
    """
    lines = output_of(code, FOLDER=str(tmp_path / "data"))
    assert (lines[0], lines[1], lines[-1]) == ("set()", "('b', Decimal('2.5'))", "False")


def test_alias_gives_the_very_same_modules_and_a_session_has_a_life_cycle():
    code = """
        import sparksql
        sparksql.alias_pyspark()
        import pyspark.sql.functions as F
        from pyspark import Row, StorageLevel
        from pyspark.errors.exceptions.captured import AnalysisException
        from pyspark.sql import SparkSession, types
        assert SparkSession is sparksql.sql.SparkSession and types.Row is Row
        assert F.__name__ == F.__spec__.name == "sparksql.sql.functions"
        assert AnalysisException is sparksql.errors.AnalysisException
        try:
            import pyspark.java_gateway
        except ImportError as failure:
            print(failure)

        assert SparkSession.getActiveSession() is None
        with SparkSession.builder.appName("first").getOrCreate() as spark:
            assert SparkSession.builder.config("k", True).getOrCreate() is spark is SparkSession.active()
            print(spark.conf.get("k"), spark.conf.get("spark.sql.session.timeZone"))
        assert SparkSession.getActiveSession() is None
        print(SparkSession.builder.getOrCreate().range(3).count())
    """
    assert output_of(code, TZ="Asia/Tokyo") == [
        "sparksql has no counterpart of the module pyspark.java_gateway",
        "true Asia/Tokyo",
        "3",
    ]


def test_ctrl_c_stops_a_query_and_the_session_goes_on():
    code = """
        import signal, threading, time
        from sparksql.sql import SparkSession
        signal.signal(signal.SIGINT, signal.default_int_handler)
        spark = SparkSession.builder.master("local[2]").getOrCreate()

        def announce():
            while not spark._application.runtime._scheduler.active_jobs:
                time.sleep(0.01)
            print("running", flush=True)

        threading.Thread(target=announce, daemon=True).start()
        try:
            spark.range(10**15).selectExpr("max(id % 7)").collect()
        except KeyboardInterrupt:
            print("interrupted", spark.range(0, 10, 1, 4).count())
    """
    with start(code) as child:
        try:
            assert child.stdout.readline() == "running\n"
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=60)[0] == "interrupted 10\n"
        finally:
            child.kill()
