"""Settings of physical planning and code generation. None of them changes a result."""

from sparksql.settings.base import BOOLEAN, COUNT, SIZE, Setting, one_of

SHUFFLE_PARTITIONS = Setting(
    "spark.sql.shuffle.partitions",
    COUNT,
    "200",
    "Partitions after a shuffle. Unless it is set, each shuffle gets a number that suits its estimated size.",
)
LEAF_PARTITIONS = Setting(
    "spark.sql.leafNodeDefaultParallelism",
    COUNT,
    "1",
    "Partitions of `VALUES` and `range`. Unless it is set, a range gets a number that suits its size.",
)
BROADCAST_THRESHOLD = Setting(
    "spark.sql.autoBroadcastJoinThreshold",
    SIZE,
    "10m",
    "The largest side of a join that all tasks share; -1 shuffles both sides instead. "
    "Unless it is set, the limit is a quarter of `sparksql.memory.limit`.",
)
ADAPTS = Setting(
    "spark.sql.adaptive.enabled",
    BOOLEAN,
    "true",
    "Whether the real size of a stage's output decides the partitions and joins that follow it.",
)
MERGES_PARTITIONS = Setting(
    "spark.sql.adaptive.coalescePartitions.enabled", BOOLEAN, "true", "Whether one task reads several small partitions."
)
SPLITS_SKEW = Setting(
    "spark.sql.adaptive.skewJoin.enabled", BOOLEAN, "true", "Whether several tasks share a join's oversized partition."
)
CODEGEN_MODE = Setting(
    "sparksql.codegen.mode",
    one_of("auto", "always", "never"),
    "auto",
    "Whether expressions are compiled or run as Arrow kernels. `auto` compiles them for all but small inputs.",
)
