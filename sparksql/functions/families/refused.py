"""Spark's functions that we lack, each with the feature that it belongs to."""

from __future__ import annotations

from sparksql.errors import Origin, PySparkException, error, unsupported


def _each(prefix: str, middles: str, suffixes: str) -> str:
    return " ".join(f"{prefix}_{middle}_{suffix}" for middle in middles.split() for suffix in suffixes.split())


_SKETCHES = [
    "approx_top_k_accumulate approx_top_k_combine approx_top_k_estimate count_min_sketch",
    "hll_sketch_agg hll_sketch_estimate hll_union hll_union_agg",
    "theta_difference theta_intersection theta_intersection_agg theta_union theta_union_agg",
    "theta_sketch_agg theta_sketch_estimate",
    _each("kll", "merge_agg sketch_agg sketch_merge sketch_to_string", "bigint double float"),
    _each("kll_sketch_get", "n quantile rank", "bigint double float"),
    _each("tuple", "difference difference_theta intersection intersection_agg intersection_theta", "double integer"),
    _each("tuple", "sketch_agg sketch_estimate sketch_summary sketch_theta", "double integer"),
    _each("tuple", "union union_agg union_theta", "double integer"),
]
REFUSED = {
    name: feature
    for feature, names in {
        "a stored sketch": " ".join(_SKETCHES),
        "a call into the JVM": "java_method reflect try_reflect",
        "geospatial data": "st_asbinary st_geogfromwkb st_geomfromwkb st_setsrid st_srid",
        "timestamps with nanoseconds": "timestamp_nanos unix_nanos",
        "Protocol Buffers": "from_protobuf to_protobuf",
        "metric views": "measure",
        "the workers' logs": "python_worker_logs",
    }.items()
    for name in names.split()
}
PARTITION_TRANSFORMS = ("years", "months", "days", "hours", "bucket")


def refusal(name: str, at: Origin | None = None) -> PySparkException | None:
    if name in PARTITION_TRANSFORMS:
        return error("PARTITION_TRANSFORM_EXPRESSION_NOT_IN_PARTITIONED_BY", at=at, name=name)
    return unsupported(f"the function {name} ({REFUSED[name]})", at) if name in REFUSED else None
