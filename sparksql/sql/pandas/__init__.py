"""PySpark's functions on pandas and Arrow data."""
