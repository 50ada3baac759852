"""Conditions of the RDD API and of worker processes."""

from sparksql.errors import exceptions as e
from sparksql.errors.catalog import Condition

CONDITIONS = {
    "PYTHON_EXCEPTION": Condition(
        e.PythonException, "38000", "Partition {partition} of stage {stage} failed.\n{traceback}\n"
    ),
    "WORKER_LOST": Condition(
        e.SparkException,
        "58000",
        "The worker that ran partition {partition} of stage {stage} {ending}. "
        "It may have run out of memory, or the code that it ran may have crashed.",
    ),
    "LOCAL_DIR_NOT_USABLE": Condition(
        e.SparkException, "58030", "Cannot make a folder in {path}: {cause}. Set spark.local.dir to another place."
    ),
    "CANNOT_PICKLE": Condition(e.PySparkPicklingError, None, "Cannot send {what} to the workers: {cause}"),
    "STOP_ITERATION_OCCURRED": Condition(
        e.PySparkRuntimeError, None, "A function given to map, filter or their kin raised StopIteration."
    ),
    "CONTEXT_ONLY_VALID_ON_DRIVER": Condition(
        e.PySparkRuntimeError, None, "A SparkContext works only in the driver, not in a function that tasks run."
    ),
    "RDD_TRANSFORM_ONLY_VALID_ON_DRIVER": Condition(
        e.PySparkRuntimeError,
        None,
        "An RDD works only in the driver, not in a function that tasks run. Use a join, or broadcast its items.",
    ),
    "CONTEXT_ALREADY_RUNNING": Condition(
        e.PySparkValueError,
        None,
        "Cannot run multiple SparkContexts at once: '{name}' is running. Stop it, or use SparkContext.getOrCreate().",
    ),
    "EMPTY_RDD": Condition(e.PySparkValueError, None, "The RDD is empty, so `{method}` has no result."),
    "CANNOT_ZIP": Condition(e.PySparkValueError, None, "RDDs can be zipped only if they have equally many {what}."),
    "CANNOT_CHANGE_STORAGE_LEVEL": Condition(
        e.UnsupportedOperationException, "0A000", "The RDD is kept as '{level}' already. Call unpersist() first."
    ),
    "CHECKPOINT_DIRECTORY_NOT_SET": Condition(
        e.SparkException, "55019", "Call sc.setCheckpointDir(folder) before checkpoint()."
    ),
    "STORED_DATA_LOST": Condition(
        e.SparkException, "58030", "{what} cannot be computed again, and its file {path} has been removed."
    ),
    "VALUE_NOT_ACCESSIBLE": Condition(
        e.PySparkRuntimeError, None, "A task can only add to an accumulator. Its value is for the driver."
    ),
    "BROADCAST_VARIABLE_DESTROYED": Condition(e.SparkException, "55000", "Broadcast {id} has been destroyed."),
    "PIPE_FUNCTION_EXITED": Condition(
        e.PySparkRuntimeError, None, "The command `{command}` ended with status {status}."
    ),
    "OUTPUT_FOLDER_EXISTS": Condition(
        e.SparkException, "42K04", "{path} already exists. Remove it, or save to another folder."
    ),
    "ADDED_FILE_CONFLICT": Condition(
        e.IllegalArgumentException, "42710", "Cannot add {path}: the name {name} is taken by {other}."
    ),
}
