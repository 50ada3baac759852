"""PySpark's RDD API. Its methods only build lineage; the core's scheduler runs that on worker processes."""

from sparksql.rdd.api import RDD, BoundedFloat, PipelinedRDD, RDDBarrier
from sparksql.rdd.hashing import Partitioner, portable_hash

__all__ = ["RDD", "BoundedFloat", "Partitioner", "PipelinedRDD", "RDDBarrier", "portable_hash"]
