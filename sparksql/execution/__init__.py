"""Physical planning, and operators that become RDDs of Arrow batches."""
