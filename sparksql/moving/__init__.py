"""Compares PySpark's API with ours, for `sparksql check` and the page on compatibility."""
