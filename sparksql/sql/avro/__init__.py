"""Avro values in columns."""
