"""Avro's schemas and its encoding of values, for files and for `from_avro` and `to_avro`."""
