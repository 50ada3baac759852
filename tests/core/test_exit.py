import subprocess
import sys

PROGRAM = """
import threading, time
from sparksql.core.rdd import SourceRDD
from sparksql.core.runtime import Runtime
from sparksql.settings import Settings

started = threading.Event()

class Data:
    def __del__(self):
        time.sleep(0.3)
        print("freed", flush=True)

def read(split, task):
    if split:
        started.wait()
        raise ValueError("one task fails")
    data = Data()
    started.set()
    while True:
        task.check_killed()
        time.sleep(0.01)

Runtime(Settings({"spark.master": "local[2]"})).run_job(SourceRDD("two", [0, 1], read), lambda items, _: list(items))
"""


def test_a_program_does_not_end_while_a_task_thread_frees_its_data():
    result = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True, timeout=60, check=False)

    assert (result.returncode, result.stdout) == (1, "freed\n")
    assert "one task fails" in result.stderr
